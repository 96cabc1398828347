/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 223776137988710
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: crash in clspv: SIGSEGV

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
!*/

kernel void test() {
  
  int v23 = -1803975112;
  v23 = ((int8 [4]){(int8)(0), (int8)(0), (int8)(0), (int8)(2)})[0].s5;
  
}
