/*!
[config]
# spvfuzz: origin: generated: opencl-c, seed 167355820888136, 16 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O3
# spvfuzz: flags: llc=-O0
# spvfuzz: finding: crash in llc: LLVM ERROR: unable to legalize instruction: ID = G_PHI ID, ID

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[8] repeat 0
arg_in: 1 buffer half[1] 0.0
arg_in: 2 buffer uint[8] repeat 0
arg_out: 0 buffer uint[8] repeat 0
arg_out: 1 buffer half[1] 0.0
arg_out: 2 buffer uint[8] repeat 0
!*/

kernel void test(global uint8 *a, global int *b, global uint8 *c) {
  uint8 d = *a;
  if (b);
  else *(uchar *)&d = *b;
  *c = d;
}
