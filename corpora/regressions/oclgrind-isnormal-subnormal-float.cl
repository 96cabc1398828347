/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 141135324896127, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: oclgrind@system
# spvfuzz: finding: wrong-result in oclgrind: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 0
arg_out: 0 buffer uint[1] 0
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global uint *out_uint) {
  
  out_uint[0] = isnormal(-3e-45f) ? 1u : 0u;
}
