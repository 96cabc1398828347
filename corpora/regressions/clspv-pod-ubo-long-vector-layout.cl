/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 178044069787567
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: flags: clspv=--pod-ubo
# spvfuzz: finding: invalid-output in clspv: Structure member N at offset N is not aligned to N. Instantiated via ID in the Uniform storage class using extended layout rules

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 float 2.7622922e-15
arg_in: 1 int8 0 1 2099206920 -1073741823 197754834 -586428037 8 -3
arg_in: 2 buffer int[8] repeat 0
arg_out: 2 buffer int[8] 0 1 2099206920 -1073741823 197754834 -586428037 8 -3
!*/

#pragma OPENCL FP_CONTRACT OFF



kernel void test(float arg3, int8 arg49, global int *out_int) {
  
  int8 v48 = (int8)(0);
  
  
  *&v48 = arg49;
  ((global int8 *)out_int)[0] = v48;
}
