/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 122301038013144, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: wrong-result in clspv: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uchar[1] 0
arg_in: 1 buffer uint[1] 1
arg_out: 0 buffer uchar[1] 0
arg_out: 1 buffer uint[1] 1
!*/

typedef union {
  uint m0;
  uchar m1[4];
  int m2;
} U11;

kernel void test(global uchar *out_uchar, global uint *in_uint) {
  
  U11 a12[2] = {{0u}, {5u}};
  out_uchar[0] = a12[1].m1[in_uint[0]];
}
