; What clang does not write for C on x86-64. `system-main.c` calls each function.

define i64 @next_long(ptr %list) !va_arg.integers !64 {
  %value = va_arg ptr %list, i64
  ret i64 %value
}

define double @next_double(ptr %list) !va_arg.floats !64 {
  %value = va_arg ptr %list, double
  ret double %value
}

define x86_fp80 @next_extended(ptr %list) !va_arg.floats !80 {
  %value = va_arg ptr %list, x86_fp80
  ret x86_fp80 %value
}

define void @copy_list(ptr %to, ptr %from) {
  call void @llvm.va_copy(ptr %to, ptr %from)
  ret void
}

define i32 @set_mode(i32 %mode) strictfp {
  call void @llvm.set.rounding(i32 %mode) strictfp
  %read = call i32 @llvm.get.rounding() strictfp
  ret i32 %read
}

; The result is the mode that was saved.
define i32 @restore_environment() strictfp {
  %environment = call i256 @llvm.get.fpenv.i256() strictfp
  call void @llvm.reset.fpenv() strictfp
  call void @llvm.set.fpenv.i256(i256 %environment) strictfp
  %mode = call i32 @llvm.get.rounding() strictfp
  ret i32 %mode
}

; The two quotients differ by one unit in the last place.
define double @quotient_gap(double %x, double %y) strictfp {
  call i32 @set_mode(i32 3) strictfp
  %low = call double @llvm.experimental.constrained.fdiv.f64(double %x, double %y, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  call i32 @set_mode(i32 2) strictfp
  %high = call double @llvm.experimental.constrained.fdiv.f64(double %x, double %y, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  %gap = call double @llvm.experimental.constrained.fsub.f64(double %high, double %low, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  ret double %gap
}

define void @unused_root(float %x) strictfp {
  call float @llvm.experimental.constrained.sqrt.f32(float %x, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  ret void
}

define void @unused_extended_quotient(x86_fp80 %x, x86_fp80 %y) strictfp {
  call x86_fp80 @llvm.experimental.constrained.fdiv.f80(x86_fp80 %x, x86_fp80 %y, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  ret void
}

; A fourth lane of padding would divide zero by zero.
define void @three_quotients(ptr %cell) strictfp {
  %x = load <3 x float>, ptr %cell, align 4
  %ones = call <3 x float> @llvm.experimental.constrained.fdiv.v3f32(<3 x float> %x, <3 x float> %x, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  store <3 x float> %ones, ptr %cell, align 4
  ret void
}

; The sizes of variable arguments, which only the plugin finds by itself.
!64 = !{i32 64}
!80 = !{i32 80}
