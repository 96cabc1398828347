/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 221735806647789
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: crash in clspv: SIGSEGV

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 1
arg_in: 1 buffer short[1] 0
arg_out: 1 buffer short[1] 24575
!*/

kernel void test(global uint *in_uint, global short *out_short) {
  
  short v5 = -32768;
  for (ushort i40 = (ushort)in_uint[0]; i40 > 0; i40 = (ushort)(i40 - 1)) {
    v5 ^= -8193;
  }
  out_short[0] = v5;
}
