/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 170096529339331, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llvm-spirv@19.1.13
# spvfuzz: flags: clang=-O2
# spvfuzz: finding: wrong-result in llvm-spirv: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer ushort[8] repeat 4369
arg_in: 1 buffer ushort[8] 23 40710 12310 16716 65534 3536 32768 20058
arg_out: 0 buffer ushort[8] 21937 13149 18365 20754 16336 8497 60392 53011
!*/

kernel void test(global ushort *out_ushort, global ushort *in_ushort) {
  
  ((global ushort8 *)out_ushort)[0] = ((ushort8)(0xd8aa, 0xd74c, 0xef51, 9489, 4084, 8497, 0xebe8, 0x4f3c) >> (((global ushort8 *)in_ushort)[0] & (ushort8)(15))) | ((ushort8)(0xd8aa, 0xd74c, 0xef51, 9489, 4084, 8497, 0xebe8, 0x4f3c) << (-((global ushort8 *)in_ushort)[0] & (ushort8)(15)));
}
