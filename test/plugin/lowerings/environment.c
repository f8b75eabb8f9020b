// Prints what `environment.ll` leaves wrong on x86.

#include <fenv.h>
#include <stdio.h>

void reset_environment(void);
void reset_mode(void);

#define EXPECT(test) (void)((test) || puts(#test))
#define DEFAULT_MXCSR 0x1f80
#define DIVIDED_BY_ZERO 4

// Leaves a mode and a flag in both x87's state and SSE's.
static void disturb(void) {
  volatile double zero = 0;
  volatile long double extended = zero;
  fesetround(FE_UPWARD);
  extended /= extended;
  zero = 1 / zero;
}

int main(void) {
  disturb();
  reset_mode();
  EXPECT(fegetround() == FE_TONEAREST);
  EXPECT(__builtin_ia32_stmxcsr() == (DEFAULT_MXCSR | DIVIDED_BY_ZERO));
  EXPECT(fetestexcept(FE_INVALID));

  disturb();
  reset_environment();
  EXPECT(fegetround() == FE_TONEAREST);
  EXPECT(__builtin_ia32_stmxcsr() == DEFAULT_MXCSR);
  EXPECT(!fetestexcept(FE_ALL_EXCEPT));
}
