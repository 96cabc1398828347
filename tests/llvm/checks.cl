// Every CHECK holds in each of the four work-items of one work-group. `z` is 0, which the compiler cannot know.
#define CHECK(condition) (out[4 * __LINE__ + get_local_id(0)] = (condition) ? 1 : 2)
#define KERNEL(name) kernel void name(global int *out, global int *shared, int z)

typedef struct { char tag; int3 v; long wide[2]; } Record;
typedef struct __attribute__((packed)) { char tag; int value; } Packed;
typedef union { uint word; uchar bytes[7]; } Mixed;

constant Mixed mixed = {.word = 0x04030201};
constant Packed packed[2] = {{1, 1000}, {2, -2000}};
global int counter = 4;
global int *global to_counter = &counter;

__attribute__((noinline)) Record bump(Record r) { r.tag++; r.v.z *= 2; return r; }
__attribute__((noinline)) int through(int *p) { return *p; }

KERNEL(language) {
  Record r = {1, (int3)(1, 2, 3 + z), {5, 6}};
  Record s = bump(r);
  CHECK(r.tag == 1 && s.tag == 2 && s.v.z == 6 && s.wide[z + 1] == 6);
  CHECK(mixed.bytes[z + 2] == 3 && packed[z + 1].value == -2000);
  CHECK(through(to_counter) == 4 && through(&z) == 0);
  CHECK(&r.wide[z + 1] - &r.wide[0] == 1 && &r.wide[z] < &r.wide[1]);
  CHECK((1 << (z + 33)) == 2 && (-7 + z) % 3 == -1 && (-7 + z) / 2 == -3);
  CHECK(all(((int4)(1, 5, 3, z) > 2) == (int4)(0, -1, -1, 0)));
  CHECK(as_uint((uchar4)(z + 1, 2, 3, 4).wzyx) == 0x01020304);
  CHECK((to_global(&z) == 0) && to_private(&z) == &z);
  CHECK(get_global_size(z) == 4 && get_num_groups(z + 1) == 1 && get_work_dim() == 1);
  if (get_local_id(0) == 0) *(global int3 *)shared = (int3)(7, 8, 9);
  barrier(CLK_GLOBAL_MEM_FENCE);
  CHECK(shared[2] == 9);
}

KERNEL(integers) {
  CHECK(max(z - 1, 1) == 1 && max((uint)(z - 1), 1u) == UINT_MAX);
  CHECK(all(clamp((char2)(z - 9, 9), (char)-2, (char)3) == (char2)(-2, 3)));
  CHECK(abs(INT_MIN + 1 + z) == INT_MAX && abs_diff((uchar)z, (uchar)200) == 200);
  CHECK(mul_hi(z - 1, 2) == -1 && mul_hi((uint)(z - 1), 2u) == 1);
  CHECK(add_sat((short)(z + 32000), (short)1000) == SHRT_MAX && sub_sat((ulong)z, 1ul) == 0);
  CHECK(upsample((char)(z - 1), (uchar)2) == -254 && rotate((uchar)(z + 0x81), (uchar)1) == 3);
  CHECK(select(1, 2, z + 1) == 2 && select((int2)1, (int2)2, (int2)(z + 1, -1)).x == 1);
  CHECK(any((int2)(z + 1, 1)) == 0 && any((long2)(z, -1)) == 1 && all(z - 1) == 1);
  CHECK(all(shuffle2((int2)(1, 2), (int2)(3, 4), (uint4)(z + 7, 0, 2, 1)) == (int4)(4, 1, 3, 2)));
}

KERNEL(conversions) {
  CHECK(convert_long(z - 5) == -5 && convert_long((uint)(z - 5)) == 4294967291);
  CHECK(convert_uint_sat(z - 5) == 0 && convert_int_sat((uint)(z - 5)) == INT_MAX);
  CHECK(convert_char_sat(z - 300) == -128 && convert_uchar_sat(z + 300u) == 255 && convert_int_sat(z - 5) == -5);
  CHECK(convert_int_rte(z + 2.5f) == 2 && convert_int_rtp(z + 2.25f) == 3 && convert_int_rtn(z - 2.25f) == -3);
  CHECK(all(convert_short2_sat_rtp((float2)(z + 1e9f, NAN)) == (short2)(SHRT_MAX, 0)));
  CHECK(convert_float_rtz(z + 16777219) == 16777218.0f && convert_float(z + 16777219) == 16777220.0f);
  CHECK(convert_float_rtp(z + 1.0000000001) == 0x1.000002p0f);
}

KERNEL(floats) {
  float zero = z;
  CHECK(isnan(NAN + zero) == 1 && all(isinf((float2)(INFINITY, zero)) == (int2)(-1, 0)));
  CHECK(isless((double2)zero, (double2)(1, -1)).x == -1L && isnotequal(NAN, zero) == 1 && !islessgreater(NAN, zero));
  CHECK(signbit(-zero) == 1 && isunordered(zero, NAN) == 1 && isnan(nan((uint)z)));
  CHECK(all(fmax((float2)(1, 5), zero + 2) == (float2)(2, 5)) && step(zero + 2, (float2)(1, 3)).y == 1);
  CHECK(ldexp((float2)(1, 3), z + 2).y == 12 && fmod(zero - 7, 4.0f) == -3);
  int2 exponent;
  float whole;
  CHECK(frexp((double2)(zero + 8, 3), &exponent).y == 0.75 && exponent.x == 4);
  CHECK(modf(zero + 2.5f, &whole) == 0.5f && whole == 2);
}

KERNEL(vector_access) {
  short numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};
  CHECK(all(vload3(z + 1, numbers) == (short3)(3, 4, 5)));
  vstore2((short2)(20, 30), z + 1, numbers + 1);
  CHECK(numbers[2] == 2 && numbers[3] == 20 && numbers[4] == 30 && numbers[5] == 5);
  ushort8 bits = 0;
  vstore_half_rtp(1.0001f, z, (half *)&bits);
  vstorea_half3_rtz((float3)(1.9999f, 2, 3), z + 1, (half *)&bits);
  CHECK(bits.s0 == 0x3C01 && bits.s3 == 0 && bits.s4 == 0x3FFF && bits.s6 == 0x4200);
  CHECK(vload_half(z + 5, (half *)&bits) == 2 && vload_half3(z + 1, (half *)&bits).z == 2);
  CHECK(vloada_half3(z + 1, (half *)&bits).z == 3);
}

KERNEL(atomics) {
  int id = get_local_id(0);
  global int *own = shared + 4 + id;
  CHECK(atomic_xchg(own, -3) == 0 && atomic_min(own, 2) == -3 && atomic_min((global uint *)own, 2u) == -3u);
  CHECK(atomic_cmpxchg(own, 2, 9) == 2 && atomic_cmpxchg(own, 2, 7) == 9 && atomic_dec(own) == 9);
  global atomic_int *cell = (global atomic_int *)own;
  int expected = z;
  CHECK(!atomic_compare_exchange_strong(cell, &expected, 1) && expected == 8);
  CHECK(atomic_compare_exchange_strong_explicit(cell, &expected, 1, memory_order_acq_rel, memory_order_relaxed));
  atomic_store_explicit(cell, 6, memory_order_release, memory_scope_work_group);
  CHECK(atomic_fetch_xor(cell, 3) == 6 && atomic_load_explicit(cell, memory_order_acquire) == 5);
  atomic_add(shared, id + 1);
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
  CHECK(shared[0] == 10);
}

KERNEL(groups) {
  int id = get_local_id(0);
  local int2 near[4];
  near[id] = (int2)(id, 10 * id);
  barrier(CLK_LOCAL_MEM_FENCE);
  CHECK(near[3 - id].y == 30 - 10 * id);
  event_t copied = async_work_group_strided_copy((global int2 *)shared, near, 4, 2, 0);
  wait_group_events(1, &copied);
  CHECK(shared[4 * id + 1] == 10 * id && shared[4 * id + 2] == 0);
  CHECK(work_group_reduce_min(id - 1) == -1);
  CHECK(work_group_reduce_min((uint)(id - 1)) == 0);
  CHECK(work_group_scan_exclusive_add(id + 1) == id * (id + 1) / 2);
  CHECK(work_group_broadcast(id * 3, 2, 0) == 6);
  CHECK(work_group_any(id == 2) != 0);
  CHECK(work_group_all(id) == 0);
  CHECK(sub_group_reduce_add(1u) == get_sub_group_size());
  CHECK(sub_group_scan_inclusive_max(id) == id);
}

KERNEL(extensions) {
  int id = get_local_id(0);
  CHECK(sub_group_shuffle(id, get_sub_group_local_id()) == id);
  CHECK(sub_group_non_uniform_reduce_logical_or(id + 2) != 0);
  CHECK(!sub_group_elect() == (get_sub_group_local_id() != 0));
  CHECK(sub_group_clustered_reduce_mul(id, 1) == id);
  CHECK(bit_reverse((uchar)(z + 1)) == 128 && bitfield_extract_signed(z + 0x60u, 4, 3) == -2);
  CHECK(printf("%d\n", z) == 0);
}
