/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 39163587000278
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: oclgrind@system
# spvfuzz: finding: crash in oclgrind: FATAL ERROR (.PATH) Undefined external function: llvm.fshl.TYPE

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 0
arg_out: 0 buffer uint[1] 0
!*/

kernel void test(global uint *out_uint) {
  uint item = (uint)get_global_id(0u);
  uint v44 = 0u;
  v44 = (item << item) | (item >> -item);
  out_uint[item] = v44;
}
