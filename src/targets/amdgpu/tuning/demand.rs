//! Drops masks and sign extensions that reach their users only through PHIs, where those users ignore the upper bits.

use cranelift_entity::SecondaryMap;

use crate::mir::Opcode::*;
use crate::mir::{Flags, Function, Inst, Reg, Ty, Users};
use crate::targets::amdgpu::editor::Editor;

const WORD_BITS: u32 = 32;

pub(super) fn narrow_through_phis(function: &mut Function) {
    let is_word = |def: Reg| function.ty(def) == Ty::S32;
    let is_word_phi = |&inst: &Inst| {
        function.inst(inst).opcode == Phi && function.defs(inst)[0].reg().is_some_and(is_word)
    };
    let phis: Vec<Inst> = function.insts().filter(is_word_phi).collect();
    if phis.is_empty() {
        return;
    }
    let users = Users::of(function);
    let mut editor = Editor::new(function);
    let demands = demands_on(&editor, &users, &phis);
    let mut needless = Vec::new();
    for &phi in &phis {
        for place in 0..editor.function.args(phi).len() {
            // With another user the extension stays, and its source would only live longer.
            let input = editor.arg(phi, place).filter(|&it| users.has_one(it));
            if let Some((source, kept)) = input.and_then(|it| extension(&editor, it))
                && kept >= demands[phi]
            {
                needless.push((phi, place, source));
            }
        }
    }
    for (phi, place, source) in needless {
        editor.set_arg(phi, place, source);
    }
    editor.finish();
}

/// For each of `phis`, how many low bits of its value are read.
fn demands_on(editor: &Editor, users: &Users, phis: &[Inst]) -> SecondaryMap<Inst, u32> {
    let mut demands = SecondaryMap::new();
    for &phi in phis {
        let Some(value) = editor.result(phi) else {
            continue;
        };
        let others = users
            .iter(value)
            .filter(|&user| editor.function.inst(user).opcode != Phi);
        let read = others.map(|user| bits_read(editor, user));
        demands[phi] = read.max().unwrap_or(0);
    }
    // A PHI hands its demand on to the PHIs that feed it. Each can rise at most once for each bit.
    let mut risen = phis.to_vec();
    while let Some(phi) = risen.pop() {
        let inputs = editor.function.args(phi).iter().filter_map(|arg| arg.reg());
        for feeder in inputs.filter_map(|input| editor.defined_by(input, Phi)) {
            if demands[feeder] < demands[phi] {
                demands[feeder] = demands[phi];
                risen.push(feeder);
            }
        }
    }
    demands
}

/// How many low bits `user` reads of each operand that is a word and no constant.
fn bits_read(editor: &Editor, user: Inst) -> u32 {
    let function = &*editor.function;
    let bits = || match function.inst(user).opcode {
        // `nuw` and `nsw` speak of the upper bits.
        Trunc if function.inst(user).flags != Flags::NONE => None,
        Trunc => Some(function.ty(editor.result(user)?).bits()),
        SextInreg => function.args(user)[1].imm()?.try_into().ok(),
        And => Some(WORD_BITS - mask_of(editor, user)?.leading_zeros()),
        _ => match function.intrinsic(user)? {
            "llvm.amdgcn.mul.i24" | "llvm.amdgcn.mul.u24" => Some(24),
            _ => None,
        },
    };
    bits().unwrap_or(WORD_BITS)
}

/// The word that `value` is an extension of, and how many of its low bits are kept.
fn extension(editor: &Editor, value: Reg) -> Option<(Reg, u32)> {
    let maker = editor.definition(value)?;
    let kept = match editor.function.inst(maker).opcode {
        SextInreg => editor.function.args(maker)[1].imm()?.try_into().ok()?,
        And => mask_of(editor, maker)?.trailing_ones(),
        _ => return None,
    };
    Some((editor.arg(maker, 0)?, kept))
}

fn mask_of(editor: &Editor, and: Inst) -> Option<u32> {
    Some(editor.constant(editor.arg(and, 1)?)? as u32)
}
