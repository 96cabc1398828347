/*!
[config]
# spvfuzz: route: pocl@7.1
# spvfuzz: finding: crash in pocl: SIGSEGV

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
!*/

kernel void test() {
  volatile ulong a;
  if (get_global_id(0) == 7) a;
}
