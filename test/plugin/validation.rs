//! `-gmir-validate` and `-gmir-validate-llvm`.

use crate::support::{GMIR, run};
use crate::{GFX9, binary, has_plugin_and, llc, rules, rules_flag};

/// The counts of the last line: those that hold, those that are unknown, and those that differ.
pub fn tally(errors: &str) -> [usize; 3] {
    let line =
        regex::Regex::new(r"gmir: (\d+) proved, (\d+) tested, (\d+) unknown, (\d+) differ\n\z");
    let found = line.unwrap().captures(errors);
    let (_, counts) = found.unwrap_or_else(|| panic!("{errors}")).extract();
    let [proved, tested, unknown, differ] = counts.map(|count| count.parse::<usize>().unwrap());
    [proved + tested, unknown, differ]
}

#[test]
fn only_functions_that_changed_are_validated() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    // With the legalizer every function changes, as it gets its banks.
    let increment = "define {i32, i1} @g(i32 %x) {
          %r = call {i32, i1} @llvm.uadd.with.overflow.i32(i32 %x, i32 1)
          ret {i32, i1} %r
        }";
    let ir = binary("add", "i32") + increment;
    let ran = llc(
        "-mtriple=aarch64 -gmir-passes=prelegalizer-combiner -gmir-validate",
        &ir,
    );
    assert_eq!(tally(&ran.err), [1, 0, 0]);
    ran.ok();
}

#[test]
fn passes_of_llvm_are_validated_in_turn() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let passes = "amdgpu-prelegalizer-combiner,legalizer,amdgpu-postlegalizer-combiner";
    let flags = format!("{GFX9} -gmir-validate-llvm={passes}");
    let ran = llc(&flags, &binary("add", "i64"));
    assert_eq!(tally(&ran.err), [3, 0, 0]);
    ran.ok();
}

#[test]
fn a_difference_is_an_error_that_can_be_seen_again() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let wrong = rules("G_ADD {\n(x, y) => (G_SUB x, y)\n}\nG_SUB {\nlegal s32\n}");
    let flags = format!("{} -gmir-validate", rules_flag(&wrong));
    let ran = llc(&flags, &binary("add", "i32"));
    assert_eq!(tally(&ran.err), [0, 0, 1]);
    let command = ran
        .err
        .lines()
        .find_map(|line| line.split_once("again: gmir "));
    let command = command.unwrap().1.to_owned();
    assert!(
        ran.err.contains("by `(x, y) => (G_SUB x, y)` ["),
        "{}",
        ran.err
    );
    ran.fails_with(
        1,
        "pass `legalizer/legalize` changed the meaning of function `f`",
    );

    run(GMIR, &command, "").fails_with(1, "differs");
    let before = command.split(' ').nth(1).unwrap();
    run(
        "llc-22",
        &format!("{GFX9} -run-pass=legalizer -o - {before}"),
        "",
    )
    .ok();
    std::fs::remove_dir_all(std::path::Path::new(before).parent().unwrap()).unwrap();
}

#[test]
fn a_function_that_is_not_fully_checked_gets_a_remark() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let ir = "define void @nowhere(i96 %x) {\nstore i96 %x, ptr addrspace(1) poison\nret void\n}";
    let ran = llc(&format!("{GFX9} -gmir-validate"), ir);
    let remark =
        "gmir: the verdict on function `nowhere` is `unknown`: no trial saw a defined result";
    assert!(
        ran.err.starts_with("remark: ") && ran.err.contains(remark),
        "{}",
        ran.err
    );
    ran.ok();
}
