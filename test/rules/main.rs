//! The rule language: what rules decide, which subtarget a triple and flags choose, and what bad files are told.

mod added;
mod banks;
mod choices;
mod combiners;
mod decisions;
mod descriptions;
mod errors;
mod files;
mod passes;
mod subtargets;
#[path = "../support/mod.rs"]
mod support;
mod upgrade;

use gmir::internal::rules::{Query, RuleError, RuleFile, Rules};
use gmir::mir::{Opcode, Ty};

const TARGET: &str = "format 1
target toy
pointers 64, p3 32
feature fast, has_16bit
set Small = s8, s16
";

/// `text` starts on line 2 of `t.rules`.
fn load(text: &str) -> Result<Rules, RuleError> {
    Rules::parse(&[
        RuleFile::new("t.rules", format!("format 1\n{text}")),
        RuleFile::new("target.rules", TARGET),
    ])
}

fn parse(text: &str) -> Rules {
    load(text).unwrap_or_else(|error| panic!("{}", error.render()))
}

fn s(bits: u32) -> Ty {
    Ty::scalar(bits)
}

fn v(lanes: u32, bits: u32) -> Ty {
    Ty::vector(lanes, s(bits))
}

/// The action for `G_SHL` at `types`, or `none`.
fn decide(rules: &Rules, attrs: &str, types: &[Ty]) -> String {
    let subtarget = rules.subtarget("toy", "", attrs).unwrap();
    let decision = rules.decide(&subtarget, &Query::new(rules.table(Opcode::Shl), types));
    decision.map_or("none".into(), |decision| format!("{:?}", decision.action))
}

#[test]
fn the_manual_lists_the_lowerings_that_there_are() {
    let page = include_str!("../../docs/lowerings.md");
    let advice = "run `gmir rules lowerings > docs/lowerings.md`";
    assert!(
        page.trim() == gmir::internal::lowering_reference().trim(),
        "{advice}"
    );
}
