; What LLVM 22 cannot compile in the forms that its own legalizer leaves, or in the obvious ones.

define amdgpu_kernel void @uniform_truth(ptr addrspace(1) %out, float %limit, i32 %mode) {
entry:
  %is_large = fcmp ogt float %limit, 8.0
  %is_plain = icmp eq i32 %mode, 0
  br i1 %is_plain, label %join, label %other
other:
  %is_small = fcmp olt float %limit, 0.5
  store volatile i32 0, ptr addrspace(1) %out
  br label %join
join:
  %truth = phi i1 [ %is_large, %entry ], [ %is_small, %other ]
  %value = select i1 %truth, i32 3, i32 7
  store i32 %value, ptr addrspace(1) %out
  ret void
}

define void @inline_fill(ptr addrspace(1) %out, i8 %byte) {
  call void @llvm.memset.inline.p1.i64(ptr addrspace(1) %out, i8 %byte, i64 7, i1 false)
  ret void
}

define void @restore_stack(ptr addrspace(5) %mark) {
  call void @llvm.stackrestore.p5(ptr addrspace(5) %mark)
  ret void
}

define i32 @float_environment(i64 %environment, i32 %mode, i32 %rounding) {
  call void @llvm.set.fpenv.i64(i64 %environment)
  call void @llvm.set.fpmode.i32(i32 %mode)
  call void @llvm.set.rounding(i32 %rounding)
  %now = call i32 @llvm.get.rounding()
  ret i32 %now
}

define float @median_with_zero_and_one(float %x) {
  %median = call float @llvm.amdgcn.fmed3.f32(float %x, float 0.0, float 1.0)
  ret float %median
}

define half @divide_halves(half %x, half %y) {
  %quotient = fdiv half %x, %y
  ret half %quotient
}

define i32 @trap_between(i32 %x) {
  call void @llvm.trap()
  ret i32 %x
}

define void @copy_texel(ptr addrspace(4) %from, ptr addrspace(4) %to, i32 %x) {
  %source = load <8 x i32>, ptr addrspace(4) %from
  %texel = call float @llvm.amdgcn.image.load.1d(i32 1, i32 %x, <8 x i32> %source, i32 0, i32 0)
  %target = load <8 x i32>, ptr addrspace(4) %to
  call void @llvm.amdgcn.image.store.1d(float %texel, i32 1, i32 %x, <8 x i32> %target, i32 0, i32 0)
  ret void
}

define i32 @choose_truth(i1 %which, i1 %first, i1 %second) {
  %chosen = select i1 %which, i1 %first, i1 %second
  %word = zext i1 %chosen to i32
  ret i32 %word
}
