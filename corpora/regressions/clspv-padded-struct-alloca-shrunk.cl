/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 227959885753346
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: wrong-result in clspv: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer ulong[4] 0 0 0 0
arg_out: 0 buffer ulong[4] 1 1 1 1
!*/

typedef struct {
  ulong3 m0;
  uint m1;
} S21;

typedef struct {
  int2 m0;
  S21 m1;
} S22;

kernel void test(global ulong *out_ulong) {
  
  S22 s38 = {(int2)(0), {(ulong3)(2UL, 8UL, 0UL), 0u}};
  uint i0_x30 = 1u;
  i0_x30 = s38.m1.m1;
  if (1UL < (ulong)i0_x30) ;
  ((global ulong4 *)out_ulong)[0] = (ulong4)(1UL);
}
