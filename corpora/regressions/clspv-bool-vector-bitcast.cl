/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 47627275979386
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: invalid-output in clspv: Expected input to be a pointer or int or TYPE vector or scalar: Bitcast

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

kernel void test(global uint *in_uint, global uint *out_uint) {
  
  bool v9 = true;
  uint v17 = in_uint[0];
  for (uint i16 = 0u; i16 <= v17; i16 += 3u) {
    v9 = v9 != true;
    out_uint[0] = v9 ? 1u : 0u;
  }
}
