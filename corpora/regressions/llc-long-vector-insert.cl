/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 205243079664816, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-Os
# spvfuzz: flags: llc=-O2
# spvfuzz: finding: crash in llc: LLVM ERROR: unable to legalize instruction: ID, ID = G_UNMERGE_VALUES ID

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer long[4] 1245623484988095813 934015862340371749 807199169915138416 6775544317829688689
arg_in: 1 buffer long[4] 0 0 0 0
arg_out: 1 buffer long[4] 1245623484988095866 934015862340371749 807199169915138416 6775544317829688689
!*/

kernel void test(global long *in_long, global long *out_long) {
  
  long4 v55 = ((global long4 *)in_long)[0];
  *(private uchar *)&v55 = 122;
  ((global long4 *)out_long)[0] = v55;
}
