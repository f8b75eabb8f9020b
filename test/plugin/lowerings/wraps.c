#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

bool twin_is_positive(int x, int y, int *unread);
bool low_word_is_positive(long x, long y, int *unread);
bool later_sum_is_positive(int x, int y, int *unread, bool asks);

int main(void) {
  int unread;
  if (!twin_is_positive(INT_MIN, 1, &unread))
    puts("twin_is_positive");
  if (!low_word_is_positive(INT_MIN, 1, &unread))
    puts("low_word_is_positive");
  if (!later_sum_is_positive(INT_MIN, -1, &unread, true))
    puts("later_sum_is_positive");
}
