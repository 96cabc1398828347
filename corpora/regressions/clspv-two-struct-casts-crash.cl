/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 72069938384285
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: crash in clspv: SIGSEGV

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uchar[24] 181 165 165 165 205 139 99 124 187 150 11 193 103 165 165 165 120 233 28 99 235 165 165 165
arg_in: 1 buffer int[1] 0
arg_out: 1 buffer int[1] 1662839160
!*/

#pragma OPENCL FP_CONTRACT OFF

typedef struct {
  char m0;
  uint m1;
  float m2;
} S24;

typedef struct {
  char m0;
  int m1;
  uchar m2;
} S15;

kernel void test(global uchar *in_structs, global int *out_int) {
  
  if (0x6b1a0732u > ((global S24 *)in_structs)[0].m1) ;
  out_int[0] = ((global S15 *)in_structs)[0 + 1u].m1;
}
