// NEON's intrinsics that the rules rewrite, and AArch64's float environment.

#include "check.h"
#include <arm_acle.h>
#include <arm_neon.h>

#define NOTE(value)                                                                                                    \
  do {                                                                                                                 \
    __auto_type result = (value);                                                                                      \
    note_bytes(&result, sizeof result);                                                                                \
  } while (0)

#define DRAW(type, name)                                                                                               \
  type name;                                                                                                           \
  fill(&name, sizeof name)

// What signed and unsigned lanes both have.
#define LANES(kind, suffix, wide_suffix, half, full, wide)                                                             \
  PART void lanes_##suffix(void) {                                                                                     \
    DRAW(kind##half##_t, x);                                                                                           \
    DRAW(kind##half##_t, y);                                                                                           \
    DRAW(kind##full##_t, both);                                                                                        \
    DRAW(kind##wide##_t, sums);                                                                                        \
    NOTE(vmax_##suffix(x, y));                                                                                         \
    NOTE(vmin_##suffix(x, y));                                                                                         \
    NOTE(vabd_##suffix(x, y));                                                                                         \
    NOTE(vhadd_##suffix(x, y));                                                                                        \
    NOTE(vrhadd_##suffix(x, y));                                                                                       \
    NOTE(vqadd_##suffix(x, y));                                                                                        \
    NOTE(vqsub_##suffix(x, y));                                                                                        \
    NOTE(vmull_##suffix(x, y));                                                                                        \
    NOTE(vsli_n_##suffix(x, y, 3));                                                                                    \
    NOTE(vsri_n_##suffix(x, y, 3));                                                                                    \
    NOTE(vpaddlq_##suffix(both));                                                                                      \
    NOTE(vaddvq_##suffix(both));                                                                                       \
    NOTE(vmaxvq_##suffix(both));                                                                                       \
    NOTE(vminvq_##suffix(both));                                                                                       \
    NOTE(vaddlvq_##suffix(both));                                                                                      \
    NOTE(vqmovn_##wide_suffix(sums));                                                                                  \
    NOTE(vqshrn_n_##wide_suffix(sums, 5));                                                                             \
    NOTE(vqrshrn_n_##wide_suffix(sums, 5));                                                                            \
  }

LANES(int, s8, s16, 8x8, 8x16, 16x8)
LANES(uint, u8, u16, 8x8, 8x16, 16x8)
LANES(int, s16, s32, 16x4, 16x8, 32x4)
LANES(uint, u32, u64, 32x2, 32x4, 64x2)

PART void signed_only(void) {
  DRAW(int16x8_t, x);
  NOTE(vabsq_s16(x));
  NOTE(vqmovun_s16(x));
  NOTE(vqshrun_n_s16(x, 2));
  NOTE(vqrshrun_n_s16(x, 2));
  NOTE(vqshluq_n_s16(x, 2));
}

PART void polynomials(void) {
  DRAW(poly8x8_t, x);
  DRAW(poly8x8_t, y);
  NOTE(vmull_p8(x, y));
}

PART void floats(void) {
  DRAW(float32x4_t, x);
  DRAW(float32x4_t, y);
  NOTE(vmaxq_f32(x, y));
  NOTE(vminq_f32(x, y));
  NOTE(vmaxnmq_f32(x, y));
  NOTE(vminnmq_f32(x, y));
  __pldx(1, 1, 1, &x);
}

PART void rounding(void) {
  volatile float third = 1;
  __builtin_set_flt_rounds(draw() % 4);
  third /= 3;
  note(__builtin_flt_rounds());
  note(third * 0x1p30f);
  __builtin_set_flt_rounds(1);
}

int main(void) {
  RUN(lanes_s8);
  RUN(lanes_u8);
  RUN(lanes_s16);
  RUN(lanes_u32);
  RUN(signed_only);
  RUN(polynomials);
  RUN(floats);
  RUN(rounding);
}
