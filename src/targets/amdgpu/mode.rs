//! The float mode that a function runs in, and the hardware register that holds it.

use super::Supports;
use crate::legalize::Builder;
use crate::mir::{DenormalMode, Flags, Function, Info, Marks, Module, Name, Operand, Ty, name};

/// A field of a hardware register, as `S_GETREG` and `S_SETREG` name it.
pub(super) const fn field(register: i64, offset: i64, bits: i64) -> i64 {
    register | offset << 6 | (bits - 1) << 11
}

pub(super) const MODE_REGISTER: i64 = 1;
pub(super) const SINGLE_DENORMALS: i64 = field(MODE_REGISTER, 4, 2);

const KEEP_ALL: u8 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Denormals {
    /// As in the mode register: bit 0 keeps denormal inputs, and bit 1 results.
    pub kept: u8,
    /// The mode is known only at run time.
    pub is_dynamic: bool,
}

impl Denormals {
    /// The header decides if it describes the function at all, as it does for llc; but it cannot say "dynamic".
    pub fn of(module: &Module, function: &Function, bits: u32) -> Denormals {
        let (input, output) = DenormalMode::of(module.function(function.name()), bits);
        let keys = match bits {
            32 => ["fp32-input-denormals", "fp32-output-denormals"],
            _ => ["fp64-fp16-input-denormals", "fp64-fp16-output-denormals"],
        };
        let keeps = |key, attribute| {
            if function.has_target_info() {
                is_on(function, key)
            } else {
                matches!(attribute, DenormalMode::Ieee | DenormalMode::Dynamic)
            }
        };
        let kept = u8::from(keeps(keys[0], input)) | u8::from(keeps(keys[1], output)) << 1;
        Denormals {
            kept,
            is_dynamic: [input, output].contains(&DenormalMode::Dynamic),
        }
    }

    pub fn in_hand(b: &mut Builder, bits: u32) -> Denormals {
        let key = match bits {
            32 => "single denormals",
            _ => "other denormals",
        };
        let packed = b.remembered(key, Name::NONE, |b| {
            let mode = Denormals::of(b.module(), b.function(), bits);
            // llc reads a missing header as one that keeps denormals, whatever the attributes say; so suit both.
            let is_in_doubt = mode.kept != 3 && !b.function().has_target_info();
            u64::from(mode.kept) | u64::from(mode.is_dynamic || is_in_doubt) << 2
        });
        Denormals {
            kept: packed as u8 & 3,
            is_dynamic: packed & 4 != 0,
        }
    }

    pub fn are_all_kept(self) -> bool {
        self.kept == KEEP_ALL && !self.is_dynamic
    }
}

/// Whether min and max quiet signalling NaNs, and output modifiers are ignored. Shaders run without.
pub(super) fn is_ieee(function: &Function) -> bool {
    is_on(function, "ieee")
}

/// A flag of the header's `mode`. Each is on unless the header says otherwise.
pub(super) fn is_on(function: &Function, flag: &str) -> bool {
    function.target_info(&["mode", flag]) != Some(Info::Bool(false))
}

/// Runs `emit` with denormal singles kept.
pub(super) fn keeping_denormals<T>(b: &mut Builder, emit: impl FnOnce(&mut Builder) -> T) -> T {
    let singles = Denormals::in_hand(b, 32);
    if singles.are_all_kept() {
        return emit(b);
    }
    let mut old = Operand::Imm(singles.kept.into());
    if singles.is_dynamic {
        old = b.reg_in_class(Ty::NONE, "sreg_32").into();
        let args = [
            Operand::Imm(SINGLE_DENORMALS),
            Operand::Physical(name!("mode"), Marks::IMPLICIT),
        ];
        b.instruction("S_GETREG_B32", Flags::NONE, &[old], &args, None);
    }
    set_single_denormals(b, Operand::Imm(KEEP_ALL.into()));
    let result = emit(b);
    set_single_denormals(b, old);
    result
}

fn set_single_denormals(b: &mut Builder, kept: Operand) {
    let others = Denormals::in_hand(b, 64);
    let field = Operand::Imm(SINGLE_DENORMALS);
    let (opcode, mut args) = match kept {
        // GFX10 has a faster instruction, which sets the mode of the other formats too.
        Operand::Imm(kept) if b.subtarget().supports("gfx10") && !others.is_dynamic => (
            "S_DENORM_MODE",
            vec![Operand::Imm(kept | i64::from(others.kept) << 2)],
        ),
        Operand::Imm(_) => ("S_SETREG_IMM32_B32", vec![kept, field]),
        _ => ("S_SETREG_B32", vec![kept, field]),
    };
    let mode = name!("mode");
    args.push(Operand::Physical(mode, Marks::IMPLICIT_DEF));
    args.push(Operand::Physical(mode, Marks::IMPLICIT));
    b.effect(opcode, &args);
}
