// Prints each argument that `arguments.ll` reads wrongly. There are enough to use up the registers of both classes.

#include <stdarg.h>
#include <stdio.h>

long bits_of_double(va_list *);
double long_as_double(va_list *);
void store_pair(va_list *, __int128 *);

#define ONE_AND_A_HALF 0x3ff8000000000000
#define TWO 0x4000000000000000
#define WIDE ((__int128)7 << 64 | 9)
#define BOTH 1.5, TWO

static void expect_pair(va_list *list) {
  __int128 pair;
  store_pair(list, &pair);
  if (pair != WIDE)
    puts("a pair");
}

static void take(int count, ...) {
  va_list list;
  va_start(list, count);
  expect_pair(&list);
  for (int index = 0; index < count; index++) {
    if (bits_of_double(&list) != ONE_AND_A_HALF)
      printf("double %d\n", index);
    if (long_as_double(&list) != 2.0)
      printf("long %d\n", index);
  }
  expect_pair(&list);
  va_end(list);
}

int main(void) {
  take(10, WIDE, BOTH, BOTH, BOTH, BOTH, BOTH, BOTH, BOTH, BOTH, BOTH, BOTH, WIDE);
  take(3, WIDE, BOTH, BOTH, BOTH, WIDE);
}
