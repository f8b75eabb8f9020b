// Prints each result of `library.c` that is wrong.

#define _GNU_SOURCE
#include <fenv.h>
#include <math.h>
#include <stdio.h>

typedef float singles __attribute__((vector_size(32)));
void ceil_all(singles *);
unsigned long __fixunsxfdi(long double);

#define EXPECT(test) (void)((test) || puts(#test))
#define EXPECT_BOTH(name, x, wanted) EXPECT(name(x) == wanted && name##f(x) == wanted)

int main(void) {
  EXPECT_BOTH(floor, -2.25, -3);
  EXPECT_BOTH(ceil, 2.25, 3);
  EXPECT_BOTH(trunc, -2.75, -2);
  EXPECT_BOTH(trunc, 2.75, 2);
  EXPECT_BOTH(roundeven, 2.5, 2);
  EXPECT_BOTH(roundeven, 3.5, 4);
  EXPECT_BOTH(nearbyint, 2.75, 3);
  EXPECT(!fetestexcept(FE_INEXACT));
  EXPECT_BOTH(rint, 2.5, 2);
  EXPECT(fetestexcept(FE_INEXACT));
  EXPECT_BOTH(round, -2.5, -3);
  EXPECT(round(0.49999999999999994) == 0);
  EXPECT(signbit(ceil(-0.5)));

  EXPECT(__fixunsxfdi(0x1p63L - 0.5L) == 0x7fffffffffffffff);
  EXPECT(__fixunsxfdi(0x1p63L) == 0x8000000000000000);
  EXPECT(__fixunsxfdi(0x1p64L - 1) == 0xffffffffffffffff);
  EXPECT(__fixunsxfdi(-0.5L) == 0);

  singles lanes = {0.5, 1, 1.5, -1.5, 4.25, 5, 6, -7.75};
  ceil_all(&lanes);
  EXPECT(lanes[0] == 1 && lanes[3] == -1 && lanes[4] == 5 && lanes[7] == -7);

  // Rounding the product first would give zero.
  EXPECT(fma(1 + 0x1p-30, 1 - 0x1p-30, -1) == -0x1p-60);
  EXPECT(fmaf(1 + 0x1p-15f, 1 - 0x1p-15f, -1) == -0x1p-30f);
  volatile float third = 1.0f / 3;
  volatile _Float16 half = third;
  EXPECT(half == 0x1.554p-2f);

  fesetround(FE_UPWARD);
  EXPECT_BOTH(rint, 2.25, 3);
  EXPECT_BOTH(nearbyint, 2.25, 3);
  EXPECT_BOTH(roundeven, 2.25, 2);
  EXPECT_BOTH(lrint, 2.25, 3);
  EXPECT(lrintl(2.25) == 3);
}
