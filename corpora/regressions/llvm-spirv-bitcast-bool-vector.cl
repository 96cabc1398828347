/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 23378043368668, 8 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llvm-spirv@19.1.13
# spvfuzz: flags: clang=-O2
# spvfuzz: finding: invalid-output in llvm-spirv: Expected Result Type to be a pointer or int or TYPE vector or scalar type: Bitcast

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uchar[3] 0 0 0
arg_in: 1 buffer uchar[2] 80 0
arg_out: 0 buffer uchar[3] 80 0 0
!*/

kernel void test(global uchar *out_uchar, global uchar *in_uchar) {
  
  ((global uchar2 *)out_uchar)[0] = ((global uchar2 *)in_uchar)[0];
  out_uchar[0 + 2u] = (uchar)(194 * (uchar)((uchar)(((global uchar2 *)in_uchar)[0].y << 7) >> 7));
}
