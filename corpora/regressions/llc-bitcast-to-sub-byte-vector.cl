/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 123090908881160
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O2
# spvfuzz: flags: llc=-O0
# spvfuzz: finding: crash in llc: LLVM ERROR: incompatible result and operand types in a bitcast

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer int[1] 0
arg_out: 0 buffer int[1] 0
!*/

kernel void test(global int *out_int) {
  
  out_int[0] = (int)(_BitInt(2))mul_hi((uint4)(0u), (uint4)(0u)).w;
}
