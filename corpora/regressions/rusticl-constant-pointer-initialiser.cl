/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 231437094130614, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: rusticl@system
# spvfuzz: finding: crash in rusticl: SIGABRT

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer ulong[1] 0
arg_out: 0 buffer ulong[1] 0
!*/

constant ulong constant_48[2][3] = {{0UL}};

constant ulong (*constant constant_49)[3] = &constant_48[0];

kernel void test(global ulong *out_ulong) {
  
  out_ulong[0] = (*constant_49)[2];
}
