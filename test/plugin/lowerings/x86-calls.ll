; Calls that LLVM's GlobalISel does not lower for x86, and what the last passes choose. `x86-calls.c` checks them.

declare {i64, ptr} @pair(i32)
declare i32 @snprintf(ptr, i64, ptr, ...)
declare void @note(ptr)
declare double @sqrt(double)

@format = constant [3 x i8] c"%g\00"
@table = dso_local global [8 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8]

define internal fastcc i64 @seventh(i64, i64, i64, i64, i64, double %x, i64, i64 %last) noinline {
  %whole = fptosi double %x to i64
  %r = sub i64 %last, %whole
  ret i64 %r
}

; It has an argument on the stack, and so is no jump.
define i64 @call_fast(i64 %x) {
  %r = tail call fastcc i64 @seventh(i64 1, i64 2, i64 3, i64 4, i64 5, double 2.0, i64 6, i64 %x)
  ret i64 %r
}

define ptr @add_pair(i32 %x) {
  %both = call {i64, ptr} @pair(i32 %x)
  %offset = extractvalue {i64, ptr} %both, 0
  %base = extractvalue {i64, ptr} %both, 1
  %r = getelementptr i8, ptr %base, i64 %offset
  ret ptr %r
}

; Without a jump, the stack overflows.
define i64 @count_down(i64 %n, i64 %sum, ptr %next) {
  %is_done = icmp eq i64 %n, 0
  br i1 %is_done, label %done, label %again
done:
  ret i64 %sum
again:
  %less = sub i64 %n, 1
  %more = add i64 %sum, 3
  %r = tail call i64 %next(i64 %less, i64 %more, ptr %next)
  ret i64 %r
}

define i32 @print(ptr %to, double %x) {
  %r = tail call i32 (ptr, i64, ptr, ...) @snprintf(ptr %to, i64 16, ptr @format, double %x)
  ret i32 %r
}

; The callee reads the caller's frame.
define void @pass_local(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  call void @note(ptr %slot)
  ret void
}

define double @root(double %x) {
  %r = call double @sqrt(double %x) memory(none)
  ret double %r
}

; The square root becomes an instruction, and the call before it is no jump.
define double @root_of_root(double %x) {
  %inner = call double @root(double %x)
  %r = tail call double @sqrt(double %inner) memory(none)
  ret double %r
}

define i32 @bump(i64 %i, i32 %by) {
  %next = add i64 %i, 1
  %p = getelementptr i32, ptr @table, i64 %next
  %old = load i32, ptr %p
  %new = add i32 %old, %by
  store i32 %new, ptr %p
  %quotient = sdiv i32 %by, -7
  %r = load i32, ptr getelementptr (i32, ptr @table, i64 3)
  %rest = srem i32 %r, %quotient
  %whole = sdiv i32 %r, %quotient
  %both = mul i32 %rest, %whole
  ret i32 %both
}

define void @add_wide(ptr %x, ptr %y) {
  %a = load i256, ptr %x, align 8
  %b = load i256, ptr %y, align 8
  %sum = add i256 %a, %b
  store i256 %sum, ptr %x, align 8
  ret void
}

define i32 @add_or_nine(i32 %x, i32 %y) {
  %both = call {i32, i1} @llvm.sadd.with.overflow(i32 %x, i32 %y)
  %overflows = extractvalue {i32, i1} %both, 1
  %sum = extractvalue {i32, i1} %both, 0
  %r = select i1 %overflows, i32 9, i32 %sum
  ret i32 %r
}

define void @fill(ptr %p, i8 %byte) {
  call void @llvm.memset.inline(ptr %p, i8 %byte, i64 37, i1 false)
  ret void
}
