; Forms that LLVM's AArch64 selector or combiner gets wrong when it is handed them. Each result is held against its value.

@format = constant [5 x i8] c"%ld\0A\00"
@words = global [4 x i32] [i32 10, i32 20, i32 30, i32 40], align 16
@byte = global i8 0
@cell = global i64 0
@distance = global i64 -4294967296

declare i32 @printf(ptr, ...)
declare void @exit(i32)

define void @expect(i64 %found, i64 %wanted) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %found)
  %is_right = icmp eq i64 %found, %wanted
  br i1 %is_right, label %right, label %wrong
right:
  ret void
wrong:
  call void @exit(i32 1)
  unreachable
}

define i64 @never_or_large(double %x, i64 %n) noinline {
  %never = fcmp false double %x, 2.0
  %large = icmp ugt i64 %n, 50
  %either = or i1 %never, %large
  %result = select i1 %either, i64 0, i64 %n
  ret i64 %result
}

define i64 @branch_on_always(float %x) noinline {
  %always = fcmp true float %x, 0.0
  br i1 %always, label %taken, label %skipped
taken:
  store volatile i64 0, ptr @cell
  ret i64 1
skipped:
  ret i64 2
}

define i64 @constant_lanes(<2 x float> %x) noinline {
  %always = fcmp true <2 x float> %x, %x
  %never = fcmp false <2 x float> %x, %x
  %mixed = shufflevector <2 x i1> %always, <2 x i1> %never, <2 x i32> <i32 0, i32 3>
  %mask = sext <2 x i1> %mixed to <2 x i32>
  %result = bitcast <2 x i32> %mask to i64
  ret i64 %result
}

define i64 @count_of_equal_lanes(<16 x i8> %x, <16 x i8> %y) noinline {
  %equal = icmp eq <16 x i8> %x, %y
  %ones = zext <16 x i1> %equal to <16 x i32>
  %count = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %ones)
  %result = zext i32 %count to i64
  ret i64 %result
}

define i64 @offset_that_wraps(i32 %index) noinline {
  %offset = shl i32 %index, 2
  %wide = zext i32 %offset to i64
  %at = getelementptr i8, ptr @words, i64 %wide
  %word = load i32, ptr %at
  %result = zext i32 %word to i64
  ret i64 %result
}

define i64 @product_that_wraps(i32 %index) noinline {
  %offset = mul i32 %index, 12
  %wide = zext i32 %offset to i64
  %at = getelementptr i8, ptr @words, i64 %wide
  %word = load i32, ptr %at
  %result = zext i32 %word to i64
  ret i64 %result
}

define i64 @long_stride(ptr %base, i64 %index) noinline {
  %offset = mul i64 %index, u0x100000004
  %at = getelementptr i8, ptr %base, i64 %offset
  %word = load i32, ptr %at
  %result = zext i32 %word to i64
  ret i64 %result
}

define i64 @two_choices_by_negation(i64 %x, i64 %y, i64 %a, i64 %b) noinline {
  %negated = sub nsw i64 0, %x
  %is_less = icmp slt i64 %negated, %y
  %first = select i1 %is_less, i64 %a, i64 %b
  %second = select i1 %is_less, i64 %y, i64 %a
  %result = mul i64 %first, %second
  ret i64 %result
}

define i64 @masked_by_ones(ptr %pointer) noinline {
  %masked = call ptr @llvm.ptrmask.p0.i64(ptr %pointer, i64 -1)
  %result = ptrtoint ptr %masked to i64
  ret i64 %result
}

define i64 @published(half %x, <8 x i8> %bytes) noinline {
  store volatile i64 0, ptr @cell
  store atomic half %x, ptr @cell release, align 8
  %byte = extractelement <8 x i8> %bytes, i32 5
  store atomic i8 %byte, ptr getelementptr (i8, ptr @cell, i64 2) seq_cst, align 2
  %result = load volatile i64, ptr @cell
  ret i64 %result
}

define i64 @published_low_word(double %x) noinline {
  store volatile i64 0, ptr @cell
  %twice = fadd double %x, %x
  %bits = bitcast double %twice to i64
  %low = trunc i64 %bits to i32
  store atomic i32 %low, ptr @cell release, align 8
  %result = load volatile i64, ptr @cell
  ret i64 %result
}

define i64 @three_quotients(double %x) noinline {
  %reciprocal = fdiv arcp double 1.0, %x
  %second = fdiv arcp double 12.0, %x
  %third = fdiv arcp double 3.0, %x
  %partial = fadd double %reciprocal, %second
  %sum = fadd double %partial, %third
  %result = fptosi double %sum to i64
  ret i64 %result
}

define i64 @checked_sum_of_bytes(i8 zeroext %x, i8 zeroext %y) noinline {
  %pair = call { i8, i1 } @llvm.uadd.with.overflow.i8(i8 %x, i8 %y)
  %overflows = extractvalue { i8, i1 } %pair, 1
  br i1 %overflows, label %trap, label %fits
trap:
  call void @llvm.trap()
  unreachable
fits:
  %sum = extractvalue { i8, i1 } %pair, 0
  %result = zext i8 %sum to i64
  ret i64 %result
}

define i64 @first_byte_of_frozen(i16 %x) noinline {
  %frozen = freeze i16 %x
  %bytes = bitcast i16 %frozen to <2 x i8>
  %first = extractelement <2 x i8> %bytes, i32 0
  store i8 %first, ptr @byte
  %stored = load volatile i8, ptr @byte
  %result = zext i8 %stored to i64
  ret i64 %result
}

define i32 @main() {
  %a = call i64 @never_or_large(double 2.0, i64 7)
  call void @expect(i64 %a, i64 7)
  %b = call i64 @branch_on_always(float 0x7FF8000000000000)
  call void @expect(i64 %b, i64 1)
  %c = call i64 @constant_lanes(<2 x float> <float 0x7FF8000000000000, float 1.0>)
  call void @expect(i64 %c, i64 u0xffffffff)
  %d = call i64 @count_of_equal_lanes(<16 x i8> splat (i8 1), <16 x i8> <i8 1, i8 1, i8 1, i8 0, i8 1, i8 1, i8 1, i8 1,
                                                                        i8 1, i8 0, i8 1, i8 1, i8 1, i8 1, i8 0, i8 1>)
  call void @expect(i64 %d, i64 13)
  %e = call i64 @offset_that_wraps(i32 u0x40000002)
  call void @expect(i64 %e, i64 30)
  %f = call i64 @product_that_wraps(i32 u0x40000001)
  call void @expect(i64 %f, i64 40)
  %four_gibibytes_back = load volatile i64, ptr @distance
  %base = getelementptr i8, ptr @words, i64 %four_gibibytes_back
  %g = call i64 @long_stride(ptr %base, i64 1)
  call void @expect(i64 %g, i64 20)
  %h = call i64 @two_choices_by_negation(i64 3, i64 5, i64 7, i64 11)
  call void @expect(i64 %h, i64 35)
  %i = call i64 @masked_by_ones(ptr inttoptr (i64 4660 to ptr))
  call void @expect(i64 %i, i64 4660)
  %j = call i64 @published(half 0xH1234, <8 x i8> <i8 0, i8 0, i8 0, i8 0, i8 0, i8 86, i8 0, i8 0>)
  call void @expect(i64 %j, i64 u0x561234)
  %k = call i64 @published_low_word(double 0x3FF0000012345678)
  call void @expect(i64 %k, i64 u0x12345678)
  %l = call i64 @three_quotients(double 4.0)
  call void @expect(i64 %l, i64 4)
  %m = call i64 @checked_sum_of_bytes(i8 zeroext 100, i8 zeroext 120)
  call void @expect(i64 %m, i64 220)
  %n = call i64 @first_byte_of_frozen(i16 u0x1234)
  call void @expect(i64 %n, i64 u0x34)
  ret i32 0
}
