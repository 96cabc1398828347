/*!
[config]
build_options: -cl-std=CL1.2
# spvfuzz: origin: generated: opencl-c, seed 216342172017633, 4 bodies
# spvfuzz: target_env: opencl2.2
# spvfuzz: route: oclgrind@system
# spvfuzz: finding: crash in oclgrind: FATAL ERROR (.PATH) Encountered unreachable instruction

[test]
kernel_name: test
dimensions: 1
global_size: 1 0 0
local_size: 1 0 0
arg_in: 0 buffer char[1] 31
arg_in: 1 buffer uint[1] 2
arg_out: 0 buffer char[1] 31
arg_out: 1 buffer uint[1] 2
!*/

kernel void test(constant char *constant_char, global int *in_uint) {
  
  int v67 ;
  int v2 = 1;
  int a17[4] = {0};
  switch (constant_char[0] & 3u) {
  case 1u: {
    break;
  }
  case 3u: case 0u: 
    a17[3] = 1;
  
  case 2u: 
    a17[0] = 1;
  
  }
  switch (convert_uchar_sat(a17[in_uint[0]])) 
  case 0L: 
    v2 = 2;
  
  
   int *a70 = {{{&v67}}};
  *a70 = v2;
  in_uint[0] = v67;
}
