//! Checks a pass that turns calls into jumps. A jump does not say where its results go, so no trial can follow it.
//!
//! Each block must stay as it is, or else end in a jump that has the callee and the arguments of its last call. Between
//! that call and the return, registers may only have been copied back to where they came from.

use super::local::{Fault, Findings};
use crate::mir::{Block, Function, Inst, Opcode, Operand};

pub(super) fn check([before, after]: [&Function; 2]) -> Findings {
    let mut findings = Findings::default();
    for &block in before.layout() {
        if before.block(block).insts == after.block(block).insts {
            continue;
        }
        findings.changed += 1;
        findings.checked += 1;
        if let Err(reason) = check_block(before, after, block) {
            findings.fault = Some(Fault {
                details: format!(
                    "the jump that ends bb.{} {reason}",
                    before.block_number(block)
                ),
                suspects: Vec::new(),
            });
        }
    }
    findings
}

fn check_block(before: &Function, after: &Function, block: Block) -> Result<(), &'static str> {
    let require = |holds: bool, reason| holds.then_some(()).ok_or(reason);
    let old = telling(before, block);
    let new = telling(after, block);
    let (&jump, kept) = new.split_last().ok_or("is missing")?;
    let Some([call, way_back @ .., exit]) = old.strip_prefix(kept) else {
        return Err("follows other instructions than the call did");
    };
    require(
        passed(before, *call) == passed(after, jump),
        "has another callee or other arguments than the call",
    )?;
    require(
        before.stack_objects().is_empty() && before.fixed_stack_objects().is_empty(),
        "gives up a frame that has objects",
    )?;
    for &inst in way_back {
        require(is_copy(before, inst), "skips more than copies")?;
    }
    for &returned in before.args(*exit).iter().filter(|it| it.imm() != Some(0)) {
        let mut source = returned;
        for &copy in way_back.iter().rev() {
            if is_same_register(before.operands(copy)[0], source) {
                source = before.operands(copy)[1];
            }
        }
        require(is_same_register(source, returned), "returns another value")?;
    }
    Ok(())
}

/// All but debug instructions, and frame pseudos that take no stack.
fn telling(function: &Function, block: Block) -> Vec<Inst> {
    let is_idle = |inst| {
        function.is_debug(inst)
            || function.opcode_name(inst).starts_with("ADJCALLSTACK")
                && function.args(inst).first() == Some(&Operand::Imm(0))
    };
    let insts = function.block(block).insts.iter().copied();
    insts.filter(|&inst| !is_idle(inst)).collect()
}

/// The callee, and the registers that are read and that the block has written.
fn passed(function: &Function, call: Inst) -> Vec<Operand> {
    let is_written = |register| {
        let mut copies = function.insts().filter(|&it| is_copy(function, it));
        copies.any(|it| is_same_register(function.operands(it)[0], register))
    };
    let is_passed = |operand: &Operand| match *operand {
        Operand::Physical(_, marks) => !marks.defines() && is_written(*operand),
        _ => function.symbol(*operand).is_some(),
    };
    function
        .args(call)
        .iter()
        .copied()
        .filter(is_passed)
        .collect()
}

fn is_copy(function: &Function, inst: Inst) -> bool {
    use Opcode::{AssertAlign, AssertSext, AssertZext, Copy};
    matches!(
        function.opcode(inst),
        Copy | AssertSext | AssertZext | AssertAlign
    )
}

fn is_same_register(one: Operand, other: Operand) -> bool {
    match (one, other) {
        (Operand::Physical(one, _), Operand::Physical(other, _)) => one == other,
        _ => one.reg().is_some() && one.reg() == other.reg(),
    }
}
