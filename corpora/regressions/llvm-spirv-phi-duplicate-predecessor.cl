/*!
[config]
build_options: -cl-std=CL2.0
# spvfuzz: origin: generated: opencl-c, seed 96232517065855, 2 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: clang@19.1.7,llvm-spirv@19.1.13
# spvfuzz: flags: clang=-O1
# spvfuzz: finding: invalid-output in llvm-spirv: OpPhi's number of incoming blocks (N) does not match block's predecessor count (N)

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer uint[1] 1
arg_in: 1 buffer half[1] 0.0
arg_out: 1 buffer half[1] 0.0033359527587890625
!*/

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

typedef struct {
  half m0;
  uint m1;
  uchar m2;
} S62;

typedef struct {
  S62 m0;
  half m1;
  half m2;
  half m3;
} S63;

kernel void test(global uint *in_uint, global half *out_half) {
  
  S63 s73 = {{(half)0.0f}, 0.0033359528f, 0.00097608566f, 0.0033359528f};
  switch (in_uint[0]) {
  case 3u: case 1u: {
    break;
  }
   case 14u: {
    s73.m1 = 0.0f;
    break;
  }
  default: {
    return;
  }
  }
  out_half[0] = s73.m1;
}
