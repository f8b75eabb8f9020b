//! `--add-rules`: a folder with only the changes.

use crate::support::{GMIR, LLC, Ran, folder, function, run};

const RV64: &str = "-mtriple=riscv64";
const LEGALIZED: &str = "legalized:       true";
const GFX9: &str = "-mtriple=amdgcn -mcpu=gfx900";
const XOR_BY_SUMS: &str = "G_XOR { (x, y) => (G_SUB (G_OR x, y), (G_AND x, y))  for s64 }";

/// Runs `program` with a folder of `files`, each of which gets its first line.
fn with_added(program: &str, flags: &str, files: &[(&str, &str)], body: &str) -> Ran {
    let texts: Vec<String> = files
        .iter()
        .map(|it| format!("format 1\n{}\n", it.1))
        .collect();
    let files: Vec<_> = files
        .iter()
        .zip(&texts)
        .map(|(file, text)| (file.0, &**text))
        .collect();
    let added = folder(&files);
    let flags = format!("{flags} --add-rules {}", added.path().display());
    run(program, &flags, function(body))
}

fn binary(opcode: &str) -> String {
    format!(
        "%0:_(s64) = COPY $x10; %1:_(s64) = COPY $x11; %2:_(s64) = {opcode} %0, %1; $x10 = COPY %2"
    )
}

#[test]
fn added_rules_go_first_and_the_others_still_hold() {
    let files = [("riscv/xor.rules", XOR_BY_SUMS)];
    let wide = with_added(LLC, RV64, &files, &binary("G_XOR")).ok();
    assert!(wide.contains("G_SUB") && !wide.contains("G_XOR"), "{wide}");
    let narrow = binary("G_XOR").replace("s64", "s32");
    let narrow = with_added(LLC, "-mtriple=riscv32", &files, &narrow).ok();
    assert!(narrow.contains("G_XOR"), "{narrow}");
    // It shares its shipped block with `G_XOR`.
    let other = with_added(LLC, RV64, &files, &binary("G_OR")).ok();
    assert!(!other.contains("G_SUB"), "{other}");
}

#[test]
fn a_folders_name_says_whom_it_is_for() {
    let is_applied = |path| {
        let output = with_added(LLC, RV64, &[(path, XOR_BY_SUMS)], &binary("G_XOR"));
        output.ok().contains("G_SUB")
    };
    for path in [
        "x.rules",
        "generic/x.rules",
        "riscv64/x.rules",
        "riscv/a/x.rules",
    ] {
        assert!(is_applied(path), "{path}");
    }
    assert!(!is_applied("aarch64/x.rules"));
    with_added(
        LLC,
        RV64,
        &[("risc/x.rules", XOR_BY_SUMS)],
        &binary("G_XOR"),
    )
    .fails_with(1, "did you mean `riscv`?");
}

#[test]
fn added_names_see_the_shipped_ones_and_change_none() {
    // The shipped rules for `G_ADD` use a group of this name.
    let own =
        "group to_words { refuse \"mine\" if rv64 && in_hardware(s32) }\nG_XOR { use to_words }";
    let files = [("riscv/x.rules", own)];
    let flags = "-mtriple=riscv64 -mattr=+f";
    with_added(LLC, flags, &files, &binary("G_XOR")).fails_with(1, "mine");
    let narrow = "%0:_(s64) = COPY $x10; %1:_(s8) = G_TRUNC %0; %2:_(s8) = G_ADD %1, %1; %3:_(s64) = G_ANYEXT %2; $x10 = COPY %3";
    with_added(LLC, flags, &files, narrow).ok();
}

#[test]
fn added_declarations_take_precedence() {
    let own = "cpu mine: m\nrename \"__divdi3\" to \"own_division\"";
    let files = [("riscv/x.rules", own)];
    let called = with_added(LLC, RV64, &files, &binary("G_SDIV")).ok();
    assert!(called.contains("&own_division"), "{called}");
    let kept = with_added(
        LLC,
        "-mtriple=riscv64 -mcpu=mine",
        &files,
        &binary("G_SDIV"),
    );
    assert!(kept.ok().contains("G_SDIV"));
}

#[test]
fn an_intrinsic_stays_legal_where_no_added_rule_matches() {
    let body = "%0:_(s64) = COPY $x10; %1:_(s64) = G_INTRINSIC intrinsic(@llvm.mine.f), %0; $x10 = COPY %1";
    let with = |block| {
        let files = [("toy/toy.rules", "target toy"), ("x.rules", block)];
        with_added(LLC, "-mtriple=toy", &files, body).ok()
    };
    assert!(with("llvm.mine.f { (x) => x  for s32 }").contains("llvm.mine.f"));
    assert!(!with("llvm.mine.* { (x) => x  for s64 }").contains("llvm.mine.f"));
}

#[test]
fn an_added_combiner_rule_goes_first_or_replaces_its_namesake() {
    let body = "%0:_(s64) = COPY $x10; %1:_(s64) = COPY $x11; %2:_(s64) = G_ADD %0, %1; %3:_(s64) = G_SUB %2, %1; $x10 = COPY %3";
    let explain = |rule: &str| {
        let file = format!("pass prelegalizer-combiner\n{rule}");
        let flags = format!("explain - {RV64} -run-pass=prelegalizer-combiner");
        with_added(GMIR, &flags, &[("riscv/combine/x.rules", &file)], body).ok()
    };
    assert!(explain("rule mine: (G_MUL x, 1) => x").contains("sub_of_add"));
    assert!(explain("rule mine: (G_SUB (G_ADD x, y), y) => x").contains("x.rules:3"));
    assert!(!explain("rule sub_of_add: (G_MUL x, 1) => x").contains("sub_of_add"));
}

#[test]
fn an_added_bank_rule_goes_first() {
    let body = "%0:_(s32) = COPY $sgpr0; %1:_(s32) = G_XOR %0, %0; %2:_(s32) = G_MUL %0, %0; $vgpr0 = COPY %2";
    let files = [(
        "amdgpu/x.rules",
        "banks G_MUL { vgpr, vgpr, vgpr  for s32 }",
    )];
    let flags = format!("{GFX9} -run-pass=legalizer,regbankselect");
    let output = with_added(LLC, &flags, &files, body).ok();
    assert!(output.contains("vgpr(s32) = G_MUL"), "{output}");
}

#[test]
fn a_folder_with_a_new_target_is_one_more_back_end() {
    let files = [("toy/toy.rules", "target toy\nword s64\nG_XOR { legal s64 }")];
    for flags in ["-mtriple=toy", RV64] {
        assert!(
            with_added(LLC, flags, &files, &binary("G_XOR"))
                .ok()
                .contains("G_XOR")
        );
    }
}

#[test]
fn a_fault_in_an_added_file_is_located() {
    let twice = [("a.rules", XOR_BY_SUMS), ("b.rules", XOR_BY_SUMS)];
    with_added(LLC, RV64, &twice, &binary("G_XOR")).fails_with(1, "b.rules:2");
    let nameless = [("a.rules", "G_XOR { libcall \"\" }")];
    let ran = with_added(LLC, RV64, &nameless, &binary("G_XOR"));
    assert!(ran.err.contains("a.rules:2"), "{}", ran.err);
    ran.fails_with(1, "the function needs a name");
}

#[test]
fn what_is_left_to_the_host_is_kept_and_the_function_is_not_yet_legal() {
    let files = [("x.rules", "G_SDIV { host s64 }")];
    let left = with_added(LLC, RV64, &files, &binary("G_SDIV")).ok();
    assert!(
        left.contains("G_SDIV") && !left.contains(LEGALIZED),
        "{left}"
    );
    let whole = with_added(LLC, RV64, &files, &binary("G_UDIV")).ok();
    assert!(whole.contains(LEGALIZED), "{whole}");
    let listed = with_added(GMIR, &format!("rules list G_SDIV {RV64}"), &files, "").ok();
    assert!(listed.contains("host"), "{listed}");

    let body = binary("G_SDIV")
        .replace("$x10", "$vgpr0_vgpr1")
        .replace("$x11", "$vgpr2_vgpr3");
    let flags = format!("{GFX9} -run-pass=legalizer,regbankselect");
    with_added(LLC, &flags, &files, &body).fails_with(1, "is left to the host");
}

#[test]
fn a_rule_whose_result_folds_to_what_it_matched_is_named() {
    let rule = "G_CONSTANT { (address) => (G_INTTOPTR [value(address)]:s64)  for p0 }";
    let body = "%0:_(p0) = G_CONSTANT i64 8; $x10 = COPY %0";
    with_added(LLC, RV64, &[("own.rules", rule)], body).fails_with(
        1,
        "own.rules:2 makes what folds to the same `G_CONSTANT` again",
    );
}
