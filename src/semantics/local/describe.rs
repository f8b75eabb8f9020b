//! A claim about a value that failed, in words.

use std::fmt::Write;

use super::changes::{Changes, Claim};
use super::side::Kind;
use crate::semantics::Value;
use crate::semantics::machine::Machine;
use crate::semantics::number::Number;
use crate::semantics::program::Program;

/// How many of an instruction's operands are shown.
const MAX_OPERANDS: usize = 8;

/// Both instructions and their results, and what the input's was given. `machine` holds the trial.
pub(super) fn values<'g>(
    changes: &Changes,
    claim: Claim,
    before: &Program<'g>,
    values: [Value<'g>; 2],
    machine: &mut Machine,
) -> String {
    let regs = match claim {
        Claim::Twin(twin) => [twin; 2],
        Claim::Operand { regs, .. } => regs,
        Claim::Block(_) => return String::new(),
    };
    let [input, output] = &changes.sides;
    let [was, is] = values.map(|value| Number::of(value, machine));
    let replacement = output.quote(regs[1]);
    let mut text = format!(
        "{} differs from `{replacement}`\ninput:  {was}\noutput: {is}",
        changes.quote(claim)
    );
    let definition = input.definition(regs[0]);
    let definition = definition.filter(|&inst| input.kind(inst) != Kind::Phi);
    let sources = definition
        .into_iter()
        .flat_map(|it| input.function.sources(it));
    let given = sources.filter_map(|reg| Some((reg, before.pieces.read(reg)?)));
    for (index, (reg, value)) in given.take(MAX_OPERANDS).enumerate() {
        let heading = if index == 0 { "\ngiven:" } else { "" };
        let name = input.function.reg_name(reg);
        _ = write!(text, "{heading}\n  {name} = {}", Number::of(value, machine));
    }
    text
}
