// Each call of `stop` is a place where a debugger reads the caller's variables.
__attribute__((weak)) void stop(void) {}

struct Point { int x, y; long z; };
__attribute__((weak)) void fill(struct Point *p) { *p = (struct Point){3, 4, 5}; }

// Weak, so that no caller's constants reach into it.
#define APART __attribute__((weak))

APART int narrow(signed char c, short s, unsigned char u, _Bool b, int unused) {
  int a = c + 1;
  int t = s * 3;
  stop();
  if (b)
    a += t;
  return a + (u ^ 5);
}

APART long folded(long *p, int i, int j) {
  long *element = p + 4;
  int sum = i + j;
  short low = (short)(i * 1000);
  stop();
  long value = *element;
  long scaled = value << 3;
  stop();
  return scaled + value + i * j + p[1];
}

APART unsigned long hash(const unsigned char *text, unsigned length) {
  unsigned long h = 5381;
  for (unsigned i = 0; i < length; i++) {
    unsigned char c = text[i];
    stop();
    h = h * 33 ^ c;
  }
  return h;
}

APART int in_memory(int a, int b, int c, int d, int e, int f, int g, int h, int ninth) {
  struct Point point;
  fill(&point);
  stop();
  return point.x + a + ninth;
}

int main(void) {
  static long numbers[] = {1, 2, 3, 4, 5};
  narrow(-3, -300, 200, 1, 9);
  folded(numbers, 70, 8);
  hash((const unsigned char *)"\xf0z", 2);
  in_memory(1, 2, 3, 4, 5, 6, 7, 8, 9);
}
