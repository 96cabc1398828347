/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 164721256182229
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: flags: clspv=--spv-version=1.5
# spvfuzz: finding: hang in clspv: no answer in time

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[2] 3590407229 0
arg_in: 1 buffer long[2] 0 0
arg_in: 2 buffer float[1] 0.0
arg_out: 2 buffer float[1] 1.0
!*/

#pragma OPENCL FP_CONTRACT OFF

typedef struct {
  float m0;
  float m1;
} S3;

typedef struct {
  uint m0;
  long m1;
  long m2;
  S3 m3[1];
} S4;

kernel void test(global uint *in_uint, global long *out_long, global float *out_float) {
  uint item = (uint)get_global_id(0u);
  S4 s5 = {0u};
  S4 s7 = {0u};
  private S4 *p8 = (1u > in_uint[item]) ? &s5 : &s7;
  p8->m3[in_uint[item + 1u]].m0 = 1.0f;
  (&s5)->m3[0].m0 = s7.m3[p8->m0 * 0x14cdca0bu].m1;
  out_long[item] = p8->m2;
  out_float[item] = p8->m3[0].m0;
  out_long[item + 1u] = s7.m2;
}
