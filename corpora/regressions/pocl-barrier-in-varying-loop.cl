/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 94399236928225, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: pocl@7.1
# spvfuzz: finding: wrong-result in pocl: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 64 0 0
local_size: 8 0 0
arg_in: 0 buffer uint[128] 0 2 0 1 2 2 1 2 2 1 0 1 1 1 2 1 1 0 0 2 1 1 0 1 2 0 0 2 1 2 1 0 0 2 2 1 0 0 0 0 2 2 1 1 1 2 0 1 1 2 1 1 0 0 0 0 0 0 1 0 2 0 1 1 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2 2
arg_in: 1 buffer uint[64] repeat 0
arg_out: 1 buffer uint[64] 0 1 0 0 1 1 0 1 1 0 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1 0 0 1 0 1 0 0 0 1 1 0 0 0 0 0 1 1 0 0 0 1 0 0 0 1 0 0 0 0 0 0 0 0 0 0 1 0 0 0
!*/

kernel void test(global uint *in_uint, global uint *out_uint) {
  uint item = (uint)get_global_id(0u);
  for (uint i29 = 0u; i29 < in_uint[item]; i29 += 1u) {
    out_uint[item] = i29;
    if (3u < in_uint[item + 64u]) {
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
}
