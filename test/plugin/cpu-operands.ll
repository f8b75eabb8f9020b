; What a CPU function can hold must cross to gmir and back, both where an instruction stays and where it is rewritten.
; RUN: llc-22 -mtriple=x86_64-linux-gnu -mcpu=x86-64-v2 -global-isel -stop-before=legalizer %s -o - \
; RUN:   | gmir-llc -mtriple=x86_64-linux-gnu -mcpu=x86-64-v2 | FileCheck %s

declare void @use(ptr, i64)

; CHECK-LABEL: name: frame
; CHECK: hasCalls: true
; CHECK: &fmod, csr_64
define double @frame(double %a, double %b, i64, i64, i64, i64, i64, i64, i64 %last, i64 %next) {
entry:
  %buffer = alloca [4 x i32], align 16
  %wide = mul i64 %last, %next
  call void @use(ptr %buffer, i64 %wide)
  %r = frem double %a, %b
  ret double %r
}

; CHECK-LABEL: name: new_constant
; CHECK: %const.0
define <16 x i8> @new_constant(<16 x i8> %v) {
  %r = shufflevector <16 x i8> %v, <16 x i8> poison, <16 x i32> <i32 3, i32 9, i32 0, i32 15, i32 7, i32 7, i32 1, i32 12, i32 4, i32 2, i32 14, i32 8, i32 5, i32 11, i32 6, i32 10>
  ret <16 x i8> %r
}
