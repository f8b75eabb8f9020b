// Prints each result of `canonical.ll` that is wrong.

#include <stdint.h>
#include <stdio.h>

// The value lies in the first lane. Of the result, only the bits in `mask` count.
#define EXPECT(function, given, mask, wanted)                                                                          \
  do {                                                                                                                 \
    void function(void *);                                                                                             \
    uint64_t bits[2] = {given};                                                                                        \
    function(bits);                                                                                                    \
    if ((bits[0] & (mask)) != (wanted))                                                                                \
      printf(#function " of " #given " is %llx\n", (unsigned long long)bits[0]);                                       \
  } while (0)

#define ALL UINT64_MAX

int main(void) {
  EXPECT(keep_single, 0x80000001, ALL, 0x80000001);
  EXPECT(keep_double, 1, ALL, 1);
  EXPECT(keep_singles, 1, ALL, 1);

  EXPECT(sign_single, 0x807fffff, ALL, 0x80000000);
  EXPECT(sign_single, 0x00800000, ALL, 0x00800000);
  EXPECT(sign_double, 0x8000000000000001, ALL, 0x8000000000000000);
  EXPECT(sign_singles, 0x8000000100000001, ALL, 0x8000000000000000);
  EXPECT(zero_single, 0x80000001, ALL, 0);
  EXPECT(zero_double, 0x8000000000000000, ALL, 0x8000000000000000);

  EXPECT(keep_single, 0x7f800001, 0x7fc00000, 0x7fc00000);
  EXPECT(sign_double, 0x7ff0000000000001, 0x7ff8000000000000, 0x7ff8000000000000);
  EXPECT(keep_singles, 0x7f800001, 0x7fc00000, 0x7fc00000);

  EXPECT(dynamic_single, 1, ALL, 1);
  // RISC-V has no mode that flushes, and its libgcc may have no halves.
#ifndef __riscv
  EXPECT(keep_half, 0x7c01, 0x7e00, 0x7e00);
  EXPECT(sign_half, 0x83ff, ALL, 0x8000);
  EXPECT(keep_half, 0x8001, ALL, 0x8001);
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(0x9fc0);
#else
  __builtin_arm_wsr64("fpcr", 1 << 24);
#endif
  EXPECT(dynamic_single, 1, ALL, 0);
  EXPECT(dynamic_double, 1, ALL, 0);
#endif
}
