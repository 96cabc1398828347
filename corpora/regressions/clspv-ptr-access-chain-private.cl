/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 70788340876687, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: invalid-output in clspv: OpPtrAccessChain Base operand must point to Workgroup, StorageBuffer, or PhysicalStorageBuffer storage class

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer int[2] -1073328428 -494181596
arg_in: 1 buffer int[1] 1678590
arg_in: 2 buffer uint[1] 0
arg_out: 0 buffer int[2] -1073328428 -494181596
arg_out: 1 buffer int[1] 1678590
arg_out: 2 buffer uint[1] 0
!*/

typedef union {
  int2 m0;
  uint2 m1;
  int2 m2;
} U62;

kernel void test(global int *in_int, global int *shared_int, global uint *in_uint) {
  
  U62 a65[3][1] = {{{(int2)(0)}}, {{(int2)(0)}}, {{((global int2 *)in_int)[0]}}};
  atomic_or(&shared_int[0u], a65[0][in_uint[0]].m0.x);
}
