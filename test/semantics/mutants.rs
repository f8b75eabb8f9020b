//! Damages right outputs, and counts how many of those that change the meaning the default trials catch.
//!
//! A mutant that the trials pass goes to the prover. It counts as unchanged only if that proves it.

use std::time::Duration;

use gmir::semantics::{Solver, Validator, Verdict};
use gmir::text::{Style, print_function};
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
    (r"G_CONSTANT i32 (\d)", "G_CONSTANT i32 1$1"),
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

#[test]
fn the_trials_catch_nearly_every_mutant_that_changes_the_meaning() {
    let pipeline = amdgpu("bonaire");
    let validator = Validator::new(pipeline.semantics());
    let changes = CHANGES.map(|(pattern, change)| (Regex::new(pattern).unwrap(), change));
    let of_file = |name: &&str| {
        let file = pipeline
            .parse(&std::fs::read_to_string(format!("test/amdgpu/{name}.mir")).unwrap())
            .unwrap();
        let mut tally = [0, 0];
        for before in &file.functions {
            let mut after = before.clone();
            pipeline.worker().run(&file.module, &mut after).unwrap();
            if validator
                .clone()
                .with_proofs(Solver::Embedded, Duration::from_secs(2))
                .check(&file.module, before, &after)
                != Verdict::Proved
            {
                continue;
            }
            let text = print_function(&after, Style::Simplified);
            for (pattern, change) in &changes {
                for at in pattern.find_iter(&text).map(|found| found.start()).take(4) {
                    let Ok(mutant) = pipeline.parse(&format!(
                        "{}{}",
                        &text[..at],
                        pattern.replace(&text[at..], *change)
                    )) else {
                        continue;
                    };
                    let judge = |validator: &Validator| {
                        validator.check(&file.module, before, &mutant.functions[0])
                    };
                    match judge(&validator) {
                        Verdict::Differs(_) => tally[0] += 1,
                        _ => {
                            tally[1] += u32::from(
                                judge(
                                    &validator
                                        .clone()
                                        .with_proofs(Solver::Embedded, Duration::from_secs(10)),
                                ) != Verdict::Proved,
                            )
                        }
                    }
                }
            }
        }
        tally
    };
    let [caught, missed] = FILES.par_iter().map(of_file).reduce(
        || [0, 0],
        |sum, tally| [sum[0] + tally[0], sum[1] + tally[1]],
    );
    println!("caught {caught}, missed {missed}");
    assert!(
        caught > 200 && f64::from(caught) >= 0.97 * f64::from(caught + missed),
        "caught {caught}, missed {missed}"
    );
}
