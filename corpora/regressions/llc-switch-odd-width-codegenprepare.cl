/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 135225357296083
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,opt@22.1.6,llc@22.1.6
# spvfuzz: flags: clang=-O0
# spvfuzz: flags: opt=-O1
# spvfuzz: flags: llc=-O2
# spvfuzz: finding: crash in llc: LLVM ERROR: Cannot implicitly convert a scalable size to a fixed-width size in `TypeSize::operator ScalarTy()`

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 127534277
arg_in: 1 buffer int[1] 0
arg_out: 1 buffer int[1] 1220
!*/

kernel void test(global uint *in_uint, global int *out_int) {
  
  _BitInt(13) v26 = (_BitInt(13))in_uint[0] ^ (_BitInt(13))1;
  out_int[0] = (int)(((v26 != (_BitInt(13))0) && (v26 != (_BitInt(13))-1)) ? v26 : (_BitInt(13))-3);
}
