/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 81353787834038, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O2
# spvfuzz: flags: llc=-O0 -verify-machineinstrs
# spvfuzz: finding: crash in llc: Bad machine code: Generic extend has destination type no larger than source ***

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer ulong[1] 0
arg_in: 1 buffer uint[1] 1244919399
arg_out: 0 buffer ulong[1] 515044458
!*/

kernel void test(global ulong *out_ulong, global uint *in_uint) {
  
  out_ulong[0] = (ulong)((unsigned _BitInt(33))0x191b6c46dUL % (unsigned _BitInt(33))in_uint[0]);
}
