// Kernels for all but arithmetic. machine_test.cc says what each must do.
#include "tests/gpu/tests/device.h"

extern "C" {
uint64_t __ockl_printf_begin(uint64_t);
uint64_t __ockl_printf_append_string_n(uint64_t, const char*, uint64_t, uint32_t);
uint64_t __ockl_printf_append_args(uint64_t, uint32_t, uint64_t, uint64_t, uint64_t, uint64_t,
                                   uint64_t, uint64_t, uint64_t, uint32_t);
uint64_t __ockl_dm_alloc(uint64_t);
void __ockl_dm_dealloc(uint64_t);
void __ockl_grid_sync();

[[gnu::visibility("protected")]] uint32_t counter = 40;
extern uint32_t SHARED dynamic[];
}

namespace ptxd::test_gpu::cases {

[[clang::loader_uninitialized]] static u32 SHARED fixed[256];

KERNEL ids(u32* out, u8 bias) {
  const u32 x = Index();
  const u32 y = __builtin_amdgcn_workgroup_id_y() * __builtin_amdgcn_workgroup_size_y() +
                __builtin_amdgcn_workitem_id_y();
  const u32 z = __builtin_amdgcn_workgroup_id_z() * __builtin_amdgcn_workgroup_size_z() +
                __builtin_amdgcn_workitem_id_z();
  out[(z * __builtin_amdgcn_grid_size_y() + y) * __builtin_amdgcn_grid_size_x() + x] =
      x + y * 100 + z * 10000 + bias;
}

KERNEL prefix_sums(u32* data) {
  fixed[Thread()] = data[Index()];
  for (u32 step = 1; step < Threads(); step *= 2) {
    Barrier();
    dynamic[Thread()] = Thread() >= step ? fixed[Thread() - step] : 0;
    Barrier();
    fixed[Thread()] += dynamic[Thread()];
  }
  data[Index()] = fixed[Thread()];
}

template <typename T>
[[gnu::always_inline]] u32 RoundTrip(u8* place, u32 value) {
  using Word = volatile T;
  *reinterpret_cast<Word*>(place) = static_cast<T>(value * 0x100000001);
  const T read = *reinterpret_cast<Word*>(place);
  return read + (static_cast<u64>(read) >> 32);
}

[[gnu::always_inline]] static u32 RoundTrips(u8* place, u32 value) {
  return RoundTrip<i8>(place + 1, value) + RoundTrip<u8>(place + 3, value >> 16) +
         RoundTrip<i16>(place + 2, value >> 16) + RoundTrip<u16>(place + 6, value) +
         RoundTrip<u32>(place + 4, value) + RoundTrip<u64>(place, value);
}

[[gnu::noinline]] u32 ThroughFlat(u8* place, u32 value) { return RoundTrips(place, value); }

KERNEL widths(u32* data, u64* spare) {
  u64 own[4];
  u8* const places[] = {reinterpret_cast<u8*>(&spare[Thread()]),
                        reinterpret_cast<u8*>((u32*)&fixed[2 * Thread()]),
                        reinterpret_cast<u8*>(&own[Thread() % 4])};
  const u32 value = data[Thread()];
  data[Thread()] = RoundTrips(places[0], value) + RoundTrips(places[1], value) +
                   RoundTrips(places[2], value) + ThroughFlat(places[Thread() % 3], value);
}

KERNEL indexed_registers(u32* data, u32 i, u32 j) {
  using Vector __attribute__((ext_vector_type(16))) = u32;
  Vector& stored = reinterpret_cast<Vector*>(data)[Thread()];
  Vector vector = stored + 1;
  vector[i] = vector[j] * 2;
  stored = vector;
}

static u32 Fibonacci(u32 n);
static u32 Square(u32 n) { return n * n; }
u32 (*volatile functions[])(u32) = {Fibonacci, Square};
static u32 Fibonacci(u32 n) { return n < 2 ? n : functions[0](n - 1) + functions[0](n - 2); }

KERNEL calls(u32* data) { data[Index()] = functions[Index() % 2](data[Index()]); }

u32* volatile counter_pointer = &counter;

KERNEL atomics(u32* words, u64* wide, f32* real) {
  if (Thread() < 2) fixed[Thread()] = 0;
  Barrier();
  __atomic_fetch_add(counter_pointer, 1, __ATOMIC_RELAXED);
  __atomic_fetch_max(&words[0], Index() * 7 % 100, __ATOMIC_RELAXED);
  __atomic_fetch_xor(&words[1], Index() * Index(), __ATOMIC_SEQ_CST);
  __builtin_amdgcn_atomic_inc32(&words[2], 9, __ATOMIC_RELAXED, "agent");
  __atomic_fetch_sub(wide, u64{Index()} << 30, __ATOMIC_RELAXED);
  __atomic_fetch_add(real, 0.5F, __ATOMIC_RELAXED);
  __atomic_fetch_add(&fixed[0], Thread(), __ATOMIC_RELAXED);
  for (u32 old = 0; !__atomic_compare_exchange_n(&fixed[1], &old, old + 2, false, __ATOMIC_RELAXED,
                                                 __ATOMIC_RELAXED);) {
  }
  Barrier();
  if (Thread() == 0) __atomic_fetch_add(&words[3], fixed[0] + fixed[1], __ATOMIC_RELAXED);
}

KERNEL lanes(u32* out) {
  const u32 lane = __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
  const u32 x = lane + 100;
  out += 10 * Thread();
  *out++ = __builtin_amdgcn_ds_bpermute(4 * (lane * 5), x);
  *out++ = __builtin_amdgcn_ds_permute(4 * (lane + 3), x);
  *out++ = __builtin_amdgcn_ds_swizzle(x, 0x1f | 9 << 10);
  *out++ = __builtin_amdgcn_update_dpp(7U, x, 0x1b, 15, 15, false);      // quad_perm:[3,2,1,0]
  *out++ = __builtin_amdgcn_update_dpp(7U, x, 0x113, 15, 15, false);     // row_shr:3
  *out++ = __builtin_amdgcn_update_dpp(7U, x, 0x102, 1, 10, true);       // row_shl:2
  *out++ = __builtin_amdgcn_update_dpp(0U, x, 0x125, 15, 15, true) + x;  // row_ror:5
  *out++ = __builtin_amdgcn_readlane(x, 17);
#ifdef __GFX9__
  *out++ = __builtin_amdgcn_update_dpp(7U, x, 0x142, 10, 15, false);  // row_bcast:15
#else
  *out++ = __builtin_amdgcn_permlanex16(7U, x, 0x89abcdef, 0x01234567, false, false);
#endif
  *out = 0;
  if (lane % 3 == 2)
    *out = __builtin_amdgcn_readfirstlane(x) + __builtin_amdgcn_ballot_w64(lane < 9);
}

// `mode` is the low byte of MODE. LLVM would move arithmetic across a change of it.
KERNEL float_mode(const f64* in, f64* out, u32 mode) {
  const f64 a = in[2 * Index()], b = in[2 * Index() + 1];
  f32 narrow;
  f64 wide;
  __asm__(
      "s_setreg_b32 hwreg(1, 0, 8), %6\n"
      "v_mul_f32 %0, %2, %3\n"
      "v_add_f64 %1, %4, %5\n"
      "s_setreg_imm32_b32 hwreg(1, 0, 8), 0xf0"
      : "=&v"(narrow), "=&v"(wide)
      : "v"(static_cast<f32>(a)), "v"(static_cast<f32>(b)), "v"(a), "v"(b), "s"(mode));
  out[2 * Index()] = narrow;
  out[2 * Index() + 1] = wide;
}

// D = A * B for square matrices, with a thread for each element and tiles of 16 by 16.
template <typename T>
[[gnu::always_inline]] void TiledProduct(const T* a, const T* b, T* d, u32 size) {
  T SHARED* const left = reinterpret_cast<T SHARED*>(fixed);
  T SHARED* const right = reinterpret_cast<T SHARED*>(dynamic);
  const u32 x = Thread() % 16, y = Thread() / 16;
  const u32 column = Block() % (size / 16) * 16 + x, row = Block() / (size / 16) * 16 + y;
  T sum = 0;
  for (u32 start = 0; start < size; start += 16) {
    left[Thread()] = a[row * size + start + x];
    right[Thread()] = b[(start + y) * size + column];
    Barrier();
    for (u32 k = 0; k < 16; ++k) sum = Fma<T>(left[y * 16 + k], right[k * 16 + x], sum);
    Barrier();
  }
  d[row * size + column] = sum;
}

KERNEL tiled_f32(const f32* a, const f32* b, f32* d, u32 size) { TiledProduct(a, b, d, size); }
KERNEL tiled_f16(const f16* a, const f16* b, f16* d, u32 size) { TiledProduct(a, b, d, size); }

// D = -A * B - D for row-major matrices of 16 by 16, in the layouts of AMD's manuals.
KERNEL multiply(const f16* a, const f16* b, f32* d) {
  [[maybe_unused]] const u32 column = Thread() % 16, part = Thread() / 16;
#ifndef __GFX10__
#if defined(__GFX9__)
  constexpr int kIn = 4, kOut = 4;
  const auto k = [&](int i) { return 4 * part + i; };
  const auto row = k;
#define PTXD_PRODUCT(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
#elif defined(__GFX11__)
  constexpr int kIn = 16, kOut = 8;
  const auto k = [&](int i) { return i; };
  const auto row = [&](int i) { return 2 * i + part; };
#define PTXD_PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#else
  constexpr int kIn = 8, kOut = 8;
  const auto k = [&](int i) { return i / 4 * 8 + 4 * part + i % 4; };
  const auto row = [&](int i) { return 8 * part + i; };
#define PTXD_PRODUCT __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#endif
  using In __attribute__((ext_vector_type(kIn))) = f16;
  using Out __attribute__((ext_vector_type(kOut))) = f32;
  In left, right;
  Out sum;
  for (int i = 0; i < kIn; ++i) {
    left[i] = -a[column * 16 + k(i)];
    right[i] = b[k(i) * 16 + column];
  }
  for (int i = 0; i < kOut; ++i) sum[i] = -d[row(i) * 16 + column];
  sum = PTXD_PRODUCT(left, right, sum);
  for (int i = 0; i < kOut; ++i) d[row(i) * 16 + column] = sum[i];
#endif
}

// Groups of 64 threads go in the opposite order to that in which they start.
KERNEL take_turns(u32* turn, u32* order) {
  const u32 group = Index() / 64, groups = __builtin_amdgcn_grid_size_x() / 64;
  if (Thread() % 64 != 0) return;
  while (__atomic_load_n(turn, __ATOMIC_ACQUIRE) != groups - 1 - group) {
  }
  order[*turn] = group;
  __atomic_fetch_add(turn, 1, __ATOMIC_RELEASE);
}

KERNEL rotate_grid(u32* data) {
  for (int round = 0; round < 3; ++round) {
    const u32 next = data[(Index() + Threads()) % __builtin_amdgcn_grid_size_x()];
    __ockl_grid_sync();
    data[Index()] = next;
    __ockl_grid_sync();
  }
}

KERNEL print() {
  constexpr char kFormat[] = "%d%% of a format that is longer than one packet can hold: %*.1f %s\n";
  u64 message = __ockl_printf_begin(0);
  message = __ockl_printf_append_string_n(message, kFormat, sizeof kFormat, 0);
  message = __ockl_printf_append_args(message, 3, Thread() - 1, 5, Bits(2.5), 0, 0, 0, 0, 0);
  __ockl_printf_append_string_n(message, "end", 4, 1);
}

KERNEL allocate(u32* out, u32 words) {
  volatile u32* memory = reinterpret_cast<u32*>(__ockl_dm_alloc(4 * words));
  memory[0] = Index();
  memory[words - 1] = 5;
  Barrier();
  out[Index()] = memory[0] + memory[words - 1];
  __ockl_dm_dealloc(reinterpret_cast<u64>(memory));
}

KERNEL poke(u32* out, i32 i) { out[i] = 1; }
KERNEL poke_shared(u32 i) { static_cast<volatile u32 SHARED*>(fixed)[i] = 1; }
KERNEL poke_private(u32 i) {
  volatile u32 own[4];
  own[i] = 1;
}
KERNEL jump(void (*function)()) { function(); }
KERNEL trap() { __builtin_trap(); }
KERNEL unknown() { __asm__ volatile("s_sethalt 1"); }
KERNEL undecodable() { __asm__ volatile(".long 0xffffffff, 0xffffffff"); }
KERNEL foreign_register() { __asm__ volatile("v_mov_b32 v200, 0"); }
KERNEL three_instructions() { __asm__ volatile("s_nop 0\ns_nop 0"); }

KERNEL early_read(u32* out) {
  u32 value;
  __asm__ volatile("ds_swizzle_b32 %0, %1 offset:31\nv_mov_b32 %0, %0"
                   : "=&v"(value)
                   : "v"(Thread()));
  out[0] = value;
}

KERNEL stale_read(u32* words) {
  const auto* constant = (const volatile __attribute__((address_space(4))) u32*)words;
  u32 value;
  __asm__ volatile("s_load_dword %0, %1, 0\ns_waitcnt 0" : "=&s"(value) : "s"(constant));
  __atomic_store_n(words, value + 1, __ATOMIC_SEQ_CST);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  __asm__ volatile("s_load_dword %0, %1, 0\ns_waitcnt 0" : "=&s"(value) : "s"(constant));
  words[1] = value;
}

KERNEL take_tickets(u32* tickets) {
  if (Thread() % 64 == 0) tickets[1 + __atomic_fetch_add(tickets, 1, __ATOMIC_RELAXED)] = Thread();
}

KERNEL set_bit(u32* word) {
  [[clang::atomic(no_fine_grained_memory, no_remote_memory)]] {
    __scoped_atomic_fetch_or(word, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  }
}

KERNEL garbage(u32* out) {
  u32 vector, scalar;
  __asm__ volatile("v_mov_b32 %0, v9\ns_mov_b32 %1, s40" : "=v"(vector), "=s"(scalar)::"v9", "s40");
  out[0] = vector;
  out[1] = scalar;
  out[2] = static_cast<volatile u32 SHARED*>(fixed)[5];
}

KERNEL wait_for(u32* flag) {
  while (Thread() < 64 && __atomic_load_n(flag, __ATOMIC_ACQUIRE) == 0) __builtin_amdgcn_s_sleep(1);
  Barrier();
  flag[1] = 2;
}

}  // namespace ptxd::test_gpu::cases
