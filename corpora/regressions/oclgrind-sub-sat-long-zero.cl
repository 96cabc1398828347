/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 280779744216662
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: oclgrind@system
# spvfuzz: finding: wrong-result in oclgrind: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer long[2] 0 0
arg_out: 0 buffer long[2] 9223372036854775807 9223372036854775807
!*/

kernel void test(global long *out_long) {
  
  ((global long2 *)out_long)[0] = sub_sat((long2)(0L), (long2)(LONG_MIN));
}
