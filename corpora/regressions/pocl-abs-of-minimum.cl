/*!
[config]
# spvfuzz: origin: generated: opencl-c, seed 50094035971150, 16 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: pocl@7.1
# spvfuzz: finding: wrong-result in pocl: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer ulong[16] repeat 0
arg_out: 0 buffer ulong[16] 0 0 9223372036854775808 0 0 0 0 0 0 0 0 0 0 0 0 0
!*/

kernel void test(global ulong16 *a) {
  *a = abs_diff(0, (long16)(0, 0, LONG_MIN, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0));
}
