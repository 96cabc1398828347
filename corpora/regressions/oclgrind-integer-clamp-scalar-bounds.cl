/*!
[config]
# spvfuzz: origin: pixels.cl
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: oclgrind@system
# spvfuzz: finding: wrong-result in oclgrind: wrong result

[test]
kernel_name: retouch
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uchar[64] repeat 0
arg_out: 0 buffer uchar[64] repeat 0
!*/

kernel void retouch(global uchar *out) {
  uchar4 edge = 0;
  vstore4(clamp(edge, 0, 0), 11, out);
}
