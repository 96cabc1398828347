/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 265877572337202
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llvm-spirv@19.1.13
# spvfuzz: flags: clang=-O2
# spvfuzz: finding: wrong-result in llvm-spirv: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer ulong[2] 5 1
arg_in: 1 buffer ulong[2] 0 0
arg_out: 1 buffer ulong[2] 1 0
!*/

kernel void test(global ulong *in_ulong, global ulong *out_ulong) {
  
  if (((in_ulong[0] * in_ulong[0 + 1u]) / in_ulong[0]) != in_ulong[0 + 1u]) {
    return;
  }
  ((global ulong2 *)out_ulong)[0] = (ulong2)(1UL, 0UL);
}
