/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 120786596140721
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: rusticl@system
# spvfuzz: finding: wrong-result in rusticl: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 70 0 0
local_size: 10 0 0
global_offset: 1000 0 0
arg_in: 0 buffer uint[71] 2 0 0 0 0 1 2 0 1 1 0 1 0 2 1 1 1 0 2 2 2 0 2 1 1 2 0 0 2 0 0 1 0 1 2 0 1 0 1 1 0 0 2 0 2 1 2 2 2 0 2 0 0 1 1 0 1 1 2 1 1 2 1 1 2 2 0 1 2 0 0
arg_in: 1 buffer float[70] repeat 0.0
arg_out: 1 buffer float[70] repeat 1.0
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global uint *in_uint, global float *approx_float) {
  uint item = (uint)get_global_id(0u) - 1000u;
  for (uint i14 = 0u; i14 < (in_uint[0u] + in_uint[item + 1u]); i14 += 1u) {
    if (i14 < 2u) {
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
  approx_float[item] = 1.0f;
}
