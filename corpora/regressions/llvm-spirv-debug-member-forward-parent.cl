/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 153838452800533, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llvm-spirv@19.1.13
# spvfuzz: flags: clang=-O0 -g
# spvfuzz: finding: invalid-output in llvm-spirv: ID ID has not been defined

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[4] 0 0 0 0
arg_in: 1 buffer uchar[64] 80 165 13 195 165 165 165 165 165 165 165 165 165 165 165 165 133 240 94 56 221 112 74 88 130 9 233 11 162 246 9 176 231 9 109 198 118 54 161 19 96 211 133 214 16 77 239 128 162 114 34 248 204 92 217 166 203 55 92 33 90 177 246 21
arg_out: 0 buffer uint[4] 3329034727 329332342 3599094624 2163166480
!*/

typedef struct {
  char m0;
  ushort m1;
  uint4 m2[3];
} S34;

kernel void test(global uint *out_uint, global uchar *in_structs) {
  
  ((global uint4 *)out_uint)[0] = ((global S34 *)in_structs)[0].m2[1];
}
