/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 1520310071394, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O3
# spvfuzz: flags: llc=-O2
# spvfuzz: finding: crash in llc: LLVM ERROR: unable to legalize instruction: ID = G_ICMP intpred(ult), ID, ID

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 0
arg_in: 1 buffer uchar[1] 0
arg_in: 2 buffer uchar[1] 0
arg_in: 3 buffer char[1] 0
arg_in: 4 buffer char[1] 0
arg_out: 0 buffer uint[1] 0
arg_out: 1 buffer uchar[1] 0
arg_out: 2 buffer uchar[1] 0
arg_out: 3 buffer char[1] 0
arg_out: 4 buffer char[1] 0
!*/

kernel void test(global uint *in_uint,
                 global uchar *out_uchar,
                 global uchar *in_uchar,
                 global char *out_char,
                 global char *in_char) {
  uint item = (uint)get_global_id(0u);
  uint v160 = in_uint[item];
  for (uint i159 = 0u; i159 != v160; i159 += 1u) {
    out_uchar[item] = (uchar)(in_uchar[item] * 6);
    out_char[item] = in_char[item];
  }
}
