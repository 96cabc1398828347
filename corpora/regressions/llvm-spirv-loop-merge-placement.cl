/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 258976747654219
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llvm-spirv@19.1.13
# spvfuzz: flags: clang=-O1
# spvfuzz: finding: invalid-output in llvm-spirv: OpLoopMerge must immediately precede either an OpBranch or OpBranchConditional instruction. OpLoopMerge must be the second-to-last instruction in its block

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer long[1] 0
arg_out: 0 buffer long[1] -137190733835644
!*/

kernel void test(global long *out_long) {
  
  uint a27[48] = {0u};
  long v29 = -137190733835644L;
  for (uint i30 = 0u; i30 < 48u; i30 += 1u) {
    v29 = (long)((ulong)v29 + (ulong)(long)a27[i30]);
  }
  out_long[0] = v29;
}
