/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 225808271097593
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O0
# spvfuzz: flags: llc=-O2
# spvfuzz: finding: wrong-result in llc: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
!*/

kernel void test() {
  
  uint v29 = 0x5c69df02u;
  uint v32 = 0x5c69df02u;
  private uint *a33[4][2] = {{(private uint *)0}, {&v29, (private uint *)0}, {(private uint *)0}, {&v32, &v32}};
  *a33[1][0] = 0x5c69df10u;
  
}
