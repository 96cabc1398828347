/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 229228688784513, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O1
# spvfuzz: flags: llc=-O0
# spvfuzz: finding: wrong-result in llc: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 0
arg_out: 0 buffer uint[1] 4294967295
!*/

kernel void test(global uint *out_uint) {
  
  out_uint[0] = convert_uint_sat(0x8af6ee6997137c32UL);
}
