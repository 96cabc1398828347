/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 181796723111442
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: rusticl@system
# spvfuzz: finding: wrong-result in rusticl: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uchar[25] 13 221 117 161 35 228 123 25 97 47 196 160 223 165 165 165 165 140 116 225 152 6 114 249 253
arg_in: 1 buffer int[2] 0 0
arg_out: 1 buffer int[2] 597784029 1629060068
!*/

typedef struct {
  int m0;
  long m1;
} S32;

typedef struct __attribute__((packed)) {
  char m0;
  int2 m1;
  S32 m2;
} S33;

kernel void test(global uchar *in_structs, global int *out_int) {
  
  S33 s37 = ((global S33 *)in_structs)[0];
  ((global int2 *)out_int)[0] = s37.m1;
}
