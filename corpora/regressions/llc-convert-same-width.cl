/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 193784941571212, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O2
# spvfuzz: flags: llc=-O0
# spvfuzz: finding: invalid-output in llc: Expected input to have different bit width from Result Type: UConvert

[test]
kernel_name: test
dimensions: 1
global_size: 64 0 0
local_size: 16 0 0
global_offset: 1000 0 0
!*/

kernel void test() {
  
  int v32 = work_group_broadcast(convert_int16((uint16)(0u)).se, 4u);
  
}
