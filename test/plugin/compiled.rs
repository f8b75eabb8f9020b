//! The rules that the plugin's build has compiled do what their files do.

use crate::{has_plugin_and, llc};

/// It needs tables, rewrites, banks and a library call.
const MIXED_WORK: &str = "
define i64 @f(ptr %p, i64 %n, i24 %odd, double %x) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %sum = phi i64 [0, %entry], [%total, %loop]
  %at = getelementptr i16, ptr %p, i64 %i
  %half = load i16, ptr %at, align 1
  %wide = sext i16 %half to i64
  %seventh = udiv i64 %wide, 7
  %total = add i64 %sum, %seventh
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  %ones = call i24 @llvm.ctpop.i24(i24 %odd)
  %count = zext i24 %ones to i64
  %floor = call double @llvm.floor.f64(double %x)
  %whole = fptosi double %floor to i64
  %both = mul i64 %count, %whole
  %result = xor i64 %total, %both
  ret i64 %result
}";

#[test]
fn built_in_rules_give_the_code_of_their_files() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    for target in [
        "amdgcn-amd-amdhsa -mcpu=gfx1100",
        "aarch64-linux-gnu",
        "riscv64-linux-gnu -mattr=+m,+d",
        "x86_64-linux-gnu",
    ] {
        for level in ["-O0", "-O2"] {
            let flags = format!("-mtriple={target} {level}");
            let from_files = llc(&format!("{flags} -gmir-rules=legalize-rules"), MIXED_WORK).ok();
            assert_eq!(llc(&flags, MIXED_WORK).ok(), from_files, "{flags}");
        }
    }
}
