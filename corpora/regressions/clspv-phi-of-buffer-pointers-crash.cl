/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 48909079824511
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: crash in clspv: SIGSEGV

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer short[5] 0 8272 -16384 -12316 8542
arg_in: 1 buffer ushort[1] 8691
arg_in: 2 buffer short[1] 0
arg_out: 2 buffer short[1] 8542
!*/

kernel void test(global short *in_short, global ushort *in_ushort, global short *out_short) {
  uint item = (uint)get_global_id(0u);
  short v11 = 32767;
  v11 = (short)((((global short4 *)in_short)[item].z > 4) ? as_short(in_ushort[item]) : in_short[item + 4u]);
  out_short[item] = v11;
}
