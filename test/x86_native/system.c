// What a C program asks of the processor and the ABI beyond arithmetic. `check`
// prints every result.
#include <alloca.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>

// These are not static, since LLVM does not translate calls of `fastcc`
// functions for GlobalISel.
#define PART __attribute__((noinline))
#define SC __ATOMIC_SEQ_CST
#define SHOW(value)                                                            \
  do {                                                                         \
    __typeof__(value) shown = (value);                                         \
    show(#value, &shown,                                                       \
         _Generic(shown, long double: 10, default: sizeof shown));             \
  } while (0)

typedef unsigned __int128 u128;

// In `system-main.c`, which another compiler builds.
void show(const char *what, const void *bytes, size_t count);
extern _Thread_local int foreign;

static _Thread_local long own = 5;
_Thread_local short exported;
__attribute__((tls_model("initial-exec"))) _Thread_local char early;

static volatile int seven = 7;

#define UPDATES(type)                                                          \
  PART void update_##type(type x) {                                            \
    static type cell[3];                                                       \
    type *p = &cell[1];                                                        \
    __atomic_store_n(p, x, SC);                                                \
    SHOW(__atomic_fetch_add(p, x, SC));                                        \
    SHOW(__atomic_fetch_sub(p, 3, SC));                                        \
    SHOW(__atomic_fetch_nand(p, x, SC));                                       \
    SHOW(__atomic_fetch_max(p, x, SC));                                        \
    __atomic_fetch_or(p, 0x51, SC);                                            \
    __atomic_fetch_xor(p, x, SC);                                              \
    __atomic_fetch_and(p, ~2, SC);                                             \
    SHOW(__atomic_exchange_n(p, 1, SC));                                       \
    SHOW(__atomic_sub_fetch(p, 1, SC) == 0);                                   \
    SHOW(__atomic_add_fetch(p, x, SC) == 0);                                   \
    SHOW(__atomic_fetch_or(p, 16, SC) & 16);                                   \
    SHOW(__atomic_fetch_and(p, ~16, SC) & 16);                                 \
    type bit = (type)1 << (x & 7);                                             \
    SHOW(__atomic_fetch_xor(p, bit, SC) & bit);                                \
    type expected = 9;                                                         \
    SHOW(__atomic_compare_exchange_n(p, &expected, x, 0, SC, SC));             \
    SHOW(__atomic_compare_exchange_n(p, &expected, ~x, 0, SC, SC));            \
    SHOW(expected);                                                            \
    SHOW(__atomic_load_n(p, SC));                                              \
    show("neighbours", cell, sizeof cell);                                     \
  }
UPDATES(uint8_t)
UPDATES(uint16_t)
UPDATES(uint32_t)
UPDATES(uint64_t)
#ifdef __GCC_HAVE_SYNC_COMPARE_AND_SWAP_16
UPDATES(u128)
#endif

static long total;

static void *count(void *start) {
  own += (long)start;
  for (int i = 0; i < 10000; i++) {
    exported++, early++, foreign += 2;
    __atomic_fetch_add(&total, 1, __ATOMIC_RELAXED);
    __atomic_thread_fence(SC);
  }
  return (void *)(own + exported + early + foreign);
}

PART void threads(void) {
  pthread_t started[3];
  for (long i = 0; i < 3; i++)
    pthread_create(&started[i], 0, count, (void *)i);
  for (int i = 0; i < 3; i++) {
    void *result;
    pthread_join(started[i], &result);
    SHOW(result);
  }
  SHOW(total);
  SHOW(own + exported + early + foreign);
}

PART int choose(int which, int x) {
  switch (which) {
  case 2:
    return x + 1;
  case 3:
    return x * x;
  case 4:
    return x / 5;
  case 5:
    return ~x;
  case 7:
    return x << 9;
  default:
    return 0;
  }
}

PART int interpret(const char *code) {
  void *steps[] = {&&end, &&increment, &&square};
  int value = 2;
  goto *steps[(int)*code++];
increment:
  value++;
  goto *steps[(int)*code++];
square:
  value *= value;
  goto *steps[(int)*code++];
end:
  return value;
}

PART void grow(int size) {
  char *kept = memset(alloca(size), 1, size);
  for (int i = 1; i < 4; i++) {
    _Alignas(64) char row[size * i];
    memset(row, i, sizeof row);
    show("row", row, sizeof row);
    SHOW((uintptr_t)row % 64);
  }
  show("kept", kept, size);
}

PART void *inner_frame(void *outer_return) {
  SHOW(__builtin_return_address(1) == outer_return);
  SHOW(((void **)__builtin_frame_address(0))[1] == __builtin_return_address(0));
  return __builtin_frame_address(1);
}

PART void frames(void) {
  SHOW(inner_frame(__builtin_return_address(0)) == __builtin_frame_address(0));
  SHOW(__builtin_thread_pointer() == (void *)pthread_self());
  uint64_t before = __builtin_readcyclecounter();
  SHOW(__builtin_readcyclecounter() - before < 1ull << 40);
}

#define FLOATS(name, type, suffix)                                             \
  PART void name(type x, type y, int64_t n) {                                  \
    int exponent;                                                              \
    SHOW(x + y * x - y / x);                                                   \
    SHOW(-x);                                                                  \
    SHOW(__builtin_fabs##suffix(x));                                           \
    SHOW(__builtin_copysign##suffix(y, x));                                    \
    SHOW(__builtin_sqrt##suffix(y));                                           \
    SHOW(__builtin_floor##suffix(x));                                          \
    SHOW(__builtin_fmod##suffix(x, y));                                        \
    SHOW(__builtin_fma##suffix(x, y, y));                                      \
    SHOW(__builtin_fmin##suffix(x, y));                                        \
    SHOW(__builtin_ldexp##suffix(x, seven));                                   \
    SHOW(__builtin_frexp##suffix(x, &exponent));                               \
    SHOW(exponent);                                                            \
    SHOW(__builtin_lround##suffix(x));                                         \
    SHOW((x < y) + 2 * (x == y) + 4 * !(x >= y));                              \
    SHOW(x < y ? x : y + 1);                                                   \
    type zero = y - y;                                                         \
    type classes[] = {x, zero, -zero, y / zero, zero / zero, y * 0x1p-149f};   \
    for (int i = 0; i < 6; i++)                                                \
      SHOW(__builtin_isnan(classes[i]) + 2 * __builtin_isnormal(classes[i]) +  \
           4 * __builtin_isfpclass(classes[i], 0x224));                        \
    SHOW((int8_t)x);                                                           \
    SHOW((int64_t)x);                                                          \
    SHOW((uint32_t)y);                                                         \
    SHOW((uint64_t)(y * 0x1p61));                                              \
    SHOW((__int128)(x * 0x1p90));                                              \
    SHOW((u128)(y * 0x1p90));                                                  \
    SHOW((type)(int16_t)n);                                                    \
    SHOW((type)(uint32_t)n);                                                   \
    SHOW((type)n);                                                             \
    SHOW((type)(uint64_t)n);                                                   \
    SHOW((type)((__int128)n * n * -seven));                                    \
    SHOW((type)(u128)n);                                                       \
    SHOW((_Float16)x);                                                         \
    SHOW((float)x);                                                            \
    SHOW((double)x);                                                           \
    SHOW((long double)x);                                                      \
    SHOW((__float128)x);                                                       \
    SHOW((type)(_Float16)y);                                                   \
  }
FLOATS(singles, float, f)
FLOATS(doubles, double, )
FLOATS(extended, long double, l)
FLOATS(quads, __float128, f128)

PART _Float16 halves(_Float16 x, _Float16 y) { return x < y ? x + y : x / y; }

PART void intrinsics(int n) {
  typedef char bytes __attribute__((vector_size(16)));
  typedef short shorts __attribute__((vector_size(16)));
  volatile bytes x = {1, -2, 3,   n,  -5, 6,  7, -n,
                      9, 10, -11, 12, 13, 14, n, -16};
  SHOW(__builtin_ia32_psadbw128(x, ~x));
  SHOW(__builtin_ia32_pmaddwd128((shorts)x, (shorts)~x));
  SHOW(__builtin_ia32_pmovmskb128(x));
}

void check(void) {
  int n = seven;
  update_uint8_t(n * 31);
  update_uint16_t(n * 9001);
  update_uint32_t(n * 0x12345678u);
  update_uint64_t(n * 0x123456789abcdefu);
#ifdef __GCC_HAVE_SYNC_COMPARE_AND_SWAP_16
  update_u128(((u128)n << 100) - 77);
#endif
  threads();
  for (int i = 0; i < 9; i++)
    SHOW(choose(i, n * 11));
  SHOW(interpret("\1\2\1\2"));
  grow(n);
  frames();
  intrinsics(n);
  singles(-19.25f / n, 29.0f / n, -0x7edcba987654321 * n);
  doubles(-19.25 / n, 29.0 / n, -0x7edcba987654321 * n);
  extended(-19.25L / n, 29.0L / n, -0x7edcba987654321 * n);
  quads(-19.25Q / n, 29.0Q / n, -0x7edcba987654321 * n);
  SHOW(halves(n, 9));
  SHOW(halves(n, 3));
}
