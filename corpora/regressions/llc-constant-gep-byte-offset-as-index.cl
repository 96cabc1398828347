/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 28392108505707
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llc@22.1.6
# spvfuzz: flags: clang=-O0
# spvfuzz: flags: llc=-O2
# spvfuzz: finding: wrong-result in llc: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer int[1] 1519095534
arg_out: 0 buffer int[1] 0
!*/

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

typedef struct {
  int m0[1];
  uint m1;
  half m2[3];
} S10;

constant S10 constant_11[2] = {{{0}}};

constant S10 *constant constant_12 = &constant_11[1];

kernel void test(global int *shared_int) {
  
  int v19 = atomic_fetch_min_explicit((volatile global atomic_int *)&shared_int[0u], constant_12->m0[0], memory_order_acq_rel, memory_scope_device);
}
