/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 223301840142819, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O3
# spvfuzz: flags: llc=-O0
# spvfuzz: finding: wrong-result in llc: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 2673541415
arg_in: 1 buffer int[1] 0
arg_out: 1 buffer int[1] 39
!*/

kernel void test(global uint *in_uint, global int *out_int) {
  
  _BitInt(7) v2 = (_BitInt(7))in_uint[0];
  out_int[0] = (int)((v2 >= (_BitInt(7))-63) ? v2 : (_BitInt(7))-63);
}
