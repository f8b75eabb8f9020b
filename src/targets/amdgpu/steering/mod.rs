//! Steers LLVM's bank selector, so that no value that differs between lanes lives in a scalar register.
//!
//! That selector knows nothing of control flow. It takes the vector bank where an operand has it, or the instruction
//! needs it. That is right for data divergence, and leaves two gaps: a PHI where lanes meet, and a value that is read after
//! a loop which lanes leave one by one. So each such read gets a PHI at the loop's exit, and each divergent PHI gets its
//! bank here. No `s1` PHI stays, which leaves LLVM's lowering of lane masks nothing to merge.

mod counters;
mod exits;
mod masks;
mod truths;

use smallvec::SmallVec;

use super::Supports;
use super::selectable;
use super::uniformity::Uniformity;
use super::wave::Wave;
use crate::legalize::Refusal;
use crate::mir::{Block, Function, Inst, InstData, Module, Name, Opcode, Reg, Ty, name};
use crate::rules::Subtarget;
pub(super) use truths::keep_in_words;

/// Runs last, on a legal function.
pub(super) fn steer(
    function: &mut Function,
    subtarget: &Subtarget,
    module: &Module,
) -> Result<(), Refusal> {
    if function.layout().len() == 1 {
        return Ok(());
    }
    masks::keep_scalar(function, Wave::of(subtarget));
    let uniformity = Uniformity::of(function);
    exits::close_loops(function, &uniformity)?;
    if keep_in_words(function) && subtarget.supports("real_true16") {
        selectable::avoid_short_truncations(function);
    }
    counters::keep_scalar_without_lanes(function, module, &uniformity)?;
    for block in function.layout().to_vec() {
        keep_by_lane(function, &uniformity, block);
    }
    exits::copy_in_loops(function, subtarget, &uniformity);
    masks::rejoin_first(function);
    Ok(())
}

fn phis(function: &Function) -> Vec<(Block, Inst)> {
    let of_block = |&block: &Block| function.phis(block).map(move |phi| (block, phi));
    function.layout().iter().flat_map(of_block).collect()
}

/// Gives the divergent PHIs of `block` the vector bank.
fn keep_by_lane(function: &mut Function, uniformity: &Uniformity, block: Block) {
    let is_open = |def: Reg| !uniformity.is_uniform(def) && function.reg(def).class.is_none();
    let divergent: SmallVec<[Inst; 8]> = function
        .phis(block)
        .filter(|&phi| function.results(phi).any(is_open))
        .collect();
    // LLVM's combiner may replace a PHI of a narrow scalar by one of its extension, which has lost the bank.
    let is_narrow = |def: Reg| matches!(function.ty(def), Ty::S16 | Ty::S32);
    let mut narrow = divergent.clone();
    narrow.retain(|phi| function.results(*phi).any(is_narrow));
    hide_from_users(function, block, &narrow);
    for phi in divergent {
        if let Some(result) = function.defs(phi)[0].reg() {
            function.reg_mut(result).class = name!("vgpr");
        }
    }
}

/// Gives each of these PHIs of `block` a new result, whose only user is a `G_FREEZE`. LLVM's combiner does not look through
/// that, as it does through a copy, and its selector makes a copy of it.
fn hide_from_users(function: &mut Function, block: Block, phis: &[Inst]) {
    let mut freezes: SmallVec<[Inst; 8]> = SmallVec::new();
    for &phi in phis {
        let Some(visible) = function.defs(phi)[0].reg() else {
            continue;
        };
        let hidden = function.add_reg(function.ty(visible));
        function.operands_mut(phi)[0] = hidden.into();
        let mut data = InstData::new(Opcode::Freeze);
        data.origin = function.inst(phi).origin;
        freezes.push(function.make_inst(data, &[visible.into()], &[hidden.into()]));
    }
    if !freezes.is_empty() {
        let place = function.phis(block).count();
        function
            .block_mut(block)
            .insts
            .splice(place..place, freezes);
    }
}

/// Makes `phi` a machine `PHI`, which LLVM leaves alone. Its result gets `class`, unless it has one.
///
/// A `G_PHI` can be kept out of the scalar bank, but not in it: LLVM takes the vector bank if it meets a back edge.
fn select_phi(function: &mut Function, phi: Inst, class: &str) {
    let Some(result) = function.results(phi).next() else {
        return;
    };
    if matches!(function.reg(result).class.as_str(), "" | "sgpr") {
        function.reg_mut(result).class = Name::new(class);
    }
    let name = name!("PHI");
    let data = function.inst_mut(phi);
    data.opcode = Opcode::Target;
    data.name = name;
}

/// The class of scalar registers for a value of this type.
fn scalar_class(ty: Ty) -> String {
    match ty.bits() {
        ..=32 => "sreg_32".to_owned(),
        64 => "sreg_64".to_owned(),
        bits => format!("sgpr_{bits}"),
    }
}

/// The class of vector registers for a value of this type.
fn vector_class(subtarget: &Subtarget, ty: Ty) -> String {
    let aligns_pairs = subtarget.supports("gfx90a_insts") || subtarget.supports("gfx1250_insts");
    match ty.bits() {
        16 if subtarget.supports("real_true16") => "vgpr_16".to_owned(),
        ..=32 => "vgpr_32".to_owned(),
        bits if aligns_pairs => format!("vreg_{bits}_align2"),
        bits => format!("vreg_{bits}"),
    }
}
