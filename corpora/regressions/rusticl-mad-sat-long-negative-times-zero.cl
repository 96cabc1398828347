/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 72538900713638
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: rusticl@system
# spvfuzz: finding: wrong-result in rusticl: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer long[2] 0 0
arg_out: 0 buffer long[2] 0 0
!*/

kernel void test(global long *out_long) {
  
  ((global long2 *)out_long)[0] = mad_sat((long2)(8669741132630082389L, -9040187297734205564L), (long2)(0L), (long2)(0L));
}
