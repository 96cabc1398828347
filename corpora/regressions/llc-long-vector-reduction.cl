/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 98234864473684, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O3
# spvfuzz: flags: llc=-O2
# spvfuzz: finding: crash in llc: LLVM ERROR: unable to legalize instruction: ID, ID = G_UNMERGE_VALUES ID

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
!*/

uint f78( uint x72) {
  uint v73 = 0u;
  long a74[32] = {0L};
  a74[x72 & 31u] = 1L;
  ulong v75 = 1UL;
  for (uint i76 = 0u; i76 < 32u; i76 += 1u) {
    v75 ^= (ulong)a74[i76];
  }
  v73 = (uint)v75;
  return v73;
}

kernel void test() {
  
  uint v81 = f78( 0xaf5fdf18u);
  
}
