/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 240540592220717, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O2
# spvfuzz: flags: llc=-O2
# spvfuzz: finding: crash in llc: LLVM ERROR: unable to legalize instruction: ID = G_SHUFFLE_VECTOR ID, ID, shufflemask(N, undef)

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer int[2] 0 0
arg_in: 1 buffer uint[4] 2280929560 2008012409 896695240 342587798
arg_out: 0 buffer int[2] 1143561040 -980287060
!*/

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

kernel void test(global int *out_int, global uint *in_uint) {
  
  ((global int2 *)out_int)[0] = isless(ldexp((half)0.00075244904f, (int)(((unsigned _BitInt(7))in_uint[0] + (unsigned _BitInt(7))in_uint[0 + 1u]) | ((unsigned _BitInt(7))in_uint[0 + 2u] + (unsigned _BitInt(7))in_uint[0 + 3u]))), (half)-590.0f) ? (int2)(0) : (int2)(1143561040, -980287060);
}
