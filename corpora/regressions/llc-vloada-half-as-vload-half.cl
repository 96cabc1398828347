/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 109356943448663, 8 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O2
# spvfuzz: flags: llc=-O2
# spvfuzz: finding: wrong-result in llc: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer float[4] 0.0 0.0 0.0 0.0
arg_in: 1 buffer half[8] -0.1702880859375 nan nan -201.125 83.0 -2558.0 -0.024139404296875 -6796.0
arg_out: 0 buffer float[4] 83.0 -2558.0 -0.024139404 -0.024139404
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global float *out_float, global half *in_half) {
  
  ((global float4 *)out_float)[0] = vloada_half3(1u, &in_half[0 * 8u]).xyzz;
}
