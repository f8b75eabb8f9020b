// What `program.c` needs around it, in place of a C library and libgcc. It is
// compiled for a machine with a multiplier and floats, which qemu has.

int main(void);

static void system_call(int number, int first, const void *second, int third) {
  register int a0 __asm__("a0") = first;
  register const void *a1 __asm__("a1") = second;
  register int a2 __asm__("a2") = third;
  register int a7 __asm__("a7") = number;
  __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
}

enum { WRITE = 64, EXIT = 93 };

void put(char letter) { system_call(WRITE, 1, &letter, 1); }
void _start(void) { system_call(EXIT, main(), 0, 0); }

// It overwrites every register that a callee may, to show up a caller that
// counts on one.
__attribute__((naked)) int __mulsi3(int x, int y) {
  __asm__("mul a0, a0, a1\n"
          ".irp register, a1,a2,a3,a4,a5,a6,a7,t0,t1,t2,t3,t4,t5,t6\n"
          "li \\register, -1\n"
          ".endr\n"
          "ret");
}

int __divsi3(int x, int y) { return x / y; }
int __modsi3(int x, int y) { return x % y; }
long long __muldi3(long long x, long long y) { return x * y; }

// Long division, one bit at a time.
unsigned long long __udivdi3(unsigned long long x, unsigned long long y) {
  unsigned long long quotient = 0;
  for (int bit = 63; bit >= 0; bit--) {
    if (x >> bit >= y) {
      x -= y << bit;
      quotient |= 1ULL << bit;
    }
  }
  return quotient;
}

unsigned long long __umoddi3(unsigned long long x, unsigned long long y) {
  return x - __udivdi3(x, y) * y;
}

double __adddf3(double x, double y) { return x + y; }
double __subdf3(double x, double y) { return x - y; }
double __muldf3(double x, double y) { return x * y; }
double __divdf3(double x, double y) { return x / y; }
double __extendsfdf2(float x) { return x; }
double __floatdidf(long long x) {
  return (int)(x >> 32) * 0x1p32 + (unsigned)x;
}
int __fixdfsi(double x) { return x; }
int __ltsf2(float x, float y) { return x < y ? -1 : x != y; }
