/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 165100005948375, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,opt@22.1.6,llc@22.1.6
# spvfuzz: flags: clang=-O2
# spvfuzz: flags: opt=-O2
# spvfuzz: flags: llc=-O0
# spvfuzz: finding: invalid-output in llc: Illegal number of components (N) for TypeVector

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[6] 986246962 3656849965 1497102182 2177157887 0 1
arg_in: 1 buffer uint[1] 0
arg_out: 1 buffer uint[1] 656731954
!*/

kernel void test(global uint *in_uint, global uint *out_uint) {
  uint item = (uint)get_global_id(0u);
  uint2 v4 = (uint2)(0xa70fb750u, 0xec5c0000u) + ((global uint4 *)in_uint)[item].xx;
  uint a5[4] = {v4.y, 0xe1d8a682u, v4.y, v4.y};
  #pragma unroll 4
  for (int i9 = 0; 1 < (int)in_uint[item + 4u]; i9 = 1) {
    a5[3] ^= v4.x;
    a5[in_uint[item + 5u]] = 0u;
  }
  uint v16 = 0u;
  v16 = a5[2];
  out_uint[item] = v16;
}
