/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 42656833352622, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llvm-spirv@19.1.13
# spvfuzz: flags: clang=-O3
# spvfuzz: finding: invalid-output in llvm-spirv: Expected vector sizes of Result Type and the condition to be equal: Select

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
!*/

int4 f220(uint x215) {
  uint v216 = 0u;
  v216 = x215;
  return (v216 == 0u) ? (int4)(0) : (int4)(8, INT_MIN, -2, 0);
}

kernel void test() {
  
  int4 v222 = f220(0u);
  
}
