/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 245049021222301
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system,lavapipe@26.2.3
# spvfuzz: finding: wrong-result in clspv: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 0
arg_in: 1 buffer float[1] 0.0
arg_out: 1 buffer float[1] 39815.0
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global uint *in_uint, global float *out_float) {
  
  float a3[2][1] = {{0.0f}};
  a3[1][in_uint[0]] = 39815.0f;
  out_float[0] = a3[1][0];
}
