/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 180277740992284, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: intel@2026.2.0
# spvfuzz: finding: wrong-result in intel: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer half[1] 0.0
arg_out: 0 buffer half[1] 0.10003662109375 tolerance 4 ulp
!*/

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

kernel void test(global half *approx_half) {
  
  approx_half[0] = distance((half2)(-0.10003662f, 0.0f), (half2)(0.0f));
}
