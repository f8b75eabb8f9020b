// Every float format of C, with the library calls that some of them need.

#include "check.h"

// A multiple of a quarter between -128 and 128, which every format holds exactly.
PART double draw_number(void) { return (double)((int)(draw() % 1021) - 510) / 4; }

// Notes a number by two doubles that add up to it, so that no padding is read.
PART void note_number(long double number) {
  double parts[] = {number, number - (double)number};
  note_bytes(parts, sizeof parts);
}

#define FORMAT(name, type)                                                                                             \
  PART void arithmetic_##name(void) {                                                                                  \
    volatile type x = draw_number(), y = draw_number() + 200, result;                                                  \
    note_number(result = x + y);                                                                                       \
    note_number(result = x - y);                                                                                       \
    note_number(result = x * y);                                                                                       \
    note_number(result = x / y);                                                                                       \
    note_number(result = -x);                                                                                          \
  }                                                                                                                    \
                                                                                                                       \
  PART void compare_##name(void) {                                                                                     \
    volatile type x = draw_number(), y = draw() % 4 ? draw_number() : __builtin_nan("");                               \
    note(x < y);                                                                                                       \
    note(!(x >= y));                                                                                                   \
    note(x != y);                                                                                                      \
    note(__builtin_islessgreater(x, y));                                                                               \
    note(__builtin_isunordered(x, y));                                                                                 \
    note(__builtin_isnormal(y));                                                                                       \
    note(__builtin_signbit(x) != 0);                                                                                   \
  }                                                                                                                    \
                                                                                                                       \
  PART void convert_##name(void) {                                                                                     \
    volatile type x = draw_number(), result;                                                                           \
    note((int8_t)x);                                                                                                   \
    note((int64_t)x);                                                                                                  \
    note((uint32_t)(x * x));                                                                                           \
    note((uint64_t)(x * x));                                                                                           \
    note_number(result = (int16_t)draw());                                                                             \
    note_number(result = (long double)x / 7);                                                                          \
  }

// RISC-V's libgcc 12 has no functions for halves, and ARM's and MIPS's not those that LLVM calls.
#if !defined __riscv && !defined __arm__ && !defined __mips__
#define HAS_HALVES
#endif

// Only the runtime of a 64-bit machine converts integers of 128 bits.
#ifdef __LP64__
typedef __int128 widest;
#define LARGE 0x1p90
#else
typedef int64_t widest;
#define LARGE 0x1p55
#endif

#ifdef HAS_HALVES
FORMAT(half, _Float16)
#endif
FORMAT(single, float)
FORMAT(double, double)
FORMAT(long, long double)

#define LIBRARY(name, type, suffix)                                                                                    \
  PART void library_##name(void) {                                                                                     \
    type x = draw_number(), y = draw_number() + 200;                                                                   \
    int exponent;                                                                                                      \
    note_number(__builtin_sqrt##suffix(y));                                                                            \
    note_number(__builtin_fma##suffix(x, y, y / 3));                                                                   \
    note_number(__builtin_fmod##suffix(y, 7));                                                                         \
    note_number(__builtin_sin##suffix(x));                                                                             \
    note_number(__builtin_floor##suffix(x));                                                                           \
    note_number(__builtin_round##suffix(x));                                                                           \
    note_number(__builtin_fabs##suffix(x));                                                                            \
    note_number(__builtin_copysign##suffix(y, x));                                                                     \
    note_number(__builtin_fmin##suffix(x, y - 150));                                                                   \
    note_number(__builtin_ldexp##suffix(x, draw() % 9));                                                               \
    note_number(__builtin_frexp##suffix(y, &exponent));                                                                \
    note(exponent);                                                                                                    \
    note(__builtin_lround##suffix(x));                                                                                 \
    note_number((type)draw());                                                                                         \
    note_number((type)((widest)(long)draw() * (int32_t)draw()));                                                       \
    note((widest)(x * LARGE) >> 60);                                                                                   \
  }

LIBRARY(single, float, f)
LIBRARY(double, double, )
LIBRARY(long, long double, l)

int main(void) {
#ifdef HAS_HALVES
  RUN(arithmetic_half);
  RUN(compare_half);
  RUN(convert_half);
#endif
  RUN(arithmetic_single);
  RUN(arithmetic_double);
  RUN(arithmetic_long);
  RUN(compare_single);
  RUN(compare_double);
  RUN(compare_long);
  RUN(convert_single);
  RUN(convert_double);
  RUN(convert_long);
  RUN(library_single);
  RUN(library_double);
  RUN(library_long);
}
