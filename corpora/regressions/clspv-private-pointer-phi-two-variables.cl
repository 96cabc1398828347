/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 71892606969657
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clspv@system
# spvfuzz: finding: wrong-result in clspv: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer int[1] 6
arg_in: 1 buffer uint[2] 1 524289
arg_in: 2 buffer int[1] 0
arg_in: 3 buffer long[4] 0 0 0 0
arg_out: 2 buffer int[1] 6
!*/

kernel void test(global int *in_int, global uint *in_uint, global int *out_int, global long *out_long) {
  
  long3 a26[4] = {(long3)(0L)};
  int v67 = 1;
  int v6 = in_int[0];
  private int *p51 = &v6;
  label58: {
    a26[in_uint[0]] = as_long3(as_ulong3(a26[in_uint[0]]) + (ulong3)(1UL));
    if (1L < upsample(v6, 1u)) {
      goto label60;
    }
  }
  {
    p51 = &v67;
    if (in_uint[0 + 1u] != 0u) {
      goto label58;
    }
  }
  label60: {
  }
  out_int[0] = *p51;
  ((global long4 *)out_long)[0] = a26[3].xyzz;
}
