/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 191598042352318
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: rusticl@system
# spvfuzz: finding: crash in rusticl: SIGSEGV

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
!*/

kernel void test() {
  
  char a17[8] = {0, 6, 0, -2, 42, 0, 100, -2};
  ushort v19 = 1;
  v19 = (ushort)a17[0];
  
}
