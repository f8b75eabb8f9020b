//! The plugin in clang and lld, with the flags that `gmir plugin` prints, and in another version of llc.

use crate::debugging::instructions;
use crate::support::{GMIR, folder, run, run_in};
use crate::{binary, has_plugin_and, library};

const OPENCL: &str = "-target amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -O2";

fn flags(arguments: &str) -> String {
    run(GMIR, &format!("plugin {arguments}"), "").ok()
}

#[test]
fn clang_builds_a_code_object() {
    if !has_plugin_and(&["clang-22", "ld.lld-22"]) {
        return;
    }
    let plugin = flags("-- -gmir-validate -global-isel-abort=1");
    let folder = folder(&[("scale.cl", include_str!("../../examples/scale.cl"))]);
    let command = format!("{OPENCL} {plugin} scale.cl -o scale.hsaco");
    let ran = run_in(folder.path(), "clang-22", &command, "");
    assert!(ran.err.ends_with(" 0 unknown, 0 differ\n"), "{}", ran.err);
    assert!(!ran.err.contains("0 proved, 0 tested"), "{}", ran.err);
    ran.ok();
    let object = std::fs::read(folder.path().join("scale.hsaco")).unwrap();
    assert!(object.starts_with(b"\x7fELF"));
}

#[test]
fn debug_information_changes_no_code_and_keeps_variables() {
    if !has_plugin_and(&["clang-22"]) {
        return;
    }
    let source = "long f(long *p, int n, char c) {
        long total = c;
        for (int i = 0; i < n; i++) {
            long product = p[i] * total;
            total = product + (product >> 7);
        }
        return total;
    }";
    let plugin = flags("-- -global-isel-abort=1 -verify-machineinstrs");
    for target in [OPENCL, "-target x86_64-linux-gnu -O2"] {
        let [plain, debug] = ["", "-g"].map(|flag| {
            let command = format!("{target} {plugin} {flag} -x c -S - -o -");
            run("clang-22", &command, source).ok()
        });
        assert_eq!(instructions(&plain), instructions(&debug));
        for variable in ["n", "total", "product"] {
            let located = format!(r"DEBUG_VALUE: (f:)?{variable} <- .*\$");
            assert!(
                regex::Regex::new(&located).unwrap().is_match(&debug),
                "{variable}\n{debug}"
            );
        }
    }
}

#[test]
fn a_variable_keeps_an_address_that_is_made_again() {
    if !has_plugin_and(&["clang-22"]) {
        return;
    }
    let plugin = flags("-- -global-isel-abort=1 -verify-machineinstrs");
    let command = format!("-target x86_64-linux-gnu -O2 -g {plugin} -x c -S - -o -");
    let source = "void use(int *);
        void f(int c) { int array[4]; int *pointer = array; if (c) use(pointer); }";
    let assembly = run("clang-22", &command, source).ok();
    let located = regex::Regex::new(r"DEBUG_VALUE: f:pointer <- .*\$rsp").unwrap();
    assert!(located.is_match(&assembly), "{assembly}");
}

#[test]
fn a_product_with_a_long_double_constant_is_kept() {
    if !has_plugin_and(&["clang-22"]) {
        return;
    }
    let plugin = flags("-- -global-isel-abort=1");
    let command = format!("-target x86_64-linux-gnu -O2 {plugin} -x c -S - -o -");
    let source = "long double f(long double x) { return x / 8; }";
    assert!(run("clang-22", &command, source).ok().contains("fmul"));
}

#[test]
fn a_function_falls_back_where_the_translator_makes_no_block() {
    if !has_plugin_and(&["clang-22"]) {
        return;
    }
    let command = format!(
        "-target aarch64_be-linux-gnu -O2 {} -x c -S - -o -",
        flags("")
    );
    let source = "int f(int x, int y) { return x * y; }";
    assert!(run("clang-22", &command, source).ok().contains("mul"));
}

#[test]
fn a_linker_compiles_on_several_threads() {
    if !has_plugin_and(&["llvm-as-22", "ld.lld-22"]) {
        return;
    }
    let mut ir = String::from(
        "target triple = \"x86_64-unknown-linux-gnu\"\ntarget datalayout = \
        \"e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128\"\n",
    );
    for number in 0..32 {
        ir += &binary("mul", "i128").replace("@f", &format!("@f{number}"));
    }
    let folder = folder(&[("many.ll", &ir)]);
    run_in(folder.path(), "llvm-as-22", "many.ll", "").ok();
    let plugin = flags("lld -- -global-isel-abort=1");
    let link = |threads: u32| {
        let command = format!("{plugin} --lto-partitions={threads} -shared many.bc -o many.so");
        let ran = run_in(folder.path(), "ld.lld-22", &command, "");
        assert_eq!(ran.err, "");
        ran.ok();
    };
    link(1);
    link(4);
}

#[test]
fn another_version_of_llvm_gets_a_message() {
    if !has_plugin_and(&["llc-19"]) {
        return;
    }
    run("llc-19", &format!("-load={}", library()), "").fails_with(1, "built for LLVM 22");
}

/// An outlined function is printed after those that it came from are freed. glibc is told to overwrite such memory.
#[test]
fn an_outlined_library_call_keeps_its_callee() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let function = |index: u32| {
        format!(
            "define double @f{index}(ptr %p, ptr %q) minsize nounwind {{
               %x = load volatile double, ptr %p
               %y = load volatile double, ptr %q
               %sum = fadd double %x, %y
               %rest = frem double %sum, %y
               %own = fadd double %rest, {index}.0
               ret double %own
             }}\n"
        )
    };
    let module: String = (1..=8).map(function).collect();
    let command = format!(
        "MALLOC_PERTURB_=65 llc-22 -load={} -global-isel -global-isel-abort=1 -mtriple=aarch64-linux-gnu -o -",
        library()
    );
    let code = run("env", &command, module).ok();
    let (_, outlined) = code.split_once("\nOUTLINED_FUNCTION_0:").expect(&code);
    assert!(outlined.contains("\tb\tfmod\n"), "{code}");
}

/// Left to itself, LLVM's translator gives the old vector.
#[test]
fn a_vector_of_one_lane_replaces_another() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let module = "define <1 x i64> @f(<1 x i64> %old, <1 x i64> %new) {
          %whole = call <1 x i64> @llvm.vector.insert(<1 x i64> %old, <1 x i64> %new, i64 0)
          ret <1 x i64> %whole
        }";
    let flags = "-global-isel -global-isel-abort=1 -mtriple=aarch64-linux-gnu -o -";
    let code = run("llc-22", &format!("-load={} {flags}", library()), module).ok();
    assert!(code.contains("\tfmov\td0, d1\n"), "{code}");
}
