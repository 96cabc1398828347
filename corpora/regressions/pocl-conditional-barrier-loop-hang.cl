/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 221759293298226, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: pocl@7.1
# spvfuzz: finding: hang in pocl: no answer in time

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
!*/

kernel void test() {
  
  for (uint i177 = 0u; i177 < 3u; i177 += 1u) {
    if (i177 < 1u) {
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
  
}
