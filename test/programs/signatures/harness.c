// Runs each generated call in a process of its own, and prints a digest of the
// values that arrived.
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 1 << 14 };

// Every argument and result is read from `pool`, and noted in `seen`.
_Alignas(64) unsigned char pool[BYTES], seen[BYTES];
extern void (*const cases[])(void);

static uint64_t digest;

static void mix(const void *bytes, size_t count) {
  for (size_t i = 0; i < count; i++)
    digest = (digest ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
}

typedef struct {
  long low, high;
} Pair;

#define READ(letter, type, size)                                               \
  case letter: {                                                               \
    type value = va_arg(*list, type);                                          \
    mix(&value, size);                                                         \
    break;                                                                     \
  }

// Each letter of `kinds` names the type of one argument.
void read_variadic(va_list *list, const char *kinds) {
  for (; *kinds; kinds++)
    switch (*kinds) {
      READ('i', int, 4)
      READ('l', long, 8)
      READ('d', double, 8)
      READ('w', __int128, 16)
      READ('q', long double, 10)
      READ('p', Pair, 16)
    }
}

// Overwrites the registers that a plain call need not keep.
void clobber(void) {
  char text[64];
  snprintf(text, sizeof text, "%f %d %d %d %d", 1.5, 1, 2, 3, 4);
}

int main(void) {
  uint32_t state = 1;
  for (int i = 0; i < BYTES; i++)
    pool[i] = (state = state * 1664525 + 1013904223) >> 24;
  for (int i = 0; cases[i]; i++) {
    if (!fork()) {
      cases[i]();
      mix(seen, BYTES);
      printf("%d %lx\n", i, digest);
      return 0;
    }
    int status;
    wait(&status);
    if (status)
      dprintf(1, "%d died\n", i);
  }
}
