/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 181330088217833, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llvm-spirv@19.1.13,spirv-opt@2026.4
# spvfuzz: flags: clang=-Os
# spvfuzz: flags: spirv-opt=-O
# spvfuzz: finding: invalid-output in llvm-spirv: breaks access-chain (OpSpecConstantOp)

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer int[1] 0
arg_out: 0 buffer int[1] -513
!*/

constant int a[] = {0}, *b = &a[1];
kernel void test(global int *c) {
  *c = convert_int_sat((short)-513);
}
