/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 179669980635554, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: pocl@7.1
# spvfuzz: finding: wrong-result in pocl: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer float[8] repeat 0.0
arg_out: 0 buffer float[8] -0.9017547 0.07073732 1.0 -0.31757647 0.31801787 0.9878227 1.0 0.9960399 tolerance 8 ulp
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global float *approx_float) {
  
  ((global float8 *)approx_float)[0] = cos((float8)(-8.388608e+06f, 1.4999999f, 1.2141479e-18f, -1.6777215e+07f, 419.72626f, 483.9615f, 2.4894097e-12f, 0.08902435f));
}
