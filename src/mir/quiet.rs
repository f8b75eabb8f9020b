//! Which floats are known to need no quieting.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use smallvec::{SmallVec, smallvec};

use super::Opcode::*;
use super::{Editor, Flags, Function, Inst, Operand, Reg, low_mask};

/// How many values are looked at for one question.
const MOST_SOURCES: usize = 12;

impl Function {
    /// Whether `inst` never gives a signalling NaN, whatever a combiner makes of it. Other arithmetic is quiet only
    /// while it stays: `x * 1.0` may become `x`, and so may the truncation of an extension.
    pub(crate) fn gives_quiet_float(&self, inst: Inst) -> bool {
        let data = self.inst(inst);
        matches!(
            data.opcode,
            Fcanonicalize | Fpext | Sitofp | Uitofp | FminnumIeee | FmaxnumIeee | Fldexp
        ) || data.flags.contains(Flags::NNAN) && data.opcode != Select
    }
}

impl Editor<'_> {
    /// Whether `reg` is never a signalling NaN.
    pub(crate) fn is_quiet(&self, reg: Reg) -> bool {
        self.all_sources(reg, |def| match (self.opcode(def), self.args(def)) {
            (Constant | Fconstant, &[constant]) => is_plain_number(constant),
            _ => self.gives_quiet_float(def),
        })
    }

    /// Whether `reg` is quiet, and flushed if the mode says so, for as long as no arithmetic is dropped.
    pub(crate) fn is_canonical(&self, reg: Reg) -> bool {
        self.all_sources(reg, |def| match (self.opcode(def), self.args(def)) {
            (Constant | Fconstant, &[constant]) => is_plain_number(constant),
            (Fadd | Fsub | Fmul | Fma | Fmad | Fcanonicalize, _) => true,
            (opcode, _) => matches!(opcode, Fpext | Fptrunc | Sitofp | Uitofp | Fldexp),
        })
    }

    /// Whether `is_good` holds for each instruction whose result `reg` may be, with either sign.
    fn all_sources(&self, reg: Reg, is_good: impl Fn(Inst) -> bool) -> bool {
        let mut found: SmallVec<[Reg; MOST_SOURCES]> = smallvec![reg];
        let mut next = 0;
        while let Some(&value) = found.get(next) {
            next += 1;
            let Some(def) = self.definition(self.current(value)) else {
                return false;
            };
            let handed_on = match (self.opcode(def), self.args(def)) {
                _ if is_good(def) => continue,
                (Fneg | Fabs | Fcopysign, [value, ..]) => std::slice::from_ref(value),
                (Select, [_, arms @ ..]) => arms,
                (Phi | BuildVector | FminnumIeee | FmaxnumIeee, inputs) => inputs,
                _ => return false,
            };
            for source in handed_on.iter().filter_map(|it| it.reg()) {
                if !found.contains(&source) {
                    found.push(source);
                }
                if found.len() > MOST_SOURCES {
                    return false;
                }
            }
        }
        true
    }
}

/// Whether a constant is neither a signalling NaN nor a denormal, in any format of its size.
fn is_plain_number(constant: Operand) -> bool {
    fn is_plain<F: Float>(bits: u64) -> bool {
        let number = F::from_bits(bits.into());
        !number.is_signaling() && !number.is_denormal()
    }
    let (width, bits) = match constant {
        Operand::Float { format, bits } => (format.bits(), bits),
        Operand::Int { bits, value } => (bits, value as u64 & low_mask(bits)),
        _ => return false,
    };
    match width {
        16 => is_plain::<Half>(bits) && is_plain::<BFloat>(bits),
        32 => is_plain::<Single>(bits),
        64 => is_plain::<Double>(bits),
        _ => false,
    }
}
