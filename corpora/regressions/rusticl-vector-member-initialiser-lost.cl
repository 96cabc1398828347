/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: origin: generated: opencl-c, seed 175783939350072, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: rusticl@system
# spvfuzz: finding: wrong-result in rusticl: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[8] repeat 0
arg_out: 0 buffer uint[8] 0 7 6 4 5 0 0 1
!*/

typedef struct {
  uint m0;
  uint8 m1;
} S60;

kernel void test(global uint *out_uint) {
  
  S60 i0_s61 = {1u, (uint8)(0u, 7u, 6u, 4u, 5u, 0u, 0u, 1u)};
  ((global uint8 *)out_uint)[0] = i0_s61.m1;
}
