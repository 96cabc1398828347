/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 251003880570762
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-Os
# spvfuzz: flags: llc=-O2
# spvfuzz: finding: wrong-result in llc: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 0
arg_out: 0 buffer uint[1] 3991493248
!*/

kernel void test(global uint *out_uint) {
  
  uint v15 = 0u;
  *&v15 = convert_uint_sat(convert_ulong(0xede95a80u));
  out_uint[0] = v15;
}
