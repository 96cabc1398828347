/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 145656580874744
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: wrong-result in clspv: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer int[4] 0 0 0 0
arg_out: 0 buffer int[4] 0 0 0 0
!*/

kernel void test(global int *out_int) {
  
  ((global int4 *)out_int)[0] = mad_sat((int4)(0, -960217182, 0, 0), (int4)(0), (int4)(0));
}
