/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 87227108061325
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: invalid-output in clspv: Expected both objects to be of Result Type: Select

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer float[1] -3.5707823e+19
arg_in: 1 buffer uint[1] 262145
arg_out: 0 buffer float[1] -3.5707823e+19
arg_out: 1 buffer uint[1] 262145
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global float *in_float, global uint *in_uint) {
  
  float i0_a30[2] = {0.0f};
  *((in_float[0] >= -174.09149f) ? &i0_a30[0] : &i0_a30[in_uint[0] & 1u]) = convert_float((int)in_uint[0]);
  
}
