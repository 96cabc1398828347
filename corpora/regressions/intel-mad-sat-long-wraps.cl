/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 66264541453354, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: intel@2026.2.0
# spvfuzz: finding: wrong-result in intel: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer long[1] 0
arg_out: 0 buffer long[1] 9223372036854775807
!*/

kernel void test(global long *out_long) {
  
  out_long[0] = mad_sat(2722569145510410692L, 6L, 6L);
}
