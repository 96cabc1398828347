/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 233539488472737
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: rusticl@system
# spvfuzz: finding: wrong-result in rusticl: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer float[1] 0.0
arg_in: 1 buffer float[1] 993.3598
arg_out: 0 buffer float[1] 0.0
arg_out: 1 buffer float[1] 993.3598
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global float *out_float, global float *in_float) {
  
  out_float[0] = (-64.9067f >= in_float[0]) ? -1.0f : 0.0f;
}
