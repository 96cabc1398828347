/*!
[config]
# spvfuzz: target_env: opencl2.2

[test]
kernel_name: histogram
dimensions: 1
global_size: 16 0 0
local_size: 8 0 0
arg_in: 0 buffer uint[16] repeat 0
arg_in: 1 buffer uint[64] 9616982 75 4294967295 783348852 1167544178 545186759 4291386257 7549224 5509 154112 466175 1022922 686562050 3002285018 91 4082 184635 114 3959840407 3430887561 3492499623 22317909 2583450265 74 436892 149 479919374 379994124 227546 2975079122 14123035 8537 78494670 1 0 47 2881848089 332477583 481 913058601 543 2071519 11520 39288 3420256056 522 2741591374 308453767 2147483648 81905 538348240 37614650 1929197399 167981595 2499444574 18941 921318044 1101081100 11 20667768 1540234312 3401164272 3525157401 8071979
arg_out: 0 buffer uint[16] 1028 5136 8464 10768 11280 12304 12816 13840 1542 2566 7957 9493 10261 10517 11029 13333
!*/

// A histogram in local memory, and its running sums.
uint bin_of(uint value) {
  uint magnitude = 32u - clz(value);
  return (magnitude + popcount(value & 0x111u)) % 8u;
}

kernel void histogram(global uint *out, global const uint *in) {
  local uint bins[8];
  uint lane = (uint)get_local_id(0);
  uint item = (uint)get_global_id(0);
  bins[lane] = 0u;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint n = 0u; n < 4u; n++) {
    uint value = in[item * 4u + n];
    uint bin = bin_of(value);
    uint weight = 1u + (value >> 30);
    atomic_add(&bins[bin], weight);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  uint below = 0u;
  uint fullest = 0u;
  for (uint n = 0u; n <= lane; n++) {
    uint count = bins[n];
    below += count;
    fullest = max(fullest, count);
  }
  out[item] = below * 256u + fullest;
}
