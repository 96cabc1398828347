/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 168570373391111, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: pocl@7.1
# spvfuzz: finding: wrong-result in pocl: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer double[1] 0.0
arg_out: 0 buffer ulong[1] 0x8000000000000000
# spvfuzz: bits_of: double
!*/

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

kernel void test(global double *approx_double) {
  
  approx_double[0] = sinpi(-1.0);
}
