//! Random chains of operations, compiled to the end. One operation at a time shows neither what views make of several,
//! nor what LLVM's later passes make of gmir's forms. `GMIR_SEED` draws other functions.

mod operations;
mod writer;

use rayon::prelude::*;

use crate::{has_plugin_and, llc};
use writer::Writer;

const FUNCTIONS: usize = 150;

/// GFX11 is left out, as LLVM cannot select every truncation for its 16-bit registers.
const TARGETS: [&str; 7] = [
    "-mtriple=x86_64-linux-gnu -gmir-add-rules=test/x86/Inputs/every-vector",
    "-mtriple=x86_64-linux-gnu -mcpu=x86-64-v3 -gmir-add-rules=test/x86/Inputs/every-vector",
    "-mtriple=aarch64-linux-gnu",
    "-mtriple=riscv64-linux-gnu -mattr=+m,+d",
    "-mtriple=riscv32-linux-gnu -mattr=+m,+zbb,+zfh",
    "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx900",
    "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx942",
];

/// A chain, and then two branches with a chain in each, whose results meet for one more.
fn function(name: &str, random: fastrand::Rng) -> String {
    let mut writer = Writer::new(random);
    let ty = writer.any_type();
    writer.load(ty);
    operations::chain(&mut writer, 2..8);
    let start = writer.recent();
    let condition = writer.condition();
    writer.line(&format!("br i1 {condition}, label %left, label %right"));

    let mut incoming = Vec::new();
    for block in ["left", "right"] {
        writer.branch(block, |writer| {
            operations::chain(writer, 0..4);
            writer.store_recent();
            incoming.push(format!("[{}, %{block}]", writer.operand(start.ty)));
            writer.line("br label %join");
        });
    }
    writer.line("join:");
    writer.define(
        start.ty,
        &format!("phi {} {}", start.ty, incoming.join(", ")),
    );
    operations::chain(&mut writer, 1..5);
    writer.store_recent();
    writer.store_recent();
    writer.finish(name)
}

/// What went wrong with these functions, if anything did.
fn fault(flags: &str, ir: &str) -> Option<String> {
    let checks = "-global-isel-abort=1 -verify-machineinstrs -gmir-validate -filetype=null";
    let ran = llc(&format!("{flags} {checks}"), ir);
    // Some chains compute poison, and leave changes that no trial can judge.
    let is_fine = ran.code == Some(0) && ran.err.contains(" 0 differ");
    (!is_fine).then_some(ran.err)
}

#[test]
fn chains_of_operations_keep_their_meaning_and_are_selected() {
    if !has_plugin_and(&["llc-22"]) {
        return;
    }
    let seed = std::env::var("GMIR_SEED").map_or(0, |seed| seed.parse().expect("a number"));
    let mut random = fastrand::Rng::with_seed(seed);
    let mut jobs = Vec::new();
    for target in TARGETS {
        for level in ["-O0", "-O2"] {
            let draw = |number: usize| function(&format!("f{number}"), random.fork());
            let functions: Vec<String> = (0..FUNCTIONS).map(draw).collect();
            jobs.push((format!("{target} {level}"), functions));
        }
    }
    let findings: Vec<String> = jobs
        .par_iter()
        .filter_map(|(flags, functions)| {
            let of_all = fault(flags, &functions.concat())?;
            let alone = |ir: &String| Some(format!("{ir}{}", fault(flags, ir)?));
            let finding = functions.iter().find_map(alone).unwrap_or(of_all);
            Some(format!("{flags}\n{finding}"))
        })
        .collect();
    assert!(findings.is_empty(), "{}", findings.join("\n"));
}
