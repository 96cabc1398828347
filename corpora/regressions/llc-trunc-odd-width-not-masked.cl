/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 180269972416874
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O0
# spvfuzz: flags: llc=-O0
# spvfuzz: finding: wrong-result in llc: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer int[1] 0
arg_in: 1 buffer uint[1] 431514343
arg_out: 0 buffer int[1] 7
!*/

kernel void test(global int *out_int, global uint *in_uint) {
  
  out_int[0] = (int)(unsigned _BitInt(4))(unsigned _BitInt(48))in_uint[0];
}
