/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 124981991448028
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: rusticl@system
# spvfuzz: finding: wrong-result in rusticl: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer float[8] repeat 0.0
arg_out: 0 buffer float[8] 185356.53 inf inf inf inf inf inf inf tolerance 16 ulp
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global float *approx_float) {
  
  ((global float8 *)approx_float)[0] = tgamma((float8)(9.699528f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f));
}
