// Atomic operations, alone and under contention, and thread-local variables of each model.

#include "check.h"
#include <pthread.h>

#define UPDATES(name, type)                                                                                            \
  PART void updates_##name(void) {                                                                                     \
    static type cells[4];                                                                                              \
    type *cell = &cells[draw() % 4];                                                                                   \
    note(__atomic_fetch_add(cell, draw(), __ATOMIC_RELAXED));                                                          \
    note(__atomic_fetch_sub(cell, draw(), __ATOMIC_ACQUIRE));                                                          \
    note(__atomic_fetch_and(cell, draw(), __ATOMIC_RELEASE));                                                          \
    note(__atomic_fetch_or(cell, draw(), __ATOMIC_ACQ_REL));                                                           \
    note(__atomic_fetch_xor(cell, draw(), __ATOMIC_SEQ_CST));                                                          \
    note(__atomic_fetch_nand(cell, draw(), __ATOMIC_SEQ_CST));                                                         \
    note(__atomic_fetch_max(cell, (type)draw(), __ATOMIC_RELAXED));                                                    \
    note(__atomic_exchange_n(cell, draw(), __ATOMIC_ACQUIRE));                                                         \
    type expected = __atomic_load_n(cell, __ATOMIC_ACQUIRE) ^ draw() % 2;                                              \
    note(__atomic_compare_exchange_n(cell, &expected, draw(), 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));                 \
    note(expected);                                                                                                    \
    __atomic_store_n(&cells[0], *cell + 1, __ATOMIC_RELEASE);                                                          \
    note_bytes(cells, sizeof cells);                                                                                   \
  }

UPDATES(i8, int8_t)
UPDATES(u16, uint16_t)
UPDATES(i32, int32_t)
UPDATES(u64, uint64_t)

// Of the three machines, only this one always has an instruction for it.
#ifdef __aarch64__
PART void updates_i128(void) {
  static unsigned __int128 cell;
  unsigned __int128 expected = __atomic_load_n(&cell, __ATOMIC_ACQUIRE) ^ draw() % 2;
  unsigned __int128 desired;
  fill(&desired, sizeof desired);
  note(__atomic_compare_exchange_n(&cell, &expected, desired, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
  note_bytes(&expected, sizeof expected);
  __atomic_store_n(&cell, cell + desired, __ATOMIC_RELEASE);
}
#endif

#define THREADS 3
#define STEPS 5000

_Thread_local long in_executable = 5;
_Thread_local long at_start __attribute__((tls_model("initial-exec")));
static uint8_t neighbours[THREADS];
static long total;
static float float_total;

static void *work(void *number) {
  long index = (long)number;
  for (int step = 0; step < STEPS; step++) {
    in_executable += index;
    at_start++;
    __atomic_fetch_add(&neighbours[index], 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&total, index, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(&float_total, 1.0f, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
  }
  return (void *)(in_executable + at_start);
}

PART void contend(void) {
  pthread_t threads[THREADS];
  for (long index = 0; index < THREADS; index++)
    pthread_create(&threads[index], 0, work, (void *)index);
  for (int index = 0; index < THREADS; index++) {
    void *own;
    pthread_join(threads[index], &own);
    printf("thread %d: %ld %d\n", index, (long)own, neighbours[index]);
  }
  printf("shared: %ld %.0f; own: %ld\n", total, float_total, in_executable);
}

int main(void) {
  RUN(updates_i8);
  RUN(updates_u16);
  RUN(updates_i32);
  RUN(updates_u64);
#ifdef __aarch64__
  RUN(updates_i128);
#endif
  contend();
}
