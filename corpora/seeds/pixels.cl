/*!
[config]
# spvfuzz: target_env: opencl2.2

[test]
kernel_name: retouch
dimensions: 1
global_size: 16 0 0
local_size: 8 0 0
arg_in: 0 buffer uchar[128] repeat 0
arg_in: 1 buffer uchar[192] 223 202 149 1 124 77 158 170 18 238 208 14 95 43 57 162 81 157 150 15 54 196 78 0 131 22 128 238 145 16 33 104 146 115 56 209 136 153 128 75 156 6 253 3 199 52 163 132 205 1 121 238 234 98 91 184 152 215 128 57 164 183 99 66 33 117 184 67 152 55 55 145 176 94 154 149 145 115 102 152 171 255 106 52 157 101 56 188 40 242 148 249 20 227 28 52 83 13 195 93 89 77 230 117 44 251 48 146 216 67 195 227 175 17 143 146 199 216 28 248 171 195 26 72 248 219 21 168 103 235 13 188 109 83 14 214 223 219 5 254 237 74 81 121 60 188 125 152 130 180 70 190 119 194 112 21 68 250 223 185 36 193 220 206 103 168 42 143 237 232 178 170 181 184 123 205 7 153 100 125 216 206 197 17 209 118 128 167 35 60 2 157
arg_out: 0 buffer uchar[128] 127 53 137 255 3 143 21 162 57 53 95 162 6 37 82 66 131 22 115 238 6 53 59 120 136 153 52 75 12 97 107 101 77 76 215 222 55 10 34 36 152 176 55 62 125 3 107 39 95 63 124 192 29 60 28 51 20 255 0 255 49 78 106 129 44 17 159 102 25 55 108 3 199 53 184 190 33 125 31 92 51 218 211 180 111 4 3 38 0 255 74 255 50 140 43 86 21 169 170 255 40 11 49 103 103 179 6 246 50 16 87 42 7 175 153 255 59 9 16 57 35 106 60 240 83 15 28 80
!*/

// Fixed-point blending and sharpening of pixels, in vectors.
uchar4 blend(uchar4 over, uchar4 under) {
  ushort4 alpha = (ushort4)((ushort)over.w);
  ushort4 sum = convert_ushort4(over) * alpha + convert_ushort4(under) * ((ushort4)(255) - alpha);
  ushort4 rounded = sum + (ushort4)(128);
  return convert_uchar4((rounded + (rounded >> 8)) >> 8);
}

kernel void retouch(global uchar *out, global const uchar *in) {
  uint item = (uint)get_global_id(0);
  uchar4 left = vload4(item * 3u, in);
  uchar4 centre = vload4(item * 3u + 1u, in);
  uchar4 right = vload4(item * 3u + 2u, in);
  uchar4 mean = rhadd(left, right);
  uchar4 edge = abs_diff(centre, mean);
  uchar4 sharp = select(sub_sat(centre, edge), add_sat(centre, edge), centre > mean);
  uchar4 mixed = blend(sharp, left.zyxw);
  uint grey = (77u * mixed.x + 150u * mixed.y + 29u * mixed.z) >> 8;
  if (grey < 64u) {
    mixed = max(mixed, (uchar4)((uchar)grey));
  } else {
    mixed.xz = min(mixed.zx, right.xy);
  }
  vstore4(mixed, item * 2u, out);
  vstore4(clamp(edge, (uchar)3, (uchar)200), item * 2u + 1u, out);
}
