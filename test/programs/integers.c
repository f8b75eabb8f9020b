// Integers of ordinary and odd widths, and the built-in functions on them.

#include "check.h"

// Notes every bit of a value of at most 128.
#define NOTE_WIDE(value)                                                                                               \
  do {                                                                                                                 \
    unsigned __int128 bits = (value);                                                                                  \
    note(bits);                                                                                                        \
    note(bits >> 64);                                                                                                  \
  } while (0)

#define ARITHMETIC(width)                                                                                              \
  PART void arithmetic_##width(void) {                                                                                 \
    typedef unsigned _BitInt(width) natural;                                                                           \
    typedef _BitInt(width) integer;                                                                                    \
    unsigned __int128 drawn[2];                                                                                        \
    fill(drawn, sizeof drawn);                                                                                         \
    natural x = drawn[0], y = drawn[1];                                                                                \
    unsigned amount = draw() % width;                                                                                  \
    NOTE_WIDE(x + y);                                                                                                  \
    NOTE_WIDE(x - y);                                                                                                  \
    NOTE_WIDE(x * y);                                                                                                  \
    NOTE_WIDE(x << amount);                                                                                            \
    NOTE_WIDE(x >> amount);                                                                                            \
    NOTE_WIDE((integer)x >> amount);                                                                                   \
    NOTE_WIDE(x < y ? x & y : x ^ ~y);                                                                                 \
    note((integer)x <= (integer)y);                                                                                    \
    note(x == y);                                                                                                      \
    natural divisor = y >> 1 >> amount | 1;                                                                            \
    NOTE_WIDE(x / divisor);                                                                                            \
    NOTE_WIDE(x % divisor);                                                                                            \
    NOTE_WIDE((integer)x / (integer)divisor);                                                                          \
    NOTE_WIDE((integer)x % (integer)divisor);                                                                          \
    NOTE_WIDE(x % (natural)7);                                                                                         \
  }

ARITHMETIC(7)
ARITHMETIC(24)
ARITHMETIC(32)
ARITHMETIC(45)
ARITHMETIC(64)
ARITHMETIC(128)
ARITHMETIC(100)

#define OVERFLOW(name, type)                                                                                           \
  PART void overflow_##name(void) {                                                                                    \
    type x = draw(), y = draw() >> draw() % 64, result;                                                                \
    note(__builtin_add_overflow(x, y, &result));                                                                       \
    note(result);                                                                                                      \
    note(__builtin_sub_overflow(x, y, &result));                                                                       \
    note(result);                                                                                                      \
    note(__builtin_mul_overflow(x, y, &result));                                                                       \
    note(result);                                                                                                      \
    note(__builtin_elementwise_add_sat(x, y));                                                                         \
    note(__builtin_elementwise_sub_sat(x, y));                                                                         \
  }

OVERFLOW(i8, int8_t)
OVERFLOW(u16, uint16_t)
OVERFLOW(i32, int32_t)
OVERFLOW(u32, uint32_t)
OVERFLOW(i64, int64_t)
OVERFLOW(u64, uint64_t)

#define BITS(width)                                                                                                    \
  PART void bits_##width(void) {                                                                                       \
    uint##width##_t x = draw(), y = draw();                                                                            \
    note(__builtin_popcountg(x));                                                                                      \
    note(__builtin_clzg(x, width));                                                                                    \
    note(__builtin_ctzg(x, width));                                                                                    \
    note(__builtin_bswap##width(x));                                                                                   \
    note(__builtin_bitreverse##width(x));                                                                              \
    note(__builtin_rotateleft##width(x, y));                                                                           \
    note(__builtin_rotateright##width(x, y));                                                                          \
    note((uint##width##_t)(x << 5 | y >> (width - 5)));                                                                \
  }

BITS(16)
BITS(32)
BITS(64)

PART void bit_fields(void) {
  struct __attribute__((packed)) {
    signed small : 3;
    unsigned flag : 1;
    long long wide : 41;
    unsigned rest : 11;
  } record;
  fill(&record, sizeof record);
  record.wide += record.small;
  record.rest ^= record.flag ? record.small : 5;
  note_bytes(&record, sizeof record);
}

int main(void) {
  RUN(arithmetic_7);
  RUN(arithmetic_24);
  RUN(arithmetic_32);
  RUN(arithmetic_45);
  RUN(arithmetic_64);
  RUN(arithmetic_128);
  RUN(arithmetic_100);
  RUN(overflow_i8);
  RUN(overflow_u16);
  RUN(overflow_i32);
  RUN(overflow_u32);
  RUN(overflow_i64);
  RUN(overflow_u64);
  RUN(bits_16);
  RUN(bits_32);
  RUN(bits_64);
  RUN(bit_fields);
}
