/*!
[config]
# spvfuzz: target_env: opencl2.2

[test]
kernel_name: splines
dimensions: 1
global_size: 16 0 0
local_size: 8 0 0
arg_in: 0 buffer float[48] repeat 0.0
arg_in: 1 buffer float[64] -3.04 -1.81 3.2 -1.27 5.31 0.67 0.27 1.07 5.22 1.97 1.55 0.76 -4.69 -2.66 4.45 2.47 1.52 1.91 -1.63 1.01 -2.7 1.17 -2.14 -0.64 1.36 -0.98 1.94 1.37 1.08 3.97 -4.42 -4.79 1.85 2.82 6.03 2.27 2.49 -2.65 2.26 2.02 -3.17 -2.69 -0.33 0.86 -8.83 0.21 0.69 -0.53 0.8 1.37 -3.03 1.25 -0.75 -2.84 0.63 4.46 -4.38 -4.96 -4.96 5.93 -0.75 -0.18 -2.36 -2.82
arg_out: 0 buffer float[48] -16.33328 3.0 -0.5 33.13453 -6.0 5.0 34.958748 -8.0 4.5 -23.808594 5.0 -5.125 9.042969 2.0 3.5 -18.13375 -4.0 3.25 10.306719 -2.0 0.0 2.187969 2.0 8.75 21.333282 8.0 0.625 16.488438 4.0 0.5 -21.066563 5.0 -2.375 -52.22672 -9.0 0.75 2.7567189 1.0 4.375 -4.0003123 1.0 -1.375 -33.388283 -8.0 0.625 -8.627188 -3.0 2.75
!*/

// Horner's rule, compensated summation and rounding: float arithmetic that has one right answer.
#pragma OPENCL FP_CONTRACT OFF

float cubic(float4 terms, float x) {
  float value = terms.w * x + terms.z;
  value = fma(value, x, terms.y);
  return value * x + terms.x;
}

kernel void splines(global float *out, global const float *in) {
  uint item = (uint)get_global_id(0);
  float4 terms = vload4(item, in);
  float sum = 0.0f;
  float lost = 0.0f;
  float peak = terms.x;
  for (int step = 0; step < 6; step++) {
    float x = (float)step * 0.25f - 0.5f;
    float height = cubic(terms, x);
    float part = height - lost;
    float next = sum + part;
    lost = (next - sum) - part;
    sum = next;
    if (fabs(height) > fabs(peak)) {
      peak = height;
    }
  }
  float4 snapped = floor(terms * 8.0f + 0.5f) * 0.125f;
  out[item * 3u] = sum;
  out[item * 3u + 1u] = copysign(rint(peak), lost);
  out[item * 3u + 2u] = fmax(snapped.x, snapped.y) - fmin(snapped.z, snapped.w);
}
