/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 121717716763582
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: oclgrind@system
# spvfuzz: finding: wrong-result in oclgrind: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer long[1] 0
arg_out: 0 buffer long[1] -9223372036854775808
!*/

kernel void test(global long *out_long) {
  
  out_long[0] = add_sat(LONG_MIN, LONG_MIN);
}
