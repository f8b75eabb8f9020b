// Checks each function of `bfloat.rs` against doubles, and prints the first faults.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef uint16_t Bits;
typedef Bits Operation(Bits, Bits, Bits);
Operation t_fadd, t_fsub, t_fmul, t_fdiv, t_fma, t_fmuladd, t_sqrt, t_floor, t_maxnum, t_copysign, t_fneg, t_less;
Bits from_float(float), from_double(double), from_i8(int8_t), from_i16(int16_t), from_i32(int32_t), from_u64(uint64_t);

static double value(Bits bits) {
  uint32_t word = (uint32_t)bits << 16;
  float single;
  memcpy(&single, &word, 4);
  return single;
}

static double nearest(long double exact) {
  if (exact == 0 || !isfinite(exact)) return exact;
  int exponent = ilogbl(exact) < -126 ? -126 : ilogbl(exact);
  return (float)ldexpl(rintl(ldexpl(exact, 7 - exponent)), exponent - 7);
}

// The sum, or a number beside it on the side of what rounding lost.
static long double sum(double x, double y) {
  double rounded = x + y;
  double lost = fabs(x) > fabs(y) ? y - (rounded - x) : x - (rounded - y);
  if (lost == 0 || !isfinite(rounded)) return rounded;
  return rounded + copysignl(ldexpl(rounded, -60), lost);
}

static int faults;

static void expect(const char *name, Bits found, long double exact) {
  double wanted = nearest(exact), got = value(found);
  int is_right = isnan(wanted) ? (found & 0x7fc0) == 0x7fc0 : memcmp(&wanted, &got, 8) == 0;
  if (!is_right && faults++ < 20) printf("%s gives %04x for %La\n", name, found, exact);
}

static uint64_t draw(void) {
  static uint64_t state = 1;
  state ^= state << 13, state ^= state >> 7, state ^= state << 17;
  return state;
}

static void check_arithmetic(Bits a, Bits b, Bits c) {
  double x = value(a), y = value(b), z = value(c);
  expect("fadd", t_fadd(a, b, 0), sum(x, y));
  expect("fsub", t_fsub(a, b, 0), sum(x, -y));
  expect("fmul", t_fmul(a, b, 0), x * y);
  expect("fdiv", t_fdiv(a, b, 0), x / y);
  expect("fma", t_fma(a, b, c), sum(x * y, z));
  expect("fmuladd", t_fmuladd(a, b, c), sum(nearest(x * y), z));
  expect("less", t_less(a, b, 0), x < y ? 2 : 3);
  if (isnan(x) || isnan(y)) return;
  expect("copysign", t_copysign(a, b, 0), copysign(x, y));
  if (x != y) expect("maxnum", t_maxnum(a, b, 0), x > y ? x : y);
}

// At and beside the midpoint above `a`.
static void check_conversions(Bits a) {
  for (int step = -1; step <= 1; step++) {
    uint32_t word = ((uint32_t)a << 16) + 0x8000 + step;
    float single;
    memcpy(&single, &word, 4);
    expect("from_float", from_float(single), single);
    double middle = single;
    for (int side = -1; side <= 1; side++) {
      double wide = middle * (1 + side * 0x1p-50);
      expect("from_double", from_double(wide), wide);
      if (fabs(middle) < 0x1p31) expect("from_i32", from_i32((int32_t)middle + side), (int32_t)middle + side);
      if (middle > 0 && middle < 0x1p64) expect("from_u64", from_u64((uint64_t)middle + side), (uint64_t)middle + side);
    }
  }
  expect("from_i8", from_i8(a), (int8_t)a);
  expect("from_i16", from_i16(a), (int16_t)a);
}

int main(void) {
  static const Bits edges[] = {0, 0x8000, 1, 0x8080, 0x3f80, 0x3fc0, 0x7f7f, 0xff7f, 0x7f80, 0xff80, 0x7f81, 0xffff};
  for (int a = 0; a < 0x10000; a++) {
    check_conversions(a);
    expect("sqrt", t_sqrt(a, 0, 0), sqrt(value(a)));
    if (!isnan(value(a))) {
      expect("floor", t_floor(a, 0, 0), floor(value(a)));
      expect("fneg", t_fneg(a, 0, 0), -value(a));
    }
    for (int edge = 0; edge < 12; edge++) {
      check_arithmetic(a, draw(), edges[edge]);
      check_arithmetic(a, edges[edge], draw());
    }
    // An addend that is near the product, in size.
    Bits b = draw();
    check_arithmetic(a, b, t_fmul(a, b, 0) + draw() % 0x1000 ^ (draw() & 0x8000));
  }
  expect("from_i32", from_i32(INT32_MIN), INT32_MIN);
  expect("from_i32", from_i32(INT32_MAX), INT32_MAX);
  expect("from_u64", from_u64(UINT64_MAX), UINT64_MAX);
}
