/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 43274409105745, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: crash in clspv: Invalid bitcast

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer int[1] 3162214
arg_in: 1 buffer int[2] 0 0
arg_out: 1 buffer int[2] 3162214 0
!*/

typedef struct {
  long m0;
  long m1;
} S16;

typedef struct {
  uint m0;
} S17;

typedef struct {
  long2 m0;
  S16 m1;
  S17 m2;
  int2 m3;
} S18;

kernel void test(global int *in_int, global int *out_int) {
  uint item = (uint)get_global_id(0u);
  S18 s19 = {(long2)(0L), {0L}, {1u}, (int2)(0)};
  s19.m3.x = in_int[item];
  ((global int2 *)out_int)[item] = s19.m3;
}
