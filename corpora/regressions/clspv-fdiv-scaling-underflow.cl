/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 267938152276206, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: wrong-result in clspv: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer float[4] 0.0 0.0 0.0 0.0
arg_in: 1 buffer float[4] -892.86945 -1.8240561e-30 -335.3418 1.6391286
arg_out: 0 buffer float[4] 2.0788738e-07 5.566577e-35 -3353.4182 8.8857325e-20 tolerance 6 ulp
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global float *approx_float, global float *in_float) {
  
  ((global float4 *)approx_float)[0] = ((global float4 *)in_float)[0] / (float4)(-4.294967e+09f, -32768.004f, 0.099999994f, 1.8446746e+19f);
}
