//! Call sequences, and the calls that leave a block in its middle.
//!
//! A call stands between two frame pseudos, whose names start with `ADJCALLSTACK` on every target. Targets disagree
//! on whether `UP` or `DOWN` comes first, so the first of a block opens a sequence, and one of another name closes it.

use super::{Strictness, VerifyError};
use crate::mir::{Block, Function, Inst, Opcode};

/// No sequence is nested in another, and each ends in the block where it began.
pub(super) fn check_sequences(
    function: &Function,
    strictness: Strictness,
) -> Result<(), VerifyError> {
    for &block in function.layout() {
        let mut opener: Option<Inst> = None;
        for &inst in &function.block(block).insts {
            if !is_frame_pseudo(function, inst) {
                continue;
            }
            opener = match opener {
                None => Some(inst),
                Some(open) if function.opcode_name(open) != function.opcode_name(inst) => None,
                Some(_) => {
                    let message = "this call sequence begins inside another".to_owned();
                    return Err(VerifyError { inst, message });
                }
            };
        }
        match (opener, strictness) {
            (None, _) => {}
            (Some(inst), Strictness::Full) => {
                let message = "this call sequence does not end in its block".to_owned();
                return Err(VerifyError { inst, message });
            }
            // From here on, a block's first pseudo may as well close a sequence.
            (Some(_), Strictness::Llc) => break,
        }
    }
    Ok(())
}

/// The index in `block` of the instruction from which control passes to `successor`, if that is not the block's end:
/// the call of an `invoke`, or an `asm goto`.
pub(super) fn early_exit(function: &Function, block: Block, successor: Block) -> Option<usize> {
    let insts = function.block(block).insts.as_slice();
    let is_named = |inst: Inst, name: &str| function.opcode_name(inst) == name;
    if function.is_inline_asm_target(successor)
        && let Some(index) = insts.iter().rposition(|&it| is_named(it, "INLINEASM_BR"))
    {
        return Some(index);
    }
    if !function.is_landing_pad(successor) {
        return None;
    }
    // The call is the last target instruction before its frame ends, and that is before the label that ends the region.
    let region_end = insts.iter().rposition(|&it| is_named(it, "EH_LABEL"));
    let region = &insts[..region_end.unwrap_or(insts.len())];
    let frame_end = region.iter().rposition(|&it| is_frame_pseudo(function, it));
    let frame = &region[..frame_end.unwrap_or(region.len())];
    frame
        .iter()
        .rposition(|&inst| function.inst(inst).opcode == Opcode::Target)
}

fn is_frame_pseudo(function: &Function, inst: Inst) -> bool {
    function.inst(inst).opcode == Opcode::Target
        && function.opcode_name(inst).starts_with("ADJCALLSTACK")
}
