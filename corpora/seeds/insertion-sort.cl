/*!
[config]
# spvfuzz: target_env: opencl2.2

[test]
kernel_name: sort_and_find
dimensions: 1
global_size: 16 0 0
local_size: 8 0 0
arg_in: 0 buffer int[48] repeat 0
arg_in: 1 buffer int[128] 733537704 327494395 -128136801 2522 -16 502 8 -898415 1 -1915853046 -476905145 -15653964 9554206 -393104590 -1584581170 -1953028171 -256 -1938070875 -1508329328 2143945089 -165902646 654420351 67178358 -1140270002 -3568 -3 -7759 1942 -1351734 407 159820475 1478461048 -1611745 -882 67124 -4 712391038 370544 341681 2147483647 1971816842 29148 26444 -981607885 -568 1630589373 -1344743097 -1871684740 -33847934 769578824 -387 776131 -1333339 -8936 190908805 25 1648978740 47 -12684 -4038971 1194614200 6 17758 -66947846 -237 1 -708006641 0 1852435348 -622324 234714 -187966405 -27519137 1315184832 -178 -94 -24984 -188420976 -1836991 52038 341642940 -221001405 -1419280215 156730 1287574486 -1135948167 -3607 -774019016 -12 1287972757 40 30357425 -219613 6695 2007721940 -1133037592 1097 -2085050800 -799702773 58146327 1594563180 -3474346 23021006 44 -24496 -34 64475725 236465 1486621 -105461 -1244626023 7150 -993044228 14 23440544 -1116110267 1073741824 247 -1299610483 365721 56 791155362 627882060 -149 30663 -72906 -619146997 605333298
arg_out: 0 buffer int[48] 6 61 3 5 52 -21 -8 85 -4 -6 82 2 2 92 27 -5 95 2 -6 70 -15 2 93 3 4 89 -3 -7 82 -31 -6 57 -6 -4 87 16 -4 93 16 5 71 -6 2 80 17 -3 97 8
!*/

// Each work-item sorts eight keys by insertion, then looks a key up by bisection.
void insert(int *keys, int count, int key) {
  int at = count;
  while (at > 0 && keys[at - 1] > key) {
    keys[at] = keys[at - 1];
    at--;
  }
  keys[at] = key;
}

int find(const int *keys, int count, int key) {
  int low = 0;
  int high = count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (keys[middle] == key) {
      return middle;
    } else if (keys[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return -low - 1;
}

kernel void sort_and_find(global int *out, global const int *in) {
  uint item = (uint)get_global_id(0);
  int keys[8];
  for (int n = 0; n < 8; n++) {
    int key = in[item * 8u + (uint)n] % 50;
    insert(keys, n, key);
  }
  int wanted = in[item * 8u + 3u] % 25;
  int place = find(keys, 8, wanted);
  int spread = keys[7] - keys[0];
  out[item * 3u] = place;
  out[item * 3u + 1u] = spread;
  out[item * 3u + 2u] = (keys[3] + keys[4]) >> 1;
}
