/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 70548148989098
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: crash in clspv: SIGSEGV

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer short[1] 0
arg_in: 1 buffer float[1] 1.671605e-37
arg_out: 0 buffer short[1] 0
arg_out: 1 buffer float[1] 1.671605e-37
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global short *out_short, global float *in_float) {
  
  out_short[0] = convert_short_sat((int)in_float[0]);
}
