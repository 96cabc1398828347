/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 197943053189437, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O2
# spvfuzz: flags: llc=-O0
# spvfuzz: finding: wrong-result in llc: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer double[1] 0.0
arg_in: 1 buffer int[1] -2147483647
arg_out: 0 buffer double[1] -1.0
!*/

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

kernel void test(global double *out_double, global int *in_int) {
  
  out_double[0] = (double)(int)-((uint)((-2147483647 <= in_int[0]) ? 1 : 0));
}
