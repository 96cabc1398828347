/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 228289142225711
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: invalid-output in clspv: Expected scalar or vector type as Result Type: Select

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 3573430342
arg_in: 1 buffer float[1] 0.71495503
arg_in: 2 float4 -0.3176231 -2286.2493 55.503452 -255.49998
arg_in: 3 buffer uint[16] repeat 0
arg_out: 3 buffer uint[16] 0 4 4 1 6 4 0 4 0 2 0 4 8 0 7 4
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global uint *in_uint,
                 global float *in_float,
                 float3 arg11,
                 
                 global uint *out_uint) {
  
  bool v22 = in_uint[0] == 6u;
  float v25 = 1.0f;
  v25 = (1 <= convert_ushort(in_float[0])) ? v25 : arg11.z;
  
  ((global uint16 *)out_uint)[0] = (arg11.z == -2.0f) ? (uint16)(0u) : (v22 ? ((global uint16 *)in_uint)[0 + 1u] : (uint16)(0u, 4u, 4u, 1u, 6u, 4u, 0u, 4u, 0u, 2u, 0u, 4u, 8u, 0u, 7u, 4u));
}
