// What the programs share: inputs that the compiler cannot see through, and a checksum of results for each part.

#include <stdint.h>
#include <stdio.h>

// Not static, as LLVM would then use a calling convention that its x86 translator lacks.
#define PART __attribute__((noinline))
#define ROUNDS 200

static volatile uint64_t state = 0x2545f4914f6cdd1d;
static uint64_t checksum;

// A xorshift generator. One draw in four is a value at the edge of some type.
PART uint64_t draw(void) {
  static const uint64_t edges[] = {0, 1, 0x7f, 0x80, 0xffff, 0x80000000, INT64_MAX, (uint64_t)INT64_MIN, UINT64_MAX};
  uint64_t bits = state;
  bits ^= bits << 13;
  bits ^= bits >> 7;
  bits ^= bits << 17;
  state = bits;
  return bits >> 62 ? bits : edges[bits % (sizeof edges / sizeof *edges)];
}

PART void fill(void *start, unsigned long size) {
  for (unsigned long at = 0; at < size; at += 8) {
    uint64_t bits = draw();
    __builtin_memcpy((char *)start + at, &bits, size - at < 8 ? size - at : 8);
  }
}

PART void note(uint64_t value) {
  checksum = (checksum ^ value) * 0x100000001b3;
  checksum ^= checksum >> 29;
}

PART void note_bytes(const void *start, unsigned long size) {
  for (unsigned long at = 0; at < size; at++)
    note(((const unsigned char *)start)[at]);
}

// Runs a part many times, and prints its name with the checksum of all that it noted.
#define RUN(part) run_part(#part, part)

PART void run_part(const char *name, void (*part)(void)) {
  checksum = 0;
  for (int round = 0; round < ROUNDS; round++)
    part();
  printf("%s %016llx\n", name, (unsigned long long)checksum);
}
