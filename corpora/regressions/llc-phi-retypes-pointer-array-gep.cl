/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 178874598121704, 8 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O0
# spvfuzz: flags: llc=-O0
# spvfuzz: finding: invalid-output in llc: OpInBoundsPtrAccessChain result type <id> ID (OpTypePointer) does not match the type that results from indexing into the base <id> ID (OpTypePointer). (The type

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer ushort[1] 0
arg_in: 1 buffer ushort[1] 6825
arg_out: 0 buffer ushort[1] 6825
!*/

kernel void test(global ushort *out_ushort, global ushort *in_ushort) {
  
  ushort v287 = 6825;
  private ushort *p290 = &v287;
  private ushort *a288[4] = {&v287, &v287, &v287, &v287};
  out_ushort[0] = **((in_ushort[0] != 6) ? &p290 : &a288[1]);
}
