; What a GPU function can hold must cross to gmir and back, both where an instruction stays and where it is rewritten.
; RUN: llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -global-isel -stop-before=legalizer %s -o - \
; RUN:   | gmir-llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 | FileCheck %s

@0 = internal addrspace(4) constant [2 x i32] [i32 1, i32 2]
@"a b" = external addrspace(1) global i32

; CHECK-LABEL: name: metadata
; CHECK: (volatile load (s16) from %ir.p + 2, {{.*}}!tbaa {{.*}}!alias.scope {{.*}}!noalias
define i32 @metadata(ptr %p) "target-cpu"="fiji" {
  %x = load volatile i32, ptr %p, align 2, !tbaa !0, !alias.scope !3, !noalias !3, !range !6
  ret i32 %x
}

; CHECK-LABEL: name: scope
; CHECK: G_AMDGPU_ATOMIC_CMPXCHG {{.*}} syncscope("agent") seq_cst acquire
define i64 @scope(ptr addrspace(1) %p, i64 %a, i64 %b) {
  %pair = cmpxchg ptr addrspace(1) %p, i64 %a, i64 %b syncscope("agent") seq_cst acquire
  %x = extractvalue { i64, i1 } %pair, 0
  ret i64 %x
}

; CHECK-LABEL: name: symbols
; CHECK-DAG: target-flags(amdgpu-rel32-lo) @0
; CHECK-DAG: target-flags(amdgpu-gotprel32-lo) @"a b"
define void @symbols(i32 %i) {
  %p = getelementptr i32, ptr addrspace(4) @0, i32 %i
  %x = load i32, ptr addrspace(4) %p
  store i32 %x, ptr addrspace(1) @"a b"
  ret void
}

; CHECK-LABEL: name: tokens
; CHECK: [[TOKEN:%[0-9]+]]:_(s0) = CONVERGENCECTRL_ENTRY
; CHECK: readfirstlane{{.*}}, implicit [[TOKEN]]
define i32 @tokens(i32 %x) convergent {
  %token = call token @llvm.experimental.convergence.entry()
  %y = call i32 @llvm.amdgcn.readfirstlane(i32 %x) [ "convergencectrl"(token %token) ]
  ret i32 %y
}

; CHECK-LABEL: name: assembly
; CHECK: INLINEASM {{.*}}(tied-def 3)
define i64 @assembly(i64 %a, i64 %b) {
  %sum = add i64 %a, %b
  %x = call i64 asm "; $0", "=v,0,~{vcc}"(i64 %sum)
  ret i64 %x
}

; CHECK-LABEL: name: inputs
; CHECK: COPY $vgpr1
define amdgpu_kernel void @inputs(ptr addrspace(1) %p, <3 x half> %h, i128 %w) !reqd_work_group_size !8 {
  %id = call i32 @llvm.amdgcn.workitem.id.y()
  %q = getelementptr i128, ptr addrspace(1) %p, i32 %id
  %scaled = fmul nnan <3 x half> %h, <half 1.5, half -2.0, half 0xH7C00>
  %mixed = shufflevector <3 x half> %scaled, <3 x half> %h, <4 x i32> <i32 4, i32 poison, i32 0, i32 2>
  store <4 x half> %mixed, ptr addrspace(1) %p
  %wide = xor i128 %w, -85070591730234615865843651857942052863
  store i128 %wide, ptr addrspace(1) %q, !nontemporal !9
  ret void
}

!0 = !{!1, !1, i64 0}
!1 = !{!"int", !2, i64 0}
!2 = !{!"root"}
!3 = !{!4}
!4 = distinct !{!4, !5}
!5 = distinct !{!5}
!6 = !{i32 0, i32 99}
!8 = !{i32 4, i32 8, i32 1}
!9 = !{i32 1}
