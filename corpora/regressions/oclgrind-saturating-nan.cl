/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 10394833994986
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: oclgrind@system
# spvfuzz: finding: wrong-result in oclgrind: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer int[1] 0
arg_out: 0 buffer int[1] 0
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global int *out_int) {
  
  out_int[0] = convert_int_sat_rte(NAN);
}
