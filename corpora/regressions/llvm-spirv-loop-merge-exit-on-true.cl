/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 38685386743630, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llvm-spirv@19.1.13
# spvfuzz: flags: clang=-O1
# spvfuzz: finding: invalid-output in llvm-spirv: Merge Block and Continue Target must be different ids

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer float[1] 0.0
arg_out: 0 buffer float[1] 0.0
!*/

#pragma OPENCL FP_CONTRACT OFF

kernel void test(global float *out_float) {
  
  for (uint i165 = 0u; 1u != convert_uint((ushort)1); i165 = 1u) {
    out_float[0] = 0.0f;
  }
}
