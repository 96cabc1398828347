/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 67564786007850, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: wrong-result in clspv: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[2] 0 0
arg_out: 0 buffer uint[2] 2 1
!*/

#pragma OPENCL FP_CONTRACT OFF

typedef struct {
  short m0;
  float m1;
} S14;

uint2 f20( S14 x16) {
  uint v17 = 0u;
  v17 = (x16.m1 < 0.0f) ? 1u : 2u;
  return ((v17 & 1u) == 0u) ? (uint2)(0u) : (uint2)(2u, 1u);
}

kernel void test(global uint *out_uint) {
  
  uint2 v21 = f20( (S14){7, -60000.0f});
  ((global uint2 *)out_uint)[0] = v21;
}
