// Branches through tables, calls of every kind, and a stack that grows.

#include "check.h"
#include <setjmp.h>
#include <stdarg.h>

PART void jump_table(void) {
  uint32_t x = draw();
  switch ((int8_t)draw() % 8) {
  case -2: note(x / 5); break;
  case -1: note(~x); break;
  case 0: note(x << 9); break;
  case 1: note(x * x); break;
  case 3: note(x % 11); break;
  case 4: note(x >> 30); break;
  case 5: note(draw()); break;
  }
}

// The low word alone would often pass for a case.
PART void wide_switch(void) {
  uint32_t x = draw();
  unsigned __int128 high = draw() % 2;
  switch (high << 64 | draw() % 8) {
  case 0: note(x / 5); break;
  case 1: note(~x); break;
  case 2: note(x << 9); break;
  case 3: note(x * x); break;
  case 5: note(x % 11); break;
  case 6: note(x >> 30); break;
  case 7: note(draw()); break;
  }
}

PART void threaded_code(void) {
  static const void *const labels[] = {&&halve, &&triple, &&stop};
  uint64_t value = draw();
  goto *labels[draw() % 3];
halve:
  value /= 2;
  goto *labels[draw() % 3];
triple:
  value = 3 * value + 1;
  goto *labels[draw() % 3];
stop:
  note(value);
}

// Reads its arguments twice, through a copy of the list.
PART void note_pairs(int count, ...) {
  va_list lists[2];
  va_start(lists[0], count);
  va_copy(lists[1], lists[0]);
  for (int turn = 0; turn < 2; turn++) {
    for (int pair = 0; pair < count; pair++) {
      note(va_arg(lists[turn], long));
      note(va_arg(lists[turn], double));
    }
    va_end(lists[turn]);
  }
}

// More of each kind than any of the machines passes in registers.
PART void variadic(void) {
  long x = draw() % 1000;
  note_pairs(9, x, 1.0, x + 1, 2.0, x + 2, 3.0, x + 3, 4.0, x + 4, 5.0, x + 5, 6.0, x + 6, 7.0, x + 7, 8.0, -x, 9.0);
}

PART void growing_stack(void) {
  unsigned size = draw() % 40 + 1;
  char *outer = __builtin_alloca_with_align(size, 8 * 64);
  fill(outer, size);
  note((uintptr_t)outer % 64);
  for (unsigned length = 1; length < 4; length++) {
    short inner[length * size];
    fill(inner, sizeof inner);
    note_bytes(inner, sizeof inner);
  }
  note_bytes(outer, size);
}

struct Record {
  char bytes[75];
};

PART struct Record shifted(struct Record record, unsigned by) {
  __builtin_memmove(record.bytes + by, record.bytes, sizeof record - by);
  __builtin_memset(record.bytes, by, by);
  return record;
}

PART void blocks_of_memory(void) {
  struct Record record;
  fill(&record, sizeof record);
  __builtin_prefetch(&record, 1, 2);
  record = shifted(record, draw() % 20);
  __builtin_memset(record.bytes + 3, draw(), 13);
  note_bytes(&record, sizeof record);
}

static jmp_buf resume;

PART void leave_if_odd(uint64_t value) {
  if (value % 2)
    longjmp(resume, 1);
}

PART void long_jump(void) {
  volatile uint64_t value = draw();
  if (!setjmp(resume)) {
    leave_if_odd(value);
    value = 0;
  }
  note(value);
}

// Nothing defines it, so its address is null.
extern int absent __attribute__((weak));

PART void addresses(void) {
  note(&absent == 0);
  note(__builtin_return_address(0) != 0);
  note(__builtin_frame_address(0) != 0);
}

int main(void) {
  RUN(jump_table);
  RUN(wide_switch);
  RUN(threaded_code);
  RUN(variadic);
  RUN(growing_stack);
  RUN(blocks_of_memory);
  RUN(long_jump);
  RUN(addresses);
}
