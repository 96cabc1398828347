/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 93493831950147
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O3
# spvfuzz: flags: llc=-O0
# spvfuzz: finding: invalid-output in llc: Expected vector sizes of Result Type and the condition to be equal: Select

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 3
arg_in: 1 buffer float[2] 0.0 0.0
arg_out: 0 buffer uint[1] 3
arg_out: 1 buffer float[2] 0.0 0.0
!*/

#pragma OPENCL FP_CONTRACT OFF

typedef struct {
  float2 m0;
} S3;

kernel void test(global uint *in_uint, global float *out_float) {
  
  S3 s6 = {(float2)(0.0f)};
  for (uint i18 = 0u;; i18 += 1u) {
    if (i18 != in_uint[0]) {
      break;
    }
    s6 = (S3){(float2)(-0.0f, 0.75f)};
  }
  ((global float2 *)out_float)[0] = s6.m0;
}
