// `docs/back-end.md` builds and runs this.

#include <stdio.h>

__attribute__((noinline)) static int is_prime(int number) {
  for (int divisor = 2; divisor * divisor <= number; divisor++)
    if (number % divisor == 0)
      return 0;
  return 1;
}

int main(void) {
  long long squares = 0;
  double inverses = 0;
  for (int number = 2; number < 100000; number++)
    if (is_prime(number)) {
      squares += (long long)number * number;
      inverses += 1.0 / number;
    }
  printf("squares: %lld\n", squares);
  printf("inverses: %f\n", inverses);
}
