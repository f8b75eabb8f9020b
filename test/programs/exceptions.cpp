// Exceptions, with values of illegal types that are alive in the landing pads; virtual calls; guarded statics.

#include "check.h"

struct Failure {
  virtual ~Failure() = default;
  virtual uint64_t code() const { return 1; }
};

struct Overflow : Failure {
  explicit Overflow(__int128 value) : value(value) {}
  uint64_t code() const override { return value >> 60; }
  __int128 value;
};

// Notes its value when it goes out of scope, by either way.
template <typename T> struct Noted {
  ~Noted() { note_bytes(&value, sizeof value); }
  T value;
};

PART int64_t may_throw(__int128 value) {
  switch (draw() % 4) {
  case 0: throw Failure();
  case 1: throw Overflow(value);
  case 2: throw static_cast<short>(value);
  default: return value % 1000;
  }
}

PART void values_across_calls() {
  __int128 wide = static_cast<__int128>(static_cast<int64_t>(draw())) * static_cast<int32_t>(draw());
  uint8_t small = draw();
  bool flag = draw() % 2;
  long double number = small;
  try {
    small += may_throw(wide);
    wide /= 3;
    flag = !flag;
    number /= 3;
    small ^= may_throw(wide);
  } catch (const Failure &failure) {
    note(failure.code());
  } catch (short value) {
    note(value);
  }
  note(wide >> 40);
  note(small);
  note(flag);
  note(number * 64);
}

PART void unwind_twice() {
  Noted<uint16_t> outer{static_cast<uint16_t>(draw())};
  try {
    Noted<__int128> inner{draw()};
    inner.value <<= 50;
    outer.value += may_throw(inner.value);
  } catch (const Overflow &) {
    outer.value = ~outer.value;
    throw;
  }
}

PART void cleanups() {
  try {
    unwind_twice();
  } catch (...) {
    note(2);
  }
}

PART void statics() {
  static uint64_t once = draw();
  thread_local Overflow own(draw());
  uint64_t (Failure::*volatile member)() const = &Failure::code;
  note(once++ + (own.*member)());
}

int main() {
  RUN(values_across_calls);
  RUN(cleanups);
  RUN(statics);
}
