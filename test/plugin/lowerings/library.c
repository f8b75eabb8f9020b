// Part of a C library for x86. None of these may call itself. `library-user.c` calls them.

typedef float singles __attribute__((vector_size(32)));

#define BY_BUILTIN(name)                                                                                               \
  double name(double x) { return __builtin_##name(x); }                                                                \
  float name##f(float x) { return __builtin_##name##f(x); }

BY_BUILTIN(floor)
BY_BUILTIN(ceil)
BY_BUILTIN(trunc)
BY_BUILTIN(round)
BY_BUILTIN(roundeven)
BY_BUILTIN(rint)
BY_BUILTIN(nearbyint)

long lrint(double x) { return __builtin_lrint(x); }
long lrintf(float x) { return __builtin_lrintf(x); }
long lrintl(long double x) { return __builtin_lrintl(x); }
unsigned long __fixunsxfdi(long double x) { return x; }

void ceil_all(singles *x) { *x = __builtin_elementwise_ceil(*x); }

#ifdef __FMA__
double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
float __extendhfsf2(_Float16 x) { return x; }
_Float16 __truncsfhf2(float x) { return x; }
#endif
