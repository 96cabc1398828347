/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 110667376536707, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: oclgrind@system
# spvfuzz: finding: wrong-result in oclgrind: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer char[4] 0 0 0 0
arg_out: 0 buffer char[4] 0 0 0 -1
!*/

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

kernel void test(global char *out_char) {
  
  ((global char4 *)out_char)[0] = convert_char4_rtp((double4)(-0.09999999999999999, -0.0, -0.0, -1.5000000000000002));
}
