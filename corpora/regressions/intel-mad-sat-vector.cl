/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 82843915045926, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: intel@2026.2.0
# spvfuzz: finding: wrong-result in intel: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[4] 0 0 0 0
arg_in: 1 buffer uint[4] 4294967294 4294967294 4294967295 262144
arg_out: 0 buffer uint[4] 4294967295 4294967295 4294967295 4294967295
!*/

kernel void test(global uint *out_uint, global uint *in_uint) {
  
  ((global uint4 *)out_uint)[0] = mad_sat((uint3)(1u), (uint3)(1u), ((global uint3 *)in_uint)[0]).xyzz;
}
