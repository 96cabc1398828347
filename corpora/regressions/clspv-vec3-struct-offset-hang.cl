/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 140303494002705, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: hang in clspv: no answer in time

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer char[1] 0
arg_out: 0 buffer char[1] 0
!*/

typedef struct {
  char3 m0;
  char m1;
} S24;

kernel void test(global char *out_char) {
  
  out_char[0] = ((S24){(char3)(0)}).m1;
}
