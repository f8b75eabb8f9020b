//! One instruction moves a lane to a general register. Only the banks tell that it goes there.

use super::{in_class, is_in_sse, pair, replace};
use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, InstData, Operand, Reg, Ty, name};
use crate::rules::Subtarget;
use crate::targets::x86::emit::{has_feature, has_vex};

/// So many copies, truncations and shifts are followed back.
const MOST_STEPS: usize = 8;

/// Which extractions a subtarget has.
#[derive(Clone, Copy)]
pub(super) struct Extractions {
    has_vex: bool,
    /// SSE2 has only that of 16 bits.
    has_all_sizes: bool,
}

impl Extractions {
    pub fn of(subtarget: &Subtarget) -> Extractions {
        Extractions {
            has_vex: has_vex(subtarget),
            has_all_sizes: has_feature(subtarget, "sse4_1"),
        }
    }

    /// In the place of `inst`, a copy, truncation, shift or mask that gives one lane, or that with zeros above it.
    pub fn extract(self, editor: &mut Editor, inst: Inst) -> Option<()> {
        let result = editor.result(inst).filter(|&it| !is_in_sse(editor, it))?;
        let ty = Some(editor.ty(result)).filter(|it| it.is_scalar())?;
        let source = editor.arg(inst, 0)?;
        let (value, bits) = match editor.opcode(inst) {
            And => match editor.constant(editor.arg(inst, 1)?)? {
                0xff if ty.bits() >= 32 => (source, 8),
                0xffff if ty.bits() >= 32 => (source, 16),
                _ => return None,
            },
            Lshr => {
                let amount = u32::try_from(editor.constant(editor.arg(inst, 1)?)?).ok()?;
                let kept = ty.bits().checked_sub(amount)?;
                if kept == 0 || ty.bits() < 32 {
                    return None;
                }
                (result, kept)
            }
            Copy if !is_in_sse(editor, source) => return None,
            _ => (result, ty.bits()),
        };
        let (vector, at) = place_in_vector(editor, value, bits)?;
        // A plain move reads the lowest lane.
        if at == 0 && bits == ty.bits() || !at.is_multiple_of(bits) {
            return None;
        }
        let names = match bits {
            16 => [name!("PEXTRWrri"), name!("VPEXTRWrri")],
            _ if !self.has_all_sizes => return None,
            8 => [name!("PEXTRBrri"), name!("VPEXTRBrri")],
            32 => [name!("PEXTRDrri"), name!("VPEXTRDrri")],
            64 => [name!("PEXTRQrri"), name!("VPEXTRQrri")],
            _ => return None,
        };
        let data = InstData::target(names[usize::from(self.has_vex)]);
        let vector = in_class(editor, inst, vector, name!("vr128"));
        let args = [vector, Operand::Imm((at / bits).into())];
        let (made, class) = match bits {
            64 => (Ty::S64, name!("gr64")),
            _ => (Ty::S32, name!("gr32")),
        };
        if made == ty {
            replace(editor, inst, data, class, &args);
        } else {
            let word = editor.reg_in_class(made, class);
            editor.insert(inst, data, &[word], &args);
            let resizing = if ty == Ty::S64 { Zext } else { Trunc };
            editor.replace(inst, resizing, &[word.into()]);
        }
        Some(())
    }
}

/// Each block that wants a lane in a general register has its own copy from the other bank. One serves them all.
pub(super) fn leave_vectors_once(editor: &mut Editor) {
    let moves_out = |editor: &Editor, user: Inst| {
        let copy = editor.result(user).filter(|_| editor.opcode(user) == Copy);
        copy.is_some_and(|it| editor.reg(it).class == name!("gpr"))
    };
    let shared = editor.find_all(|editor, inst| {
        let lane = editor.result(inst).filter(|_| editor.opcode(inst) == Trunc);
        lane.is_some_and(|lane| {
            editor.use_count(lane) > 1
                && is_in_sse(editor, lane)
                && editor.users(lane).all(|it| moves_out(editor, it))
        })
    });
    for inst in shared {
        let (Some(lane), Some(vector)) = (editor.result(inst), editor.arg(inst, 0)) else {
            continue;
        };
        let in_sse = editor.compute(inst, Trunc, editor.ty(lane), &[vector.into()]);
        editor.set_class(in_sse, editor.reg(lane).class);
        editor.set_class(lane, name!("gpr"));
        editor.replace(inst, Copy, &[in_sse.into()]);
    }
    editor.commit();
}

/// The register of 128 bits that holds the lowest `bits` of `value`, and their place in it.
fn place_in_vector(editor: &Editor, mut value: Reg, bits: u32) -> Option<(Reg, u32)> {
    let mut at = 0;
    for _ in 0..MOST_STEPS {
        let ty = Some(editor.ty(value)).filter(|it| it.is_scalar() && at + bits <= it.bits())?;
        if ty.bits() == 128 {
            return is_in_sse(editor, value)
                .then(|| before_shuffle(editor, value, at, bits).unwrap_or((value, at)));
        }
        let maker = editor.definition(value)?;
        match editor.opcode(maker) {
            Copy | Trunc => {}
            Lshr => at += u32::from(u8::try_from(editor.constant(pair(editor, maker)?[1])?).ok()?),
            _ => return None,
        }
        value = editor.arg(maker, 0)?;
    }
    None
}

/// Where the bits lay before a `PSHUFD` brought them to their place in `vector`.
fn before_shuffle(editor: &Editor, vector: Reg, at: u32, bits: u32) -> Option<(Reg, u32)> {
    let shuffle = editor.definition(editor.arg(editor.defined_by(vector, Copy)?, 0)?)?;
    if ![name!("PSHUFDri"), name!("VPSHUFDri")].contains(&editor.inst(shuffle).name) {
        return None;
    }
    let order = editor.args(shuffle)[1].imm()? as u32;
    let earlier_place = |bit: u32| 32 * (order >> (bit / 32 * 2) & 3) + bit % 32;
    let stayed_together = earlier_place(at + bits - 1) == earlier_place(at) + bits - 1;
    Some((editor.arg(shuffle, 0)?, earlier_place(at))).filter(|_| stayed_together)
}
