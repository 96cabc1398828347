/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 57172802886063, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O3
# spvfuzz: flags: llc=-O2
# spvfuzz: finding: crash in llc: LLVM ERROR: unable to legalize instruction: ID = G_PHI ID, ID

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 0
arg_out: 0 buffer uint[1] 0
!*/

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

kernel void test(global uint *out_uint) {
  
  uint v57 = 1u;
  uint i0_v40 = 0u;
  i0_v40 = (uint)(isless((half)-696.0f, (half)-0.9165039f) ? hadd((ulong3)(0UL), (ulong3)(0UL)) : (ulong3)(0UL)).y;
  *(uint *)&v57 = i0_v40;
  out_uint[0] = v57;
}
