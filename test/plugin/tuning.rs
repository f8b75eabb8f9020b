//! LLVM's later passes take what the last steps for a GPU make.

use crate::{has_plugin_and, llc};

/// A flag goes round a loop that lanes leave one by one. The structurizer adds a PHI of it and an undefined value.
const FLAG_IN_A_LOOP: &str = "
define i1 @f(i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %latch]
  %odd = phi i1 [false, %entry], [%even, %latch]
  %found = icmp eq i32 %i, %n
  br i1 %found, label %exit, label %latch
latch:
  %even = xor i1 %odd, true
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 100
  br i1 %more, label %head, label %exit
exit:
  %result = phi i1 [%odd, %head], [true, %latch]
  ret i1 %result
}";

/// The first factor of the long product comes from a vector instruction.
const PRODUCT_OF_A_SUM: &str = "
define i64 @f(i32 %a, i32 %b, i32 %c) {
  %pair = add i32 %a, %b
  %sum = add i32 %pair, %c
  %wide = zext i32 %sum to i64
  %product = mul i64 %wide, 715827883
  ret i64 %product
}";

/// With true 16-bit registers, LLVM cannot extend a truncation to one bit, nor logic on such.
const TRUNCATED_FLAGS: &str = "
define i32 @f(i32 %a, i32 %b) {
  %first = trunc i32 %a to i1
  %second = trunc i32 %b to i1
  %either = or i1 %first, %second
  %other = xor i1 %either, true
  %result = sext i1 %other to i32
  ret i32 %result
}";

/// LLVM makes an `if` and two `else`s of these, and only the arm of the first `else` is short.
const TWO_ELSES: &str = "
define void @f(i32 %x, ptr addrspace(1) %p) {
entry:
  %is_small = icmp ult i32 %x, 7
  br i1 %is_small, label %small, label %first_flow
small:
  store volatile i32 1, ptr addrspace(1) %p
  br label %first_flow
first_flow:
  %is_large = phi i1 [true, %entry], [false, %small]
  br i1 %is_large, label %large, label %second_flow
large:
  %more = add i32 %x, 5
  br label %second_flow
second_flow:
  %was_small = phi i1 [true, %first_flow], [false, %large]
  %value = phi i32 [%x, %first_flow], [%more, %large]
  br i1 %was_small, label %again, label %exit
again:
  store volatile i32 2, ptr addrspace(1) %p
  br label %exit
exit:
  store volatile i32 %value, ptr addrspace(1) %p
  ret void
}";

#[test]
fn tuned_functions_are_selected() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    for cpu in [
        "gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201",
    ] {
        for ir in [FLAG_IN_A_LOOP, PRODUCT_OF_A_SUM, TRUNCATED_FLAGS, TWO_ELSES] {
            let flags = format!(
                "-mtriple=amdgcn-amd-amdhsa -mcpu={cpu} -global-isel-abort=1 -gmir-validate"
            );
            assert!(llc(&flags, ir).ok().contains("s_setpc_b64"));
        }
    }
}

/// LLVM's own pattern adds `+0`, which makes `+0` of `-1 * 0`.
#[test]
fn a_rounded_product_keeps_the_sign_of_its_zero() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = r#"
define half @f(float %x, float %y) "denormal-fp-math-f32"="preserve-sign" {
  %product = fmul float %x, %y
  %half = fptrunc float %product to half
  ret half %half
}"#;
    for cpu in [
        "gfx900", "gfx906", "gfx942", "gfx1030", "gfx1100", "gfx1201",
    ] {
        for level in ["-O0", "-O2"] {
            let code = llc(
                &format!("-mtriple=amdgcn-amd-amdhsa -mcpu={cpu} {level}"),
                ir,
            )
            .ok();
            let mix = code.lines().find(|line| line.contains("_mixlo_f16"));
            // At `-O0`, the zero is in a register.
            let negates_addend = |line: &str| line.ends_with("neg(0)") || line.contains(", -v");
            assert!(mix.is_some_and(negates_addend), "{cpu} {level}: {code}");
        }
    }
}

#[test]
fn a_short_arm_for_the_lanes_that_were_on_is_selected() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "
define amdgpu_cs_chain void @f(i32 %x) {
entry:
  %was_on = call i1 @llvm.amdgcn.init.whole.wave()
  br i1 %was_on, label %work, label %tail
work:
  %more = add i32 %x, 5
  br label %tail
tail:
  %value = phi i32 [%x, %entry], [%more, %work]
  store volatile i32 %value, ptr addrspace(1) null
  ret void
}";
    let flags = "-mtriple=amdgcn-- -mcpu=gfx1200 -verify-machineinstrs";
    assert!(llc(flags, ir).ok().contains("s_and_saveexec_b32"));
}
