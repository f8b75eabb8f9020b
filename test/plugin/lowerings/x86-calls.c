#include <limits.h>
#include <stdio.h>
#include <string.h>

#define CHECK(condition) ((condition) || printf("line %d\n", __LINE__))

struct Pair {
  long offset;
  const char *base;
};

long call_fast(long), count_down(long, long, void *);
const char *add_pair(int);
int print(char *, double), bump(long, int), add_or_nine(int, int);
void pass_local(int), add_wide(unsigned long *, unsigned long *), fill(char *, char);
double root(double);
double root_of_root(double);

static int noted;

struct Pair pair(int x) { return (struct Pair){x + 1, "abcdef"}; }

void note(int *place) { noted = *place; }

int main(void) {
  char text[40] = {0};
  unsigned long x[4] = {-1, -1, 5, 0}, y[4] = {1, 0, -6, 7};
  CHECK(call_fast(50) == 48);
  CHECK(*add_pair(2) == 'd');
  CHECK(count_down(10000000, 1, count_down) == 30000001);
  CHECK(print(text, 2.5) == 3 && !strcmp(text, "2.5"));
  pass_local(77);
  CHECK(noted == 77);
  CHECK(root(6.25) == 2.5);
  CHECK(root_of_root(81) == 3);
  CHECK(bump(2, 35) == 4 * -7);
  add_wide(x, y);
  CHECK(x[0] == 0 && x[1] == 0 && x[2] == 0 && x[3] == 8);
  CHECK(add_or_nine(INT_MAX, 1) == 9 && add_or_nine(-1, 3) == 2);
  fill(text, 'z');
  CHECK(strspn(text, "z") == 37 && !text[37]);
}
