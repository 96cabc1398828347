/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 202565998403629, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: invalid-output in clspv: Invalid number of bits (N) used for OpTypeInt

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer int[1] 3
arg_in: 1 buffer float[1] 0.0
arg_out: 1 buffer float[1] 1.464405e+13
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global int *in_int, global float *approx_float) {
  
  uint v6 = 0x55551953u;
  #pragma unroll
  for (int i24 = 0; i24 < in_int[0]; i24 += 1) {
    v6 += as_uint(i24);
  }
  approx_float[0] = as_float(v6);
}
