// The stack protector lets a function return that stays within its buffer, and stops one that does not.

#include <stdio.h>
#include <stdlib.h>

static volatile int is_overrun_meant;

void __stack_chk_fail(void) {
  puts("stopped");
  exit(!is_overrun_meant);
}

__attribute__((noinline)) static void fill(volatile char *bytes, int count) {
  for (int i = 0; i < count; i++)
    bytes[i] = 'x';
}

__attribute__((noinline)) static int last_of(int count) {
  char buffer[32];
  fill(buffer, count);
  return buffer[31];
}

int main(void) {
  volatile int count = 32;
  printf("%c\n", last_of(count));
  is_overrun_meant = 1;
  last_of(count + 16);
  return 1;
}
