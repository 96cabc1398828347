/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 37883678267982, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: rusticl@system
# spvfuzz: finding: crash in rusticl: SIGSEGV

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
!*/

#pragma OPENCL FP_CONTRACT OFF





typedef struct {
  uint m0[3][2];
} S28;

S28 f36() {
  return (S28){{{0u}, {0u}, {0u}}};
}

kernel void test() {
  
  S28 s41 = f36();
  
}
