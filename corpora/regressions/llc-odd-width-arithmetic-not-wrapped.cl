/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 232283336584256, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O2
# spvfuzz: flags: llc=-O0
# spvfuzz: finding: wrong-result in llc: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 3428
arg_in: 1 buffer uint[1] 0
arg_out: 1 buffer uint[1] 1
!*/

kernel void test(global uint *in_uint, global uint *out_uint) {
  
  unsigned _BitInt(13) v2 = 1;
  v2 -= (unsigned _BitInt(13))in_uint[0] / (unsigned _BitInt(13))3;
  out_uint[0] = ((unsigned _BitInt(13))1 <= v2) ? 1u : 0u;
}
