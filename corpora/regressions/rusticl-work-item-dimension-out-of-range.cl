/*!
[config]
# spvfuzz: origin: histogram.cl mutated by swap-operand:63535 swap-constant:936892
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: rusticl@system
# spvfuzz: finding: crash in rusticl: SIGABRT

[test]
kernel_name: histogram
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
!*/

kernel void histogram() {
  for (; 0u < (uint)get_local_id((int)(-1073741825)); 0);
}
