// Small functions that call nothing, and take and give only words: what even a young translator can pass.

#include "check.h"

#define LEAF(name, type, value)                                                                                        \
  PART long name(long first, long second) {                                                                            \
    type x = first, y = second;                                                                                        \
    return (type)(value);                                                                                              \
  }

LEAF(sum, long, (unsigned long)x + y)
LEAF(logic, long, (x & ~y) ^ (y | 0x1234))
LEAF(narrow_sum, uint8_t, x + y)
LEAF(narrow_difference, int16_t, x - y)
LEAF(middle_logic, uint32_t, (x ^ y) - (x & 0x00ff00ff))
LEAF(rotation, uint32_t, __builtin_rotateleft32(x, y))
LEAF(ones, uint32_t, __builtin_popcount(x) + __builtin_ctz(y | 1u << 31))
LEAF(swap, uint32_t, __builtin_bswap32(x) + y)
LEAF(saturation, int32_t, __builtin_elementwise_add_sat(x, y))
LEAF(least, int8_t, x < y ? x : y)
LEAF(high_product, uint32_t, (uint64_t)x * y >> 32)
LEAF(wide_quotient, uint32_t, ((uint64_t)x << 20) / ((uint64_t)y + 1))
LEAF(signed_remainder, int32_t, (int64_t)x * 3 % ((int64_t)y * 2 + 1))

PART long choice(long x, long y) {
  switch (x & 7) {
  case 0: return y >> 3;
  case 1: return ~y;
  case 2: return y & x;
  case 3: return y / 7;
  case 5: return y % 10;
  default: return y;
  }
}

PART void leaves(void) {
  long (*const all[])(long, long) = {sum,  logic, narrow_sum, narrow_difference, middle_logic, rotation,
                                     ones, swap,  saturation, least,             high_product, wide_quotient,
                                     signed_remainder, choice};
  for (unsigned at = 0; at < sizeof all / sizeof *all; at++) {
    long x = draw(), y = draw();
    note(all[at](x, y));
  }
}

int main(void) { RUN(leaves); }
