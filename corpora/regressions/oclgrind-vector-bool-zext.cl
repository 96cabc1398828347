/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 221626287183701, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: oclgrind@system
# spvfuzz: finding: wrong-result in oclgrind: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer int[4] 0 0 0 0
arg_in: 1 buffer int[4] -1 2147483647 6 1
arg_out: 0 buffer int[4] 0 1 1 1
!*/

kernel void test(global int *out_int, global int *in_int) {
  
  ((global int4 *)out_int)[0] = (((int3)(1) <= ((global int3 *)in_int)[0]) ? (int3)(1) : (int3)(0)).xyzz;
}
