/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 133147355443097, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: intel@2026.2.0
# spvfuzz: finding: wrong-result in intel: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 0
arg_out: 0 buffer uint[1] 0
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global uint *shared_uint) {
  
  atomic_add(&shared_uint[0u], convert_uint_sat(NAN));
}
