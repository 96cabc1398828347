/*!
[config]
# spvfuzz: origin: generated: opencl-c, seed 153594365067302
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: rusticl@system
# spvfuzz: finding: crash in rusticl: SIGSEGV

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 0
arg_in: 1 buffer char[1] 0
arg_out: 0 buffer uint[1] 0
arg_out: 1 buffer char[1] 0
!*/

kernel void test(global int *a, global char *b) {
  *a = *b >= 0 ? *b : 1;
}
