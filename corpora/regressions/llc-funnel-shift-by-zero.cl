/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 42712720605193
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
arg_in: 0 buffer ulong[1] 1229782938247303441
arg_in: 1 buffer ulong[1] 0
arg_out: 0 buffer ulong[1] 1
!*/

kernel void test(global ulong *out_ulong, global ulong *in_ulong) {
  
  out_ulong[0] = (1UL >> in_ulong[0]) | (1UL << -in_ulong[0]);
}
