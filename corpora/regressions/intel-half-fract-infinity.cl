/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 183853908910428, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: intel@2026.2.0
# spvfuzz: finding: wrong-result in intel: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer half[1] 0.0
arg_out: 0 buffer ushort[1] 0x8000
# spvfuzz: bits_of: half
!*/

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

kernel void test(global half *approx_half) {
  
  half v198 = (half)0.0f;
  half v199 = fract((half)-INFINITY, &v198);
  approx_half[0] = v199;
}
