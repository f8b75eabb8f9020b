//! The float mode that a function runs in, and the hardware register that holds it.

use crate::legalize::{Builder, Op};
use crate::mir::{DenormalMode, Flags, Function, Marks, Module, Opcode, Operand, Reg, Ty};

/// A field of a hardware register, as `S_GETREG` and `S_SETREG` name it.
pub(super) const fn field(register: i64, offset: i64, bits: i64) -> i64 {
    register | offset << 6 | (bits - 1) << 11
}

pub(super) const MODE_REGISTER: i64 = 1;
pub(super) const SINGLE_DENORMALS: i64 = field(MODE_REGISTER, 4, 2);
/// The two words of the float environment: the mode, and the exceptions raised.
pub(super) const ENVIRONMENT: [i64; 2] = [field(MODE_REGISTER, 0, 23), field(3, 0, 5)];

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
        let keeps = |key, attribute| match function.has_header_key("machineFunctionInfo") {
            true => function
                .header_value(&["machineFunctionInfo", "mode", key])
                .is_none_or(|value| value != "false"),
            false => matches!(attribute, DenormalMode::Ieee | DenormalMode::Dynamic),
        };
        let kept = u8::from(keeps(keys[0], input)) | u8::from(keeps(keys[1], output)) << 1;
        Denormals {
            kept,
            is_dynamic: [input, output].contains(&DenormalMode::Dynamic),
        }
    }

    pub fn in_hand(b: &mut Builder, bits: u32) -> Denormals {
        let packed = b.remembered(
            if bits == 32 {
                "single denormals"
            } else {
                "other denormals"
            },
            |b| {
                let mode = Denormals::of(b.module(), b.function(), bits);
                // llc reads a missing header as one that keeps denormals, whatever the attributes say; so suit both.
                let is_in_doubt =
                    mode.kept != 3 && !b.function().has_header_key("machineFunctionInfo");
                u64::from(mode.kept) | u64::from(mode.is_dynamic || is_in_doubt) << 2
            },
        );
        Denormals {
            kept: packed as u8 & 3,
            is_dynamic: packed & 4 != 0,
        }
    }

    pub fn are_all_flushed(self) -> bool {
        self.kept == 0 && !self.is_dynamic
    }
}

/// Whether min and max quiet signalling NaNs, and output modifiers are ignored. Shaders run without.
pub(super) fn is_ieee(function: &Function) -> bool {
    function
        .header_value(&["machineFunctionInfo", "mode", "ieee"])
        .is_none_or(|value| value != "false")
}

/// Runs `emit` with denormal singles kept.
pub(super) fn keeping_denormals<T>(b: &mut Builder, emit: impl FnOnce(&mut Builder) -> T) -> T {
    let denormals = Denormals::in_hand(b, 32);
    let mode = b.name("mode");
    if denormals
        == (Denormals {
            kept: 3,
            is_dynamic: false,
        })
    {
        return emit(b);
    }
    let field = Operand::Imm(SINGLE_DENORMALS);
    let reads = Operand::Physical(mode, Marks::IMPLICIT);
    let set = |b: &mut Builder, value: Operand| {
        let name = if value.reg().is_some() {
            "S_SETREG_B32"
        } else {
            "S_SETREG_IMM32_B32"
        };
        b.instruction(
            name,
            Flags::NONE,
            &[],
            &[
                value,
                field,
                Operand::Physical(mode, Marks::IMPLICIT_DEF),
                reads,
            ],
            None,
        );
    };
    let mut old = Operand::Imm(denormals.kept.into());
    if denormals.is_dynamic {
        old = b.reg_in_class(Ty::NONE, "sreg_32").into();
        b.instruction("S_GETREG_B32", Flags::NONE, &[old], &[field, reads], None);
    }
    set(b, Operand::Imm(3));
    let result = emit(b);
    set(b, old);
    result
}

/// `G_GET_FPENV` and `G_SET_FPENV` take both words; `G_GET_FPMODE` and `G_SET_FPMODE` the first.
pub(super) fn access_environment(b: &mut Builder, op: &Op) {
    let value = op.defs().first().copied().unwrap_or_else(|| op.arg(0));
    let access = |(&field, at): (&i64, u32)| {
        let (name, defs, given) = match op.defs() {
            [] => (
                "llvm.amdgcn.s.setreg",
                vec![],
                Some(b.bits(value, at, Ty::S32).into()),
            ),
            _ => ("llvm.amdgcn.s.getreg", vec![b.reg(Ty::S32)], None),
        };
        let args: Vec<Operand> = [Operand::Intrinsic(b.name(name)), Operand::Imm(field)]
            .into_iter()
            .chain(given)
            .collect();
        b.keep(&Op::new(Opcode::IntrinsicWSideEffects, &defs, &args));
        defs
    };
    let count = if matches!(op.opcode, Opcode::GetFpenv | Opcode::SetFpenv) {
        2
    } else {
        1
    };
    let words: Vec<Reg> = ENVIRONMENT[..count]
        .iter()
        .zip([0, 32])
        .flat_map(access)
        .collect();
    if !words.is_empty() {
        let whole = b.join(b.ty(value), &words);
        b.finish(op, whole);
    }
}
