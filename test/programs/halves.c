// Code without Zfh passes halves to code with it, which reads a NaN unless the rest of the register is all ones.

#include <stdio.h>
#include <stdlib.h>

#define WITH_ZFH __attribute__((noinline, target("arch=+zfh")))
#define WITHOUT_ZFH __attribute__((noinline))

struct pair {
  _Float16 first, second;
};

// The runtime's conversions, as a library built for Zfh has them.
WITH_ZFH float __extendhfsf2(_Float16 x) { return x; }
WITH_ZFH _Float16 __truncsfhf2(float x) { return x; }

WITH_ZFH void expect(_Float16 found, int wanted) {
  printf("%d\n", (int)found);
  if (found != wanted)
    exit(1);
}

WITH_ZFH void expect_pair(struct pair found, int first, int second) {
  expect(found.first, first);
  expect(found.second, second);
}

WITHOUT_ZFH _Float16 constant(void) { return 3; }
WITHOUT_ZFH _Float16 loaded(_Float16 *from) { return *from; }
WITHOUT_ZFH _Float16 negated(_Float16 x) { return -x; }
WITHOUT_ZFH _Float16 sum(_Float16 x, _Float16 y) { return x + y; }
WITHOUT_ZFH _Float16 chosen(int which, _Float16 x) { return which ? x : (_Float16)9; }

WITHOUT_ZFH _Float16 low_bits(unsigned word) {
  union {
    unsigned short bits;
    _Float16 value;
  } half = {word};
  return half.value;
}

WITHOUT_ZFH struct pair both(_Float16 *from) { return (struct pair){from[0], from[1]}; }

_Float16 table[2] = {5, 7};
volatile unsigned six_under_noise = 0x12344600;
volatile int no;

// It takes each result straight to the next call, as it came.
WITH_ZFH static void check_results(void) {
  expect(constant(), 3);
  expect(loaded(table), 5);
  expect(negated(table[0]), -5);
  expect(sum(table[0], table[1]), 12);
  expect(chosen(no, table[0]), 9);
  expect(low_bits(six_under_noise), 6);
  expect_pair(both(table), 5, 7);
}

int main(void) {
  check_results();
  expect(2, 2);
  expect(table[1], 7);
  expect_pair((struct pair){table[1], 4}, 7, 4);
  return 0;
}
