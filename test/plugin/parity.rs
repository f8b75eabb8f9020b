//! The plugin and the route through text give the same functions.

use std::collections::HashMap;
use std::path::Path;

use rayon::prelude::*;
use regex::{Captures, Regex};

use crate::support::{LLC, files, run};
use crate::{GFX9, has_plugin_and, llc};

/// For a file that names no target, by a word in its path. Any other is for a GPU.
const FOLDER_TARGETS: [(&str, &str); 3] = [
    ("x86", "-mtriple=x86_64-linux-gnu"),
    ("aarch64", "-mtriple=aarch64-linux-gnu"),
    ("riscv", "-mtriple=riscv64-linux-gnu -mattr=+m,+a,+d"),
];

/// The target of the file's first RUN line, or else its own triple, or else that of its folder.
fn target_flags(path: &str, ir: &str) -> String {
    let line = ir.lines().find(|line| line.contains("RUN:")).unwrap_or("");
    let is_target_flag = |word: &&str| {
        ["-mtriple=", "-mcpu=", "-mattr="]
            .iter()
            .any(|flag| word.starts_with(flag))
    };
    let flags: Vec<&str> = line.split_whitespace().filter(is_target_flag).collect();
    if flags.is_empty() && !ir.contains("target triple") {
        let known = FOLDER_TARGETS.iter().find(|(word, _)| path.contains(word));
        return known.map_or(GFX9, |(_, flags)| flags).to_owned();
    }
    flags.join(" ")
}

/// Each function's frame, tables and body, with its registers and blocks numbered in order of appearance.
fn canonical(mir: &str) -> Vec<String> {
    // Text does not keep which of a block's predecessors came first, nor registers that nothing names.
    let noise = Regex::new(r"(?m)^registers:.*\n(  .*\n)*|^ *;.*\n|^noPhis:.*\n").unwrap();
    // Only the plugin tells a new block which block of the IR it belongs to.
    let source_block = Regex::new(r"(?m)^(  bb\.\d+)(\.[\w.-]+| \(%ir-block\.\d+\)):").unwrap();
    let numbered = Regex::new(r"(%|bb\.)(\d+)").unwrap();
    let renumber = |function: &str| {
        // What a failed function still holds is thrown away.
        if function.contains("failedISel:      true") {
            return "failed".to_owned();
        }
        let mut numbers = HashMap::new();
        let text = noise.replace_all(function, "");
        let text = source_block.replace_all(&text, "$1:");
        let renumbered = numbered.replace_all(&text, |found: &Captures| {
            let next = numbers.len();
            let number = numbers.entry(found[0].to_owned()).or_insert(next);
            format!("{}{number}", &found[1])
        });
        renumbered.into_owned()
    };
    mir.split("\n---\n").skip(1).map(renumber).collect()
}

/// The first difference between the two routes, if there is one.
fn difference(path: &str, ir: &str, rules: &Path) -> Option<String> {
    let target = target_flags(path, ir);
    let stopped =
        format!("{target} -global-isel -global-isel-abort=2 -stop-after=irtranslator -o -");
    let before = run("llc-22", &stopped, ir);
    // Some programs are there because one of LLVM's combiners dies of them, and so have no route through text.
    if before.code.is_none() && path.starts_with("test/programs/") {
        return None;
    }
    let common = format!("{target} -global-isel-abort=2 -verify-machineinstrs");
    let direct = llc(
        &format!(
            "{common} -gmir-rules={} -gmir-passes=legalizer -stop-before=instruction-select",
            rules.display()
        ),
        ir,
    )
    .ok();

    // The plugin always knows the code model, and x86's last passes need it.
    let common = format!("{common} -code-model=small");
    let legal = run(
        LLC,
        &format!("{common} -O2 -run-pass=legalizer,regbankselect"),
        before.ok(),
    )
    .ok();
    let piped = run(
        "llc-22",
        &format!("{target} -x mir -run-pass=none -o -"),
        legal,
    )
    .ok();
    // Both are read and printed by llc once more, as that settles what the text leaves open.
    let direct = run(
        "llc-22",
        &format!("{target} -x mir -run-pass=none -o -"),
        direct,
    )
    .ok();

    let (direct, piped) = (canonical(&direct), canonical(&piped));
    assert!(!direct.is_empty() && direct.len() == piped.len());
    let (direct, piped) = direct
        .iter()
        .zip(&piped)
        .find(|(one, other)| one != other)?;
    let diff = similar::TextDiff::from_lines(piped, direct);
    Some(diff.unified_diff().header("text", "plugin").to_string())
}

/// On the route through text, LLVM's combiners see every function. With these rules, they do in the plugin too.
fn rules_without_admission() -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for path in files("legalize-rules", "rules") {
        if !path.ends_with("admission.rules") {
            let new_path = copy.path().join(&path);
            std::fs::create_dir_all(new_path.parent().unwrap()).unwrap();
            std::fs::copy(path, new_path).unwrap();
        }
    }
    copy
}

#[test]
fn every_ir_test_gives_the_same_functions() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let rules = rules_without_admission();
    let differences: Vec<String> = files("test", "ll")
        .par_iter()
        // The plugin itself lowers the calls of this file, so they have no route through text.
        .filter(|path| !path.ends_with("x86-calls.ll"))
        .filter_map(|path| {
            let found = difference(
                path.to_str().unwrap(),
                &std::fs::read_to_string(path).unwrap(),
                rules.path(),
            )?;
            Some(format!("{}\n{found}", path.display()))
        })
        .collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
