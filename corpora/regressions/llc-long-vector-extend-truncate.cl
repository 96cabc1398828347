/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 26629692257709, 8 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O3
# spvfuzz: flags: llc=-O0
# spvfuzz: finding: crash in llc: LLVM ERROR: unable to legalize instruction: ID = G_SEXT ID

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 0
arg_in: 1 buffer int[4] 0 0 0 0
arg_out: 1 buffer int[4] 0 601644593 -2137598813 0
!*/

kernel void test(global uint *in_uint, global int *out_int) {
  
  char a86[48] = {(char)0};
  a86[in_uint[0]] = 5;
  int v89 = 601644588;
  for (uint i90 = 0u; i90 < 48u; i90 += 1u) {
    v89 = (int)((uint)v89 + (uint)(int)a86[i90]);
  }
  ((global int4 *)out_int)[0] = (int4)(0, v89, -2137598813, 0);
}
