//! Drops masks and sign extensions that reach their users only through PHIs, where those users ignore the upper bits.

use cranelift_entity::SecondaryMap;

use crate::mir::Opcode::*;
use crate::mir::{Editor, Flags, Function, Inst, Reg, Ty, low_mask};

/// What the pass must be told of a target.
pub(crate) struct Facts {
    /// The type of the PHIs to look at, of at most 64 bits.
    pub word: Ty,
    /// How many low bits one of the target's own instructions reads of each word, if not all.
    pub bits_read: fn(&Function, Inst) -> Option<u32>,
}

pub(crate) fn narrow_through_phis(editor: &mut Editor, facts: &Facts) {
    let blocks = editor.layout().iter();
    let mut phis: Vec<Inst> = blocks.flat_map(|&block| editor.phis(block)).collect();
    phis.retain(|&phi| editor.opcode(phi) == Phi && editor.result_ty(phi) == facts.word);
    // Each with the source of its extension, and the number of bits that this keeps.
    let mut extended_inputs = Vec::new();
    for &phi in &phis {
        for (place, arg) in editor.args(phi).iter().enumerate() {
            // With another user the extension stays, and its source would only live longer.
            if let Some(input) = arg.reg()
                && editor.use_count(input) == 1
                && let Some((source, kept)) = extension(editor, input)
            {
                extended_inputs.push((phi, place, source, kept));
            }
        }
    }
    if extended_inputs.is_empty() {
        return;
    }
    let demands = demands_on(editor, facts, &phis);
    for (phi, place, source, kept) in extended_inputs {
        if kept >= demands[phi] {
            editor.set_arg(phi, place, source);
        }
    }
}

/// For each of `phis`, how many low bits of its value are read.
fn demands_on(editor: &Editor, facts: &Facts, phis: &[Inst]) -> SecondaryMap<Inst, u32> {
    let mut demands = SecondaryMap::new();
    for &phi in phis {
        let users = editor.results(phi).flat_map(|value| editor.users(value));
        let others = users.filter(|&user| editor.opcode(user) != Phi);
        let read = others.map(|user| bits_read(editor, facts, user).unwrap_or(facts.word.bits()));
        demands[phi] = read.max().unwrap_or(0);
    }
    // A PHI hands its demand on to the PHIs that feed it. Each can rise at most once for each bit.
    let mut risen = phis.to_vec();
    while let Some(phi) = risen.pop() {
        let inputs = editor.sources(phi);
        for feeder in inputs.filter_map(|input| editor.defined_by(input, Phi)) {
            if demands[feeder] < demands[phi] {
                demands[feeder] = demands[phi];
                risen.push(feeder);
            }
        }
    }
    demands
}

/// How many low bits `user` reads of each operand that is a word and no constant, if not all.
fn bits_read(editor: &Editor, facts: &Facts, user: Inst) -> Option<u32> {
    match editor.opcode(user) {
        // `nuw` and `nsw` speak of the upper bits.
        Trunc if editor.inst(user).flags != Flags::NONE => None,
        Trunc => Some(editor.ty(editor.result(user)?).bits()),
        SextInreg => editor.args(user)[1].imm()?.try_into().ok(),
        And => Some(u64::BITS - mask_of(editor, user)?.leading_zeros()),
        _ => (facts.bits_read)(editor, user),
    }
}

/// The word that `value` is an extension of, and how many of its low bits are kept.
fn extension(editor: &Editor, value: Reg) -> Option<(Reg, u32)> {
    let maker = editor.definition(value)?;
    let kept = match editor.opcode(maker) {
        SextInreg => editor.args(maker)[1].imm()?.try_into().ok()?,
        And => mask_of(editor, maker)?.trailing_ones(),
        _ => return None,
    };
    Some((editor.arg(maker, 0)?, kept))
}

fn mask_of(editor: &Editor, and: Inst) -> Option<u64> {
    let mask = editor.arg(and, 1)?;
    Some(editor.constant(mask)? as u64 & low_mask(editor.ty(mask).bits()))
}
