/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 157994085921667
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: hang in clspv: no answer in time

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer float[2] 0.0 0.0
arg_in: 1 buffer uint[2] 0 0
arg_out: 0 buffer float[2] 0.0 0.0
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global float *out_float, global uint *in_uint) {
  uint item = (uint)get_global_id(0u);
  ((global float2 *)out_float)[item] = vload_half2(1u, (global half *)in_uint + item * 4u);
}
