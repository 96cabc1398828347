/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 272728528216549
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: crash in clspv: Invalid bitcast

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer float[2] 0.0 0.0
arg_in: 1 buffer float[2] 1.0 -31.524828
arg_in: 2 buffer uchar[8] repeat 0
arg_in: 3 buffer uint[10] 0 0 0 0 3148812458 570826615 331130789 2756780730 957844562 2063557756
arg_in: 4 buffer long[1] -8866816955893294277
arg_in: 5 buffer uint[6] repeat 0
arg_in: 6 buffer int[1] 0
arg_in: 7 buffer float[2] 0.0 0.0
arg_out: 0 buffer float[2] 0.25 0.98990625 tolerance 12 ulp
arg_out: 5 buffer uint[6] 17 15 17 17 0 0
arg_out: 7 buffer float[2] 1.0 -8.8668175e+18
!*/

#pragma OPENCL FP_CONTRACT OFF

typedef union {
  int m0;
  int m1;
  short m2[2];
} U14;

typedef struct {
  uchar2 m0[3];
  uchar3 m1;
  U14 m2;
} S15;

typedef struct {
  S15 m0;
} S16;

kernel void test(global float *approx_float,
                 global float *in_float,
                 global uchar *out_uchar,
                 global uint *in_uint,
                 global long *in_long,
                 global uint *out_uint,
                 global int *out_int,
                 global float *out_float) {
  uint item = (uint)get_global_id(0u);
  S16 s17 = {{{(uchar2)(0)}}};
  ((global float2 *)approx_float)[item] = atan2pi((float2)(1.0f), ((global float2 *)in_float)[item]);
  ((global uchar2 *)out_uchar)[item] = s17.m0.m0[in_uint[item]];
  float2 v26 = convert_float2_rtn((long2)(1L, in_long[item]));
  ((global uint4 *)out_uint)[item] = popcount(((global uint3 *)in_uint)[item + 1u]).xyzz;
  ((global uint2 *)out_uint)[item + 2u] = mul_hi(((global uint2 *)in_uint)[item + 4u], (uint2)(0u));
  ((global uchar4 *)out_uchar)[item + 1u] = s17.m0.m1.xyzz;
  out_int[item] = s17.m0.m2.m0;
  ((global float2 *)out_float)[item] = v26;
}
