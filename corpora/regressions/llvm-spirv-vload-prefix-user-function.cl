/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 35955283219268
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llvm-spirv@19.1.13
# spvfuzz: flags: clang=-O0
# spvfuzz: finding: invalid-output in llvm-spirv: OpenCL.std vloadn: expected Result Type to be an int or TYPE vector type

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer ushort[1] 0
arg_out: 0 buffer ushort[1] 0
!*/

__attribute__((overloadable)) ushort vload_f26(uint x20, uint x21) {
  return 0;
}
kernel void test(global ushort *out_ushort) {
  out_ushort[0] = vload_f26(0, 0);
}
