//! What is not known to be right goes to SelectionDAG, and ordinary programs stay.

use crate::support::run;
use crate::{GFX9, binary, has_plugin_and, llc, rules, rules_flag};

const X86: &str = "-mtriple=x86_64-linux-gnu";
const AARCH64: &str = "-mtriple=aarch64-linux-gnu";
const RISCV: &str = "-mtriple=riscv64-linux-gnu -mattr=+m,+a,+d";

const INDIRECT: &str =
    "define i32 @f(ptr %p) {\n%r = call i32 %p()\n%s = add i32 %r, 1\nret i32 %s\n}\n";

/// The reason must be given, and the assembly must be SelectionDAG's own.
#[track_caller]
fn assert_left(flags: &str, ir: &str, reason: &str) {
    llc(&format!("{flags} -global-isel-abort=1"), ir).fails_with(1, reason);
    let ours = llc(&format!("{flags} -global-isel-abort=0"), ir).ok();
    assert_eq!(ours, run("llc-22", &format!("{flags} -o -"), ir).ok());
}

fn taken(flags: &str, ir: &str) -> String {
    llc(
        &format!("{flags} -global-isel-abort=1 -verify-machineinstrs"),
        ir,
    )
    .ok()
}

#[test]
fn each_sort_of_need_can_send_a_function_to_selectiondag() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let sum = binary("add", "i32");
    let flagged =
        |flag: &str| format!("{sum}!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, {flag}}}\n");
    let late_pair = "define i128 @f(i64, i64, i64, i64, i64, i128 %x) {\nret i128 %x\n}\n";
    let tail = "define i32 @f(i32 %x) {\n%r = musttail call i32 @f(i32 %x)\nret i32 %r\n}\n";
    let unwinding = "define void @f() {\ncall void @llvm.eh.unwind.init()\nret void\n}\n";
    let moving = "define void @f() {\ncall void asm sideeffect \"\", \"~{sp}\"()\nret void\n}\n";
    let tied =
        "define i32 @f(i32 %x) {\n%r = call i32 asm \"\", \"={x3},0\"(i32 %x)\nret i32 %r\n}\n";
    let at_null = "define void @f() {\ncall void asm \"str wzr, $0\", \"=*Q\"(ptr elementtype(i32) null)\nret void\n}\n";
    let stepping = "define ptr @f(ptr %p) {\n%q = getelementptr <vscale x 1 x i8>, ptr %p, i64 1\nret ptr %q\n}\n";
    let three = "define <3 x double> @f(<3 x double> %x) {\nret <3 x double> %x\n}\n";
    let cases = [
        (
            X86,
            sum.replace("define", "define preserve_mostcc"),
            "convention `preserve_mostcc`",
        ),
        (
            RISCV,
            sum.replace("define", "define preserve_mostcc"),
            "convention `preserve_mostcc`",
        ),
        (
            X86,
            sum.replace(") {", ") \"split-stack\" {"),
            "attribute `split-stack`",
        ),
        (
            GFX9,
            sum.replace(") {", ") \"new\"=\"idea\" {"),
            "do not list the attribute `new=idea`",
        ),
        (
            X86,
            INDIRECT.replace("%p()", "%p() nocf_check"),
            "attribute `nocf_check`",
        ),
        (
            X86,
            INDIRECT.replace("ptr %p", "ptr nest %p"),
            "argument attribute `nest`",
        ),
        (X86, late_pair.to_owned(), "stack argument `i128`"),
        (
            X86,
            INDIRECT.replace("%p()", "%p() [\"kcfi\"(i32 7)]"),
            "bundle `kcfi`",
        ),
        (X86, tail.to_owned(), "operation `musttail`"),
        (RISCV, tail.to_owned(), "operation `musttail`"),
        (RISCV, tail.replace("must", "no"), "operation `notail`"),
        (
            AARCH64,
            unwinding.to_owned(),
            "intrinsic `llvm.eh.unwind.init`",
        ),
        (
            &format!("{AARCH64} -mattr=+sve"),
            stepping.to_owned(),
            "a step of no fixed size",
        ),
        (AARCH64, moving.to_owned(), "constraint `~{sp}`"),
        (AARCH64, tied.to_owned(), "constraint `tied={x3}`"),
        (AARCH64, at_null.to_owned(), "constraint `Q`"),
        (AARCH64, at_null.replace('Q', "m"), "constraint `m`"),
        (X86, three.to_owned(), "result `<3 x double>`"),
        (
            X86,
            flagged("!\"override-stack-alignment\", i32 8"),
            "`override-stack-alignment=8`",
        ),
    ];
    for (flags, ir, reason) in cases {
        assert_left(flags, &ir, reason);
    }
    // The same pair is taken while it fits the registers.
    taken(X86, &late_pair.replace("(i64, ", "("));
    taken(AARCH64, &tied.replace("{x3}", "r"));
    taken(&format!("{X86} -mattr=+avx"), three);
}

#[test]
fn so_can_a_vector_that_selectiondag_would_keep_whole() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let avx512 = format!("{X86} -mcpu=x86-64-v4");
    let test = "define <4 x i32> @f(<4 x i32> %x) {\n%c = icmp eq <4 x i32> %x, zeroinitializer\n\
                %r = sext <4 x i1> %c to <4 x i32>\nret <4 x i32> %r\n}\n";
    let long = binary("add", "<32 x i32>");
    assert_left(&avx512, &long, "`add <32 x i32> in 512 bits`");
    assert_left(&avx512, test, "`icmp <4 x i1> in masks`");
    assert_left(
        X86,
        &binary("udiv", "<4 x i32>"),
        "`udiv <4 x i32> in 128 bits`",
    );
    let by_ten = "define <8 x i16> @f(<8 x i16> %x) {\n%r = urem <8 x i16> %x, splat (i16 10)\nret <8 x i16> %r\n}\n";
    taken(X86, by_ten);
    let uneven = binary("urem", "<8 x i16>");
    assert_left(X86, &uneven, "`uneven urem <8 x i16> in 128 bits`");
    assert_left(
        X86,
        &binary("lshr", "<8 x i16>"),
        "`uneven lshr <8 x i16> in 128 bits`",
    );
    taken(&avx512, &binary("add", "<8 x i32>"));
    taken(&format!("{X86} -mcpu=x86-64-v3"), &long);
    taken(&format!("{X86} -mcpu=x86-64-v3"), test);

    let wide_sve = format!("{AARCH64} -mattr=+sve -aarch64-sve-vector-bits-min=256");
    assert_left(&wide_sve, &long, "`add <32 x i32> in 256 bits`");
    taken(&format!("{AARCH64} -mattr=+sve"), &long);
    let bytes = "define void @f(ptr %p) {\n%x = load <16 x i8>, ptr %p\n%y = add <16 x i8> %x, %x\n\
                 store <16 x i8> %y, ptr %p\nret void\n}\n";
    assert_left(&format!("{RISCV},+v"), bytes, "what V does whole");
    taken(RISCV, bytes);
}

#[test]
fn so_can_what_the_translator_misreads_on_a_gpu() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let flags = "-mtriple=amdgcn-amd-amdpal -mcpu=gfx1030";
    // The mark of `%x` would go to `%y`, whose upper bits would then stay.
    let after_empty = "define i32 @f([2 x {}] %none, i8 zeroext %x, i8 %y) {
  %wide = zext i8 %y to i32
  ret i32 %wide
}";
    assert_left(flags, after_empty, "member `struct=0`");

    let after_pair = "define amdgpu_ps float @f([2 x float] %pair, float %x) {\nret float %x\n}\n";
    assert_left(flags, after_pair, "`aggregate_parameter=amdgpu_ps`");
    taken(flags, &after_pair.replace("amdgpu_ps", ""));

    let chain = "define amdgpu_cs_chain void @f(ptr inreg %next, i64 inreg %n) {
  %few = icmp ult i64 %n, 9
  %mask = select i1 %few, i32 1, i32 3
  call void (ptr, i32, i32, i32, i32, ...) @llvm.amdgcn.cs.chain(ptr %next, i32 %mask, i32 inreg 0, i32 0, i32 0)
  unreachable
}";
    taken(flags, chain);
}

#[test]
fn so_can_the_setting() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let cases = [
        (format!("{X86} -code-model=kernel"), "code model `kernel`"),
        (
            format!("{X86} -tailcallopt"),
            "option `GuaranteedTailCallOpt=1`",
        ),
        (format!("{AARCH64} -tls-size=32"), "option `TLSSize=32`"),
        (format!("{X86} -mattr=+retpoline"), "feature `retpoline"),
        // The CPU implies it.
        (
            "-mtriple=riscv32 -mcpu=rp2350-hazard3".to_owned(),
            "feature `zcmp`",
        ),
        (format!("{X86} -mattr=+soft-float"), "soft-float"),
        ("-mtriple=mipsel-linux-gnu".to_owned(), "mipsel"),
    ];
    for (flags, reason) in cases {
        assert_left(&flags, INDIRECT, reason);
    }
    let folder = rules("");
    let unknown_cpu = rules_flag(&folder).replace("gfx900", "gfx906");
    llc(&unknown_cpu, INDIRECT).fails_with(1, "unknown CPU `gfx906`");
}

#[test]
fn a_target_with_no_lists_takes_what_is_not_refused() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let same = "define i32 @f(i32 %a) \"new\" {\nret i32 %a\n}\n";
    taken(&rules_flag(&rules("")), same);
    let closed = rules("admit feature, convention, code_model { take \"*\" }");
    llc(&rules_flag(&closed), same).fails_with(1, "do not list the attribute `new`");
    let misnamed = rules("admit operation { take function without no-such-pass }");
    llc(&rules_flag(&misnamed), same).fails_with(1, "LLVM has no pass `no-such-pass`");
}

#[test]
fn a_volatile_or_atomic_store_of_an_undefined_value_is_made() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let stores = ["volatile i32 %v, ptr %p", "atomic i32 %v, ptr %p release"];
    for (flags, mnemonic) in [
        (X86, "movl"),
        (AARCH64, "\tst"),
        (RISCV, "\tsw"),
        (GFX9, "flat_store"),
    ] {
        for store in stores {
            let ir = format!(
                "define void @f(ptr %p) {{\n%v = trunc i64 undef to i32\nstore {store}, align 4\nret void\n}}\n"
            );
            assert_eq!(
                taken(flags, &ir).matches(mnemonic).count(),
                1,
                "{flags}: {store}"
            );
        }
    }
}

#[test]
fn a_caller_of_setjmp_is_marked() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = INDIRECT.replace("%p()", "%p() returns_twice");
    for flags in [X86, AARCH64, RISCV] {
        let flags = format!("{flags} -stop-after=instruction-select");
        assert!(taken(&flags, &ir).contains("exposesReturnsTwice: true"));
        assert!(taken(&flags, INDIRECT).contains("exposesReturnsTwice: false"));
    }
}

#[test]
fn a_variadic_callee_is_told_how_many_sse_registers_it_gets() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "declare void @g(...)\ndefine void @f(double %x) {\n\
        call void (double, i32, double, ...) @g(double %x, i32 1, double %x)\n\
        call void (...) @g()\nret void\n}\n";
    let assembly = taken(X86, ir);
    let is_wanted = |line: &&str| line.ends_with("%al") || line.contains("call");
    let lines: Vec<&str> = assembly.lines().filter(is_wanted).map(str::trim).collect();
    assert_eq!(
        lines,
        ["movb\t$2, %al", "callq\tg", "movb\t$0, %al", "callq\tg"]
    );
}

#[test]
fn a_signed_byte_on_the_stack_keeps_its_sign() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define i32 @f(i64, i64, i64, i64, i64, i64, i8 signext %a) {\n%r = sext i8 %a to i32\nret i32 %r\n}\n";
    assert!(taken(X86, ir).contains("movsbl\t8(%rsp), %eax"));
}

#[test]
fn the_default_flags_of_distributions_stay_with_gmir() {
    if !has_plugin_and(&["clang-22", "llc-22"]) {
        return;
    }
    let source = "int _setjmp(void *) __attribute__((returns_twice)); void fill(char *); extern __thread int count;\n\
        int f(void *state, int n) { char text[40], more[n]; fill(text); fill(more); return _setjmp(state) + count; }\n";
    let hardening =
        "-O2 -g -fPIC -fno-plt -fexceptions -fstack-protector-strong -fno-omit-frame-pointer";
    let targets = [
        "x86_64-linux-gnu -fcf-protection",
        "aarch64-linux-gnu -mbranch-protection=standard -fstack-clash-protection",
        "riscv64-linux-gnu",
    ];
    for target in targets {
        let flags = format!("-target {target} {hardening} -x c -S -emit-llvm - -o -");
        taken(
            "-relocation-model=pic",
            &run("clang-22", &flags, source).ok(),
        );
    }
}

/// The callee reads its SSE registers only if `al` says that they hold arguments.
#[test]
fn a_call_without_a_prototype_counts_its_sse_arguments() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let caller = "define void @f() {\ncall void (double, ...) @g(double 1.0)\nret void\n}\n";
    for binding in ["", "nonlazybind"] {
        let code = taken(X86, &format!("{caller}declare void @g(...) {binding}"));
        assert!(code.contains("movb\t$1, %al"), "{code}");
    }
    let misdeclared = format!("{caller}declare void @g()");
    assert_left(X86, &misdeclared, "undeclared_variadic_call");

    let of_pointer = caller.replace("@f()", "@f(ptr %g)").replace("@g", "%g");
    assert!(taken(X86, &of_pointer).contains("movb\t$1, %al"));
    assert!(!taken(X86, &of_pointer.replace(", ...", "")).contains("%al"));
}

/// Once the frame pointer is replaced, the rest of the buffer must be read through another register.
#[test]
fn a_builtin_longjmp_falls_back_to_what_plain_llc_would_run() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define void @f() \"frame-pointer\"=\"all\" {
  %buffer = alloca [5 x ptr]
  %start = getelementptr [5 x ptr], ptr %buffer, i64 0, i64 0
  call void @llvm.eh.sjlj.longjmp(ptr %start)
  unreachable
}";
    let code = llc(&format!("{X86} -O0 -global-isel-abort=0"), ir).ok();
    let loads_stack = code.lines().find(|line| line.contains("), %rsp"));
    assert!(!loads_stack.unwrap().contains("%rbp"), "{code}");
}
