/*!
[config]
build_options: -cl-std=CL3.0
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: pocl@7.1
# spvfuzz: flags: pocl=-cl-opt-disable
# spvfuzz: finding: false-reject in pocl: clWaitForEvents failed: CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer int[1] 0
arg_out: 0 buffer int[1] 1
!*/

kernel void test(global uint *out) { out[0] = sub_group_reduce_max(1u); }
