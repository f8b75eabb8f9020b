// Vectors that are smaller than a register, as large as one, and larger.

#include "check.h"

#define VECTOR(type, lanes) type __attribute__((ext_vector_type(lanes)))

// The lanes of a vector of three leave padding, which is not noted.
#define NOTE_LANES(lanes, value)                                                                                       \
  do {                                                                                                                 \
    __auto_type result = (value);                                                                                      \
    note_bytes(&result, (lanes) * sizeof result[0]);                                                                   \
  } while (0)

#define INTEGERS(bits, lanes)                                                                                          \
  PART void integers_##lanes##x##bits(void) {                                                                          \
    typedef VECTOR(uint##bits##_t, lanes) naturals;                                                                    \
    typedef VECTOR(int##bits##_t, lanes) integers;                                                                     \
    naturals x, y;                                                                                                     \
    fill(&x, sizeof x);                                                                                                \
    fill(&y, sizeof y);                                                                                                \
    NOTE_LANES(lanes, x * y + (x >> (y & (bits - 1))));                                                                \
    NOTE_LANES(lanes, (((integers)x < (integers)y) | (x == 0)) ? x : ~y);                                              \
    NOTE_LANES(lanes, __builtin_elementwise_sub_sat(x, __builtin_elementwise_popcount(y)));                            \
    NOTE_LANES(lanes, __builtin_convertvector((integers)x, VECTOR(int32_t, lanes)));                                   \
    NOTE_LANES(lanes, __builtin_convertvector(y >> 3, VECTOR(uint8_t, lanes)));                                        \
    NOTE_LANES(4, __builtin_shufflevector(x, y, 1, lanes, 0, 2 * lanes - 1));                                          \
    note(__builtin_reduce_add(x));                                                                                     \
    note(__builtin_reduce_max((integers)y));                                                                           \
    x[draw() % lanes] = y[draw() % lanes];                                                                             \
    NOTE_LANES(lanes, x);                                                                                              \
  }

INTEGERS(8, 4)
INTEGERS(8, 16)
INTEGERS(16, 3)
INTEGERS(16, 16)
INTEGERS(32, 2)
INTEGERS(64, 3)

#define FLOATS(type, lanes)                                                                                            \
  PART void type##s_##lanes(void) {                                                                                    \
    typedef VECTOR(type, lanes) numbers;                                                                               \
    VECTOR(int16_t, lanes) drawn[2];                                                                                   \
    fill(drawn, sizeof drawn);                                                                                         \
    numbers x = __builtin_convertvector(drawn[0], numbers);                                                            \
    numbers y = __builtin_convertvector(drawn[1] | 1, numbers);                                                        \
    NOTE_LANES(lanes, x < y ? x / y : __builtin_elementwise_copysign(x * y, x));                                       \
    NOTE_LANES(lanes, __builtin_convertvector(x / 7, VECTOR(int32_t, lanes)));                                         \
    NOTE_LANES(lanes, __builtin_convertvector(x / y, VECTOR(float, lanes)));                                           \
  }

FLOATS(float, 3)
FLOATS(float, 8)
FLOATS(double, 2)

// A comparison's truth values, as the bits of one integer.
#define TRUTHS(bits, lanes)                                                                                            \
  PART void truths_##lanes##x##bits(void) {                                                                            \
    VECTOR(int##bits##_t, lanes) x, y;                                                                                 \
    fill(&x, sizeof x);                                                                                                \
    fill(&y, sizeof y);                                                                                                \
    VECTOR(_Bool, lanes) truths = __builtin_convertvector(x < y, VECTOR(_Bool, lanes));                                \
    uint64_t gathered = 0;                                                                                             \
    __builtin_memcpy(&gathered, &truths, sizeof truths);                                                               \
    note(gathered & ((1ULL << (lanes)) - 1));                                                                          \
  }

TRUTHS(8, 16)
TRUTHS(8, 32)
TRUTHS(16, 8)
TRUTHS(32, 4)
TRUTHS(32, 8)
TRUTHS(64, 2)

// LLVM vectorizes these loops itself.
PART void loops(void) {
  uint8_t left[67], right[67];
  int16_t mixed[67];
  fill(left, sizeof left);
  fill(right, sizeof right);
  unsigned distance = 0;
  for (unsigned at = 0; at < sizeof left; at++) {
    distance += left[at] ^ right[at];
    mixed[at] = left[at] > 99 ? left[at] * (int8_t)right[at] >> 2 : right[at];
  }
  note(distance);
  note_bytes(mixed, sizeof mixed);
}

int main(void) {
  RUN(integers_4x8);
  RUN(integers_16x8);
  RUN(integers_3x16);
  RUN(integers_16x16);
  RUN(integers_2x32);
  RUN(integers_3x64);
  RUN(floats_3);
  RUN(floats_8);
  RUN(doubles_2);
  RUN(truths_16x8);
  RUN(truths_32x8);
  RUN(truths_8x16);
  RUN(truths_4x32);
  RUN(truths_8x32);
  RUN(truths_2x64);
  RUN(loops);
}
