/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 163454800316079, 8 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O2
# spvfuzz: flags: llc=-O0
# spvfuzz: finding: crash in llc: LLVM ERROR: incompatible result and operand types in a bitcast

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer double[4] 0.0 0.0 0.0 0.0
arg_out: 0 buffer double[4] 0.0 0.0 0.0 0.0
!*/

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

typedef struct {
  double m0[3];
  uint m1;
  double m2;
} S477;

float4 f486(S477 x478, float x479, uint x480) {
  uint v481 = 0u;
  v481 = (x478.m0[0] < -2.0) ? 1u : 2u;
  v481 += (x478.m0[1] < 0.75) ? 1u : 2u;
  v481 += (x478.m0[2] < -2.0) ? 1u : 2u;
  v481 += (x478.m2 < -2047.9999999999998) ? 1u : 2u;
  return ((v481 & 1u) == 0u) ? (float4)(1.0f) : (float4)(0.0f);
}

kernel void test(global double *out_double) {
  
  float4 v517 = f486((S477){{0.0}}, 0.75f, 0x6776dec2u);
  
}
