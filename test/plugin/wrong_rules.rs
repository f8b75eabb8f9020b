//! A rule that makes a wrong target instruction is an error that names its line: in a compile, and in `rules check`.

use crate::support::{GMIR, folder, run};
use crate::{has_plugin_and, llc};

const RV64: &str = "-mtriple=riscv64";
const A64: &str = "-mtriple=aarch64";
const X86: &str = "-mtriple=x86_64";
const IN_RANGE: &str = "if value(c) >= -2048 && value(c) < 2048";

/// A target, a rule on the fourth line of its file, the second operand of an `xor` on which it fires, and the error.
const WRONG: [(&str, &str, &str, &str); 9] = [
    (
        RV64,
        "instruction XORI: gpr\nG_XOR {\n(x, (const c)) => (XORI x, [value(c)]) }",
        "99999",
        "`XORI` cannot hold",
    ),
    (
        RV64,
        "instruction XORI: gpr\nG_XOR {\n(x, (const c)) => (XORI x, [value(c)])  if value(c) >= 0 && value(c) <= 2048 }",
        "2048",
        "`XORI` cannot hold 2048",
    ),
    (
        RV64,
        "instruction XORI: gpr\nG_XOR {\n(x, y) => (XORI x, y) }",
        "%b",
        "`XORI` takes a number, and no register, as its operand 2",
    ),
    (
        RV64,
        "instruction XOR: gpr\nG_XOR {\n(x, y) => (XOR x, 1) }",
        "%b",
        "`XOR` takes a register, and no number, as its operand 2",
    ),
    (
        RV64,
        "instruction XOR: gpr\nG_XOR {\n(x, y) => (XOR x, y, y) }",
        "%b",
        "`XOR` has 3 operands",
    ),
    (
        RV64,
        "instruction XOR: gpr takes fpr64\nG_XOR {\n(x, y) => (XOR x, y) }",
        "%b",
        "the class `gpr`, and not `fpr64`",
    ),
    (
        RV64,
        "instruction XORR: gpr\nG_XOR {\n(x, y) => (XORR x, y) }",
        "%b",
        "LLVM has no instruction `XORR`",
    ),
    // Neither of these targets has a verifier that knows the range.
    (
        A64,
        "instruction ADDXri: gpr64sp\nG_XOR {\n(x, (const c)) => (ADDXri x, [value(c)], 0)  for s64 }",
        "99999",
        "`ADDXri` cannot hold",
    ),
    (
        X86,
        "instruction XOR64ri32: gr64 writes eflags\nG_XOR {\n(x, (const c)) => (XOR64ri32 x, [value(c)])  for s64 }",
        "99999999999",
        "`XOR64ri32` cannot hold",
    ),
];

fn xor(operand: &str) -> String {
    format!("define i64 @f(i64 %a, i64 %b) {{\n%r = xor i64 %a, {operand}\nret i64 %r\n}}\n")
}

fn added(path: &str, text: &str) -> (tempfile::TempDir, String) {
    let folder = folder(&[(path, &format!("format 1\n{text}\n"))]);
    let name = folder.path().display().to_string();
    (folder, name)
}

#[test]
fn a_compile_stops_at_the_rule_even_where_it_may_fall_back() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    for (target, rule, operand, message) in WRONG {
        let (_folder, path) = added("own.rules", rule);
        let ran = llc(
            &format!("{target} -gmir-add-rules={path} -global-isel-abort=0"),
            &xor(operand),
        );
        assert!(ran.err.contains("own.rules:4: "), "{rule}\n{}", ran.err);
        ran.fails_with(1, message);
    }
}

#[test]
fn a_check_finds_the_rule_with_no_program() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    for (target, rule, _, message) in WRONG {
        let (_folder, path) = added("own.rules", rule);
        let ran = run(
            GMIR,
            &format!("rules check {target} -mcpu=generic --add-rules {path} --instructions --llc"),
            "",
        );
        assert!(
            ran.out.contains("own.rules:4: ill-formed: ") && ran.out.contains("  1 finding"),
            "{rule}\n{}{}",
            ran.out,
            ran.err
        );
        ran.fails_with(1, message);
    }
}

#[test]
fn a_guarded_rule_passes_both() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let rule = format!(
        "instruction XORI: gpr\nG_XOR {{ (x, (const c)) => (XORI x, [value(c)])  {IN_RANGE} }}"
    );
    let (_folder, path) = added("own.rules", &rule);
    let compile = |operand| llc(&format!("{RV64} -gmir-add-rules={path}"), &xor(operand)).ok();
    assert!(compile("-2048").contains("xori\ta0, a0, -2048"));
    assert!(!compile("99999").contains("xori"));
    run(
        GMIR,
        &format!("rules check {RV64} -mcpu=generic --add-rules {path} --instructions --llc"),
        "",
    )
    .ok();
}

#[test]
fn a_combiners_rule_is_named_too() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let rule = "pass postlegalizer-combiner\ninstruction XORI: gpr\nrule own: (G_XOR x, (const c)) => (XORI x, [value(c)])";
    let (_folder, path) = added("combine/own.rules", rule);
    llc(&format!("{RV64} -gmir-add-rules={path}"), &xor("4096"))
        .fails_with(1, "own.rules:4: `XORI` cannot hold 4096");
    run(
        GMIR,
        &format!("rules check {RV64} -mcpu=generic --add-rules {path} --instructions --llc"),
        "",
    )
    .fails_with(1, "own.rules:4: ill-formed");
}

#[test]
fn the_shipped_rules_make_only_instructions_that_llvm_describes_so() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    for target in [
        "riscv64 -mcpu=sifive-p870",
        "aarch64 -mcpu=neoverse-v1",
        "x86_64 -mcpu=x86-64-v3",
        "amdgcn -mcpu=gfx900",
    ] {
        run(
            GMIR,
            &format!("rules check -mtriple={target} --instructions --llc"),
            "",
        )
        .ok();
    }
}
