/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 160123588423647, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llvm-spirv@19.1.13
# spvfuzz: flags: clang=-O2
# spvfuzz: finding: invalid-output in llvm-spirv: Expected unsigned int scalar or vector type as Result Type: UConvert

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer long[4] -5734213179894629152 3501493212665676747 4435787934105475904 -5844143276120960456
arg_in: 1 buffer char[1] 0
arg_in: 2 buffer char[1] 0
arg_out: 0 buffer long[4] -5734213179894629152 3501493212665676747 4435787934105475904 -5844143276120960456
arg_out: 1 buffer char[1] 0
arg_out: 2 buffer char[1] 0
!*/

typedef union {
  long4 m0;
  uint8 m1;
  long m2[4];
} U43;

typedef struct {
  U43 m0;
  short m1;
} S44;

typedef struct __attribute__((packed)) {
  char m0;
  char8 m1;
} S48;

kernel void test(global long *in_long, global char *in_char, global char *out_char) {
  uint item = (uint)get_global_id(0u);
  S44 s47 = {{((global long4 *)in_long)[item]}, 1};
  S48 s49 = {-106, (char8)(0)};
  switch ((int)(s47.m0.m1.s3 & 1u)) {
  case 1: {
    s49.m1.s4 = in_char[item];
  }
  case 0: {
  }
  }
  out_char[item] = s49.m1.s7;
}
