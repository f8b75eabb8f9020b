// Calls `system.c` and `system.ll`, and prints what they give.
#include <fenv.h>
#include <stdarg.h>
#include <stdio.h>

void check(void);
long next_long(va_list);
double next_double(va_list);
long double next_extended(va_list);
void copy_list(va_list, va_list);
int set_mode(int);
int restore_environment(void);
double quotient_gap(double, double);
void unused_root(float);
void unused_extended_quotient(long double, long double);
void three_quotients(float *);

_Thread_local int foreign = 3;

void show(const char *what, const void *bytes, size_t count) {
  printf("%s: ", what);
  while (count--)
    printf("%02x", ((const unsigned char *)bytes)[count]);
  printf("\n");
}

// There are more of each kind than registers to pass them in.
static void arguments(int pairs, ...) {
  va_list first, list;
  va_start(first, pairs);
  copy_list(list, first);
  while (pairs--) {
    printf("%ld", next_long(list));
    printf(" %g\n", next_double(list));
  }
  printf("%Lg\n", next_extended(list));
  va_end(first);
}

static void print_flags(void) {
  printf("flags: %x\n", fetestexcept(FE_ALL_EXCEPT));
  feclearexcept(FE_ALL_EXCEPT);
}

int main(void) {
  check();
  arguments(9, 1L, .5, 2L, 1.5, 3L, 2.5, 4L, 3.5, 5L, 4.5, 6L, 5.5, 7L, 6.5, 8L,
            7.5, 9L, 8.5, 9.5L);
  printf("%a\n", quotient_gap(1, 3));
  for (int mode = 3; mode >= 0; mode--) {
    volatile float third = -1;
    printf("%d", set_mode(mode));
    third /= 3;
    printf(" %x %a %d\n", fegetround(), third, restore_environment());
  }
  feclearexcept(FE_ALL_EXCEPT);
  unused_root(-1);
  print_flags();
  unused_extended_quotient(1, 0);
  print_flags();
  three_quotients((float[4]){1, 2, 3, 0});
  print_flags();
}
