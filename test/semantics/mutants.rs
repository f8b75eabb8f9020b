//! Damages right outputs, and counts how many of those that change the meaning the default trials catch.
//!
//! A mutant that the trials pass goes to the prover. It counts as unchanged only if that proves it, and none is skipped.

use std::sync::LazyLock;
use std::time::Duration;

use gmir::internal::semantics::{Solver, Validator, Verdict};
use gmir::internal::text::{Style, print_function};
use gmir::pipeline::Pipeline;
use rayon::prelude::*;
use regex::Regex;

use crate::support::amdgpu;

const FILES: [&str; 13] = [
    "artifacts",
    "saturate",
    "load-flat/s32",
    "load-flat/v4s16",
    "add",
    "logic",
    "shift",
    "bits",
    "compare",
    "overflow",
    "min-max",
    "memory",
    "load-flat/s64",
];

/// A pattern, and what takes the place of one match.
const CHANGES: [(&str, &str); 16] = [
    (r"G_CONSTANT i32 (\d{1,8})\b", "G_CONSTANT i32 1$1"),
    (r"G_CONSTANT i32 -", "G_CONSTANT i32 "),
    (r"G_CONSTANT i64 \d+", "G_CONSTANT i64 0"),
    ("G_ADD ", "G_SUB "),
    ("G_OR ", "G_AND "),
    ("G_XOR ", "G_OR "),
    ("G_LSHR ", "G_ASHR "),
    ("G_UMIN ", "G_SMIN "),
    ("G_ZEXTLOAD ", "G_SEXTLOAD "),
    ("G_ZEXTLOAD ", "G_LOAD "),
    ("G_SEXT ", "G_ZEXT "),
    (r"intpred\(u", "intpred(s"),
    ("= G_SHL ", "= nuw G_SHL "),
    ("= G_ADD ", "= nsw G_ADD "),
    ("= G_OR ", "= disjoint G_OR "),
    (r"G_SEXT_INREG (%\d+), \d+", "G_SEXT_INREG $1, 5"),
];

/// What the prover may spend on a mutant.
const PROOF_STEPS: u64 = 10_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Fate {
    Caught,
    /// The trials passed it, and it is proved to change nothing.
    Harmless,
    /// The trials passed it, and the prover found a difference.
    Missed,
    /// The trials passed it, and the prover gave up.
    Undecided,
}

/// The first few mutants of `text` for each change.
fn mutants(text: &str) -> Vec<String> {
    static PATTERNS: LazyLock<[Regex; CHANGES.len()]> =
        LazyLock::new(|| CHANGES.map(|change| Regex::new(change.0).unwrap()));
    let mut all = Vec::new();
    for (pattern, (_, change)) in PATTERNS.iter().zip(CHANGES) {
        for found in pattern.find_iter(text).take(3) {
            let (kept, rest) = text.split_at(found.start());
            all.push(format!("{kept}{}", pattern.replace(rest, change)));
        }
    }
    all
}

fn fates(pipeline: &Pipeline, name: &str) -> Vec<Fate> {
    let tester = Validator::new(pipeline.semantics()).with_subtarget(pipeline.subtarget());
    let prover = tester
        .clone()
        .with_proofs(Solver::Embedded, Duration::from_secs(600))
        .with_proof_steps(PROOF_STEPS);
    let source = std::fs::read_to_string(format!("test/amdgpu/{name}.mir")).unwrap();
    let file = pipeline.parse(&source).unwrap();
    let mut fates = Vec::new();
    for before in &file.functions {
        let mut after = before.clone();
        pipeline.worker().run(&file.module, &mut after).unwrap();
        let verdict = tester.check(&file.module, before, &after);
        assert!(verdict.holds(), "{name}: {}: {verdict}", before.name());
        for text in mutants(&print_function(&after, Style::Simplified)) {
            let mutant = &pipeline.parse(&text).unwrap().functions[0];
            fates.push(match tester.check(&file.module, before, mutant) {
                Verdict::Differs(_) => Fate::Caught,
                _ => match prover.check(&file.module, before, mutant) {
                    Verdict::Proved => Fate::Harmless,
                    Verdict::Differs(_) => Fate::Missed,
                    _ => Fate::Undecided,
                },
            });
        }
    }
    fates
}

#[test]
fn the_trials_catch_nearly_every_mutant_that_changes_the_meaning() {
    let pipeline = amdgpu("bonaire");
    let fates: Vec<Fate> = FILES
        .par_iter()
        .flat_map_iter(|name| fates(&pipeline, name))
        .collect();
    let count = |fate| fates.iter().filter(|&&it| it == fate).count();
    let [caught, harmless, missed, undecided] =
        [Fate::Caught, Fate::Harmless, Fate::Missed, Fate::Undecided].map(count);
    let counts =
        format!("{caught} caught, {harmless} harmless, {missed} missed, {undecided} undecided");
    println!("{counts}");
    assert!(
        caught > 200 && 100 * caught >= 97 * (caught + missed + undecided),
        "{counts}"
    );
}
