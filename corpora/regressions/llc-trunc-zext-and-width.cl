/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 230923467595658, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O0
# spvfuzz: flags: llc=-O2
# spvfuzz: finding: invalid-output in llc: Expected operands to have the same bit width as Result Type: BitwiseAnd operand index N

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer long[1] -5
arg_out: 0 buffer long[1] -5
!*/

kernel void test(global long *in_long) {
  
  ushort a57[6] = {(ushort)0};
  a57[1] = (ushort)((ushort)in_long[0] | 8191);
  
}
