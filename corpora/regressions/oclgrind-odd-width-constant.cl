/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 233115016202766, 8 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: oclgrind@system
# spvfuzz: finding: crash in oclgrind: FATAL ERROR (.PATH) Unsupported constant int size: N bytes

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 1
arg_in: 1 buffer uint[1] 0
arg_out: 0 buffer uint[1] 1
arg_out: 1 buffer uint[1] 0
!*/

kernel void test(global uint *in_uint, global uint *shared_uint) {
  
  ushort v503 = 9282;
  #pragma unroll 1
  for (uint i517 = 0u; i517 != in_uint[0]; i517 += 1u) {
    v503 = (ushort)(v503 - (ushort)i517);
  }
  *&shared_uint[0u] = (v503 != 3) ? 0u : 0x9e66335au;
}
