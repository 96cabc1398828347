/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 137654519068511, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llvm-spirv@19.1.13,spirv-opt@2026.4
# spvfuzz: flags: clang=-O0
# spvfuzz: flags: spirv-opt=--ccp
# spvfuzz: finding: wrong-result in spirv-opt: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer short[1] 0
arg_in: 1 buffer short[1] -32283
arg_out: 0 buffer short[1] -1
!*/

kernel void test(global short *out_short, global short *in_short) {
  
  out_short[0] = (short)((short)(-1 | in_short[0]) >> 8);
}
