//! What the CPU targets' lowerings must keep: programs that check themselves, and counts of accesses in the assembly.

use super::support::{has, run};
use super::{has_plugin_and, library, llc};

struct Machine {
    triple: &'static str,
    /// `None` for the host.
    emulator: Option<&'static str>,
}

const X86: Machine = Machine {
    triple: "x86_64-linux-gnu",
    emulator: None,
};
const AARCH64: Machine = Machine {
    triple: "aarch64-linux-gnu",
    emulator: Some("qemu-aarch64"),
};
const RISCV: Machine = Machine {
    triple: "riscv64-linux-gnu",
    emulator: Some("qemu-riscv64"),
};

const STRICT: &str = "-global-isel-abort=1 -verify-machineinstrs";

impl Machine {
    /// Builds `tested` through the plugin with no fallback, and `caller` without it. The program must print nothing.
    fn check(&self, tested: &str, caller: &str, flags: &str) {
        let can_run = match self.emulator {
            Some(emulator) => has(&[emulator, &format!("/usr/{}/lib/libc.a", self.triple)]),
            None => cfg!(target_arch = "x86_64"),
        };
        if !can_run || !has_plugin_and(&["clang-22", "ld.lld-22"]) {
            return;
        }
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("program").display().to_string();
        let sources = "test/plugin/lowerings";
        let common = format!("-target {} -w", self.triple);
        let plugin = format!("-fplugin={} -mllvm -global-isel", library());
        let strict = "-mllvm -global-isel-abort=1 -mllvm -verify-machineinstrs";
        let build =
            format!("{common} {plugin} {strict} {flags} -c {sources}/{tested} -o {program}.o");
        run("clang-22", &build, "").ok();
        let link = format!(
            "{common} -fno-builtin -static -fuse-ld=lld -Wl,--gc-sections {sources}/{caller} {program}.o -lm -o {program}"
        );
        run("clang-22", &link, "").ok();
        let ran = match self.emulator {
            Some(emulator) => run(emulator, &program, ""),
            None => run(&program, "", ""),
        };
        assert_eq!(ran.ok(), "", "{} {flags}", self.triple);
    }
}

#[test]
fn canonicalize_quiets_and_flushes() {
    for machine in [X86, AARCH64, RISCV] {
        machine.check("canonical.ll", "canonical.c", "-O2 -ffunction-sections");
    }
}

#[test]
fn a_variable_argument_comes_from_the_area_of_its_class() {
    for machine in [X86, AARCH64, RISCV] {
        // Without the middle end, the casts stay beside the arguments.
        machine.check(
            "arguments.ll",
            "arguments.c",
            "-O2 -Xclang -disable-llvm-passes",
        );
    }
}

#[test]
fn a_function_that_takes_both_classes_of_one_size_is_refused() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define i64 @f(ptr %list) {
        %skipped = va_arg ptr %list, double
        %taken = va_arg ptr %list, i64
        ret i64 %taken
    }";
    let ran = llc(&format!("-mtriple={} {STRICT}", X86.triple), ir);
    assert!(ran.err.contains("nothing tells which"), "{}", ran.err);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_c_library_may_define_a_function_by_its_builtin() {
    if !is_x86_feature_detected!("fma") || !is_x86_feature_detected!("f16c") {
        return eprintln!("skipped: this processor lacks FMA or F16C");
    }
    for flags in ["-O0 -msse4.1", "-O2 -msse4.1", "-O2 -mfma -mf16c"] {
        let flags = format!("{flags} -fno-builtin -fno-math-errno");
        X86.check("library.c", "library-user.c", &flags);
    }
}

#[test]
fn no_operation_becomes_a_call_of_its_own_function() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define double @ldexp(double %x, i32 %n) {
        %r = call double @llvm.ldexp(double %x, i32 %n)
        ret double %r
    }";
    let ran = llc(
        &format!("-mtriple={} -mcpu=x86-64-v4 {STRICT}", X86.triple),
        ir,
    );
    assert!(
        ran.err.contains("the function that it stands in"),
        "{}",
        ran.err
    );
}

#[test]
fn the_float_environment_is_reset_without_the_library() {
    X86.check("environment.ll", "environment.c", "-O2");
    if has_plugin_and(&["llc-22"]) {
        let flags = format!("-mtriple=x86_64-unknown-freebsd {STRICT}");
        let assembly = llc(&flags, include_str!("environment.ll")).ok();
        assert!(!assembly.contains("call"), "{assembly}");
    }
}

/// The lines of assembly that name `address`.
fn accesses(flags: &str, body: &str, address: &str) -> Vec<String> {
    let ir = format!("define void @f(ptr %p, ptr %out, i32 %x) {body}");
    let assembly = llc(&format!("{flags} {STRICT}"), &ir).ok();
    let lines = assembly.lines().filter(|line| line.contains(address));
    lines.map(str::to_owned).collect()
}

#[test]
fn a_volatile_load_happens_once() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let splat = "%one = insertelement <4 x i32> poison, i32 %v, i32 0
        %r = shufflevector <4 x i32> %one, <4 x i32> poison, <4 x i32> zeroinitializer";
    let users = [
        ("i32", "%r = add i32 %v, %x", "i32"),
        ("i32", "%r = sitofp i32 %v to double", "double"),
        ("i8", "%r = uitofp i8 %v to float", "float"),
        ("double", "%r = fptosi double %v to i32", "i32"),
        ("i16", "%r = trunc i16 %v to i8", "i8"),
        ("i16", "%f = freeze i16 %v\n%r = trunc i16 %f to i8", "i8"),
        ("i32", splat, "<4 x i32>"),
    ];
    let machines = [(X86, "(%rdi)"), (AARCH64, "[x0]"), (RISCV, "(a0)")];
    for (machine, address) in machines {
        for (loaded, user, result) in users {
            let body = format!(
                "{{\n%v = load volatile {loaded}, ptr %p\n{user}\nstore {result} %r, ptr %out\nret void\n}}"
            );
            let found = accesses(&format!("-mtriple={}", machine.triple), &body, address);
            assert_eq!(found.len(), 1, "{user}: {found:?}");
        }
    }
}

#[test]
fn a_volatile_vector_that_fits_a_register_is_one_access() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    for (cpu, attribute, ty, register) in [
        ("x86-64", "noimplicitfloat", "<4 x i32>", "%xmm"),
        ("sandybridge", "", "<32 x i8>", "%ymm"),
        ("x86-64-v3", "", "<4 x ptr>", "%ymm"),
    ] {
        let body = format!(
            "{attribute} {{\n%v = load volatile {ty}, ptr %p\nstore volatile {ty} %v, ptr %p\nret void\n}}"
        );
        let found = accesses(
            &format!("-mtriple={} -mcpu={cpu}", X86.triple),
            &body,
            "(%rdi)",
        );
        assert_eq!(found.len(), 2, "{ty}: {found:?}");
        assert!(
            found.iter().all(|line| line.contains(register)),
            "{found:?}"
        );
    }
}

#[test]
fn a_thread_local_address_is_made_only_on_the_paths_that_use_it() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = include_str!("thread-locals.ll");
    for machine in [X86, AARCH64, RISCV] {
        for flags in ["-O0", "-O2", "-O2 -relocation-model=pic"] {
            let assembly = llc(&format!("-mtriple={} {flags} {STRICT}", machine.triple), ir).ok();
            let functions: Vec<&str> = assembly.split("-- Begin function").skip(1).collect();
            assert_eq!(functions.len(), 4);
            for function in functions {
                let (before, after) = function.split_once("prepare").unwrap();
                assert!(!before.contains("counters"), "{flags}: {function}");
                assert!(after.contains("counters"), "{flags}: {function}");
            }
        }
    }
}

#[test]
fn a_global_in_a_large_section_has_an_address_of_64_bits() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = r#"@table = dso_local global i32 0, section ".lbss.table"
        @marked = dso_local global i32 0, code_model "large"
        @other = dso_local alias i32, ptr @marked
        define void @f() {
            store ptr @other, ptr @table
            ret void
        }"#;
    let assembly = llc(&format!("-mtriple={} {STRICT}", X86.triple), ir).ok();
    assert_eq!(assembly.matches("movabsq").count(), 2, "{assembly}");
}

#[test]
fn an_absolute_symbol_does_not_move_with_the_code() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "@size = external hidden global i8, !absolute_symbol !{i64 -1, i64 -1}
        define ptr @f() { ret ptr @size }";
    let flags = format!("-mtriple={} -relocation-model=pic {STRICT}", X86.triple);
    let assembly = llc(&flags, ir).ok();
    assert!(assembly.contains("movabsq\t$size"), "{assembly}");
}

#[test]
fn an_undefined_x87_float_has_a_place_on_that_stack() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    for level in ["-O0", "-O2"] {
        let flags = format!("-mtriple={} {level} {STRICT}", X86.triple);
        let assembly = llc(&flags, include_str!("undefined-x87.ll")).ok();
        for function in assembly.split("-- Begin function").skip(1) {
            // An argument goes by memory, and an undefined value need not be stored.
            let is_left_out = function.contains("as_argument") && !function.contains("fstp");
            assert!(
                is_left_out || function.contains("fldz"),
                "{level}: {function}"
            );
        }
    }
}

#[test]
fn the_stack_pointer_is_read_and_written_by_its_name() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = r#"define i64 @f(i64 %new) {
            %old = call i64 @llvm.read_register.i64(metadata !0)
            call void @llvm.write_register.i64(metadata !0, i64 %new)
            ret i64 %old
        }
        !0 = !{!"sp"}"#;
    for machine in [AARCH64, RISCV] {
        let assembly = llc(&format!("-mtriple={} {STRICT}", machine.triple), ir).ok();
        let read = assembly.find(", sp\n").expect(&assembly);
        assert!(assembly[read..].contains("\tsp, "), "{assembly}");
    }
}

#[test]
fn x86_makes_the_calls_that_llvm_would_not_lower() {
    for flags in ["-O0", "-O2 -fno-pic", "-O2 -fpic"] {
        X86.check(
            "x86-calls.ll",
            "x86-calls.c",
            &format!("{flags} -Xclang -disable-llvm-passes"),
        );
    }
}

#[test]
fn a_sum_that_wraps_does_not_take_its_twins_promise() {
    for machine in [X86, AARCH64, RISCV] {
        machine.check("wraps.ll", "wraps.c", "-O2 -Xclang -disable-llvm-passes");
    }
}

#[test]
fn a_push_does_not_take_over_an_ordered_load() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let folded_pushes = |kind: &str, order: &str| {
        let caller = format!(
            "declare void @takes(i64, i64, i64, i64, i64, i64, i64, ptr)
            define void @f(ptr %flag, ptr %data) nounwind {{
              %first = load {kind} i64, ptr %flag {order}, align 8
              %second = load {kind} ptr, ptr %data {order}, align 8
              call void @takes(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 %first, ptr %second)
              ret void
            }}"
        );
        let code = llc(&format!("-mtriple={} -O2 {STRICT}", X86.triple), &caller).ok();
        code.matches("pushq\t(").count()
    };
    assert_eq!(folded_pushes("", ""), 2);
    assert_eq!(folded_pushes("volatile", ""), 0);
    assert_eq!(folded_pushes("atomic", "acquire"), 0);
}
