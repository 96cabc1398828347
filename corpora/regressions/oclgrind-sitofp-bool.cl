/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 38372882520140
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: oclgrind@system
# spvfuzz: finding: wrong-result in oclgrind: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer float[1] 0.0
arg_in: 1 buffer int[1] 29
arg_out: 0 buffer float[1] -1.0
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global float *out_float, global int *in_int) {
  
  out_float[0] = (float)(int)((uint)((558222369 < in_int[0]) ? 1 : 0) - 1u);
}
