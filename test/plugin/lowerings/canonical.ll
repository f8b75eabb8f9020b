; `canonical.c` calls each function. Its name says what it is to do with denormals.

define void @keep_half(ptr %p) "denormal-fp-math"="ieee,ieee" {
  %x = load half, ptr %p, align 2
  %r = call half @llvm.canonicalize(half %x)
  store half %r, ptr %p, align 2
  ret void
}

define void @keep_single(ptr %p) "denormal-fp-math"="ieee,ieee" {
  %x = load float, ptr %p, align 2
  %r = call float @llvm.canonicalize(float %x)
  store float %r, ptr %p, align 2
  ret void
}

define void @keep_double(ptr %p) "denormal-fp-math"="ieee,ieee" {
  %x = load double, ptr %p, align 2
  %r = call double @llvm.canonicalize(double %x)
  store double %r, ptr %p, align 2
  ret void
}

define void @keep_singles(ptr %p) "denormal-fp-math"="ieee,ieee" {
  %x = load <4 x float>, ptr %p, align 2
  %r = call <4 x float> @llvm.canonicalize(<4 x float> %x)
  store <4 x float> %r, ptr %p, align 2
  ret void
}

define void @sign_half(ptr %p) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %x = load half, ptr %p, align 2
  %r = call half @llvm.canonicalize(half %x)
  store half %r, ptr %p, align 2
  ret void
}

define void @sign_single(ptr %p) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %x = load float, ptr %p, align 2
  %r = call float @llvm.canonicalize(float %x)
  store float %r, ptr %p, align 2
  ret void
}

define void @sign_double(ptr %p) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %x = load double, ptr %p, align 2
  %r = call double @llvm.canonicalize(double %x)
  store double %r, ptr %p, align 2
  ret void
}

define void @sign_singles(ptr %p) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %x = load <4 x float>, ptr %p, align 2
  %r = call <4 x float> @llvm.canonicalize(<4 x float> %x)
  store <4 x float> %r, ptr %p, align 2
  ret void
}

define void @zero_single(ptr %p) "denormal-fp-math"="positive-zero,positive-zero" {
  %x = load float, ptr %p, align 2
  %r = call float @llvm.canonicalize(float %x)
  store float %r, ptr %p, align 2
  ret void
}

define void @zero_double(ptr %p) "denormal-fp-math"="positive-zero,positive-zero" {
  %x = load double, ptr %p, align 2
  %r = call double @llvm.canonicalize(double %x)
  store double %r, ptr %p, align 2
  ret void
}

define void @dynamic_single(ptr %p) "denormal-fp-math"="dynamic,dynamic" {
  %x = load float, ptr %p, align 2
  %r = call float @llvm.canonicalize(float %x)
  store float %r, ptr %p, align 2
  ret void
}

define void @dynamic_double(ptr %p) "denormal-fp-math"="dynamic,dynamic" {
  %x = load double, ptr %p, align 2
  %r = call double @llvm.canonicalize(double %x)
  store double %r, ptr %p, align 2
  ret void
}
