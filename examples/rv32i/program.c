// A program for the rules in `rules/`. `docs/back-end.md` builds and runs it.

#include <stdarg.h>

void put(char letter);

#define APART __attribute__((noinline))

// The variadic function. `%` stands for an `int`, and `$` for a `long long`.
APART void print(const char *text, ...) {
  va_list numbers;
  va_start(numbers, text);
  for (; *text; text++) {
    if (*text != '%' && *text != '$') {
      put(*text);
      continue;
    }
    long long number =
        *text == '%' ? va_arg(numbers, int) : va_arg(numbers, long long);
    if (number < 0)
      put('-');
    unsigned long long rest = number < 0 ? -number : number;
    char digits[20];
    int count = 0;
    do
      digits[count++] = '0' + rest % 10;
    while (rest /= 10);
    while (count)
      put(digits[--count]);
  }
  va_end(numbers);
}

// `c` and the return address have to outlive the call of `__mulsi3`.
APART int multiply_add(int a, int b, int c) { return a * b + c; }

// `d` lies half in the last register and half on the stack, as do `e` and `f`
// wholly.
APART double weigh(float a, double b, double c, long long count, double d,
                   float e, double f) {
  return a < e ? (a * b + c) / count + d * e - f : 0;
}

APART int calculate(int operation, int x, int y) {
  switch (operation) {
  case 0:
    return x + y;
  case 1:
    return x - y;
  case 2:
    return x * y;
  case 3:
    return x / y;
  case 4:
    return x % y;
  case 5:
    return x << y;
  default:
    return 0;
  }
}

volatile int seven = 7;

int main(void) {
  print("multiply_add: %\n", multiply_add(6, seven, 100));
  print("weigh: %\n", (int)weigh(1.5f, 100, 60, seven, 0.25, 4000, -8));
  print("calculate:");
  for (int operation = 0; operation < seven; operation++)
    print(" %", calculate(operation, 100, seven));
  print("\nmany: % % % % % % % % $ %\n", 1, 2, 3, 4, 5, 6, seven, 8,
        -1234567890123 * seven, 10);
  return 0;
}
