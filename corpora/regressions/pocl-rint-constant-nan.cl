/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 69133319493852, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: pocl@7.1
# spvfuzz: finding: wrong-result in pocl: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer float[1] 0.0
arg_out: 0 buffer float[1] -nan
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global float *out_float) {
  
  out_float[0] = rint(fmod(0.0f, -0.0f));
}
