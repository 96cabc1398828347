/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 190846327983366
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: crash in clspv: SIGSEGV

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer char[1] -50
arg_in: 1 buffer char[1] 0
arg_out: 1 buffer char[1] -1
!*/

typedef struct {
  char m0;
  int4 m1;
  short4 m2;
} S6;

kernel void test(global char *in_char, global char *out_char) {
  
  S6 s10 = {(char)0};
  s10.m0 = (char)((char)((-63 > in_char[0]) ? 1 : 0) - (char)((-63 < in_char[0]) ? 1 : 0));
  out_char[0] = s10.m0;
}
