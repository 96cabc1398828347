/*!
[config]
# spvfuzz: origin: generated: opencl-c, seed 152866720343078, 8 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: oclgrind@system
# spvfuzz: finding: wrong-result in oclgrind: wrong result

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer double[1] 0.0
arg_out: 0 buffer double[1] 0.0
!*/

kernel void test(global double *a) {
  double b;
  *a = fract(INFINITY, &b);
}
