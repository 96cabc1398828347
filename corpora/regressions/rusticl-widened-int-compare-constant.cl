/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 90846199367300
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: rusticl@system
# spvfuzz: finding: wrong-result in rusticl: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer long[16] repeat 0
arg_in: 1 buffer float[16] -945.0798 -3.4028235e+38 -375.31827 -27.733397 2.0 239.16428 127.5 3.6664123e-28 -4.294967e+09 0.04125509 -0.035636537 850.26935 2.1474835e+09 -206.27101 77.452446 1.1754942e-38
arg_out: 0 buffer long[16] 0 0 0 0 1 1 1 1 0 1 0 1 1 0 1 1
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global long *out_long, global float *in_float) {
  
  ((global long16 *)out_long)[0] = convert_long16((float16)(0.0f) <= ((global float16 *)in_float)[0]) ? (long16)(1L) : (long16)(0L);
}
