//! The forms in which the instruction of a case is tried: all that its types leave open.

use super::cases::Case;
use crate::mir::{Opcode, Predicate, Ty};

/// One form of an instruction.
#[derive(Clone, Default)]
pub(super) struct Variation {
    /// The operand that is not a register, if the opcode has one.
    pub operand: Option<String>,
    /// Such as `nuw`.
    pub flags: &'static str,
    /// The scope and ordering of an atomic access, if it is not plainly `monotonic`.
    pub ordering: Option<&'static str>,
    /// Makes the last register operand this constant.
    pub constant: Option<i64>,
}

impl Variation {
    /// What sets it apart, as it would stand after the types in a message.
    pub fn describe(&self) -> String {
        let constant = self.constant.map(|value| format!("by {value}"));
        let parts = [
            self.operand.as_deref(),
            Some(self.flags).filter(|flags| !flags.is_empty()),
            self.ordering,
            constant.as_deref(),
        ];
        parts
            .into_iter()
            .flatten()
            .flat_map(|it| [" ", it])
            .collect()
    }
}

/// One form for each predicate, or for each of a few telling immediates, masks or constants.
pub(super) fn plain(case: &Case) -> Vec<Variation> {
    let mut operands = operands(case);
    operands.dedup();
    if operands.is_empty() {
        return vec![Variation::default()];
    }
    let with_operand = |operand| Variation {
        operand: Some(operand),
        ..Variation::default()
    };
    operands.into_iter().map(with_operand).collect()
}

/// Those and more, for a case whose rules ask about the instruction: with flags, other orderings, or a constant operand.
pub(super) fn all(case: &Case) -> Vec<Variation> {
    const ORDERINGS: [&str; 2] = ["seq_cst", "syncscope(\"singlethread\") seq_cst"];
    let plain = plain(case);
    let mut forms = plain.clone();
    for base in &plain {
        for &flags in flag_sets(case.opcode) {
            forms.push(Variation {
                flags,
                ..base.clone()
            });
        }
    }
    // One form is enough for the rest, and the last is the least likely to be trivial.
    let base = &plain[plain.len() - 1];
    if case.query.atomic {
        forms.extend(ORDERINGS.map(|ordering| Variation {
            ordering: Some(ordering),
            ..base.clone()
        }));
    }
    if takes_constant(case) {
        forms.extend([0, 1, 5, 8, -1].map(|value| Variation {
            constant: Some(value),
            ..base.clone()
        }));
    }
    forms
}

fn flag_sets(opcode: Opcode) -> &'static [&'static str] {
    use Opcode::*;
    match opcode {
        Add | Sub | Mul | Shl | Trunc => &["nuw", "nsw"],
        Lshr | Ashr | Udiv | Sdiv => &["exact"],
        Or => &["disjoint"],
        Zext | Uitofp => &["nneg"],
        Freeze | Fshl | Fshr | Fconstant => &[],
        // The others whose names start so are about floats.
        _ if opcode.name().starts_with("G_F") => {
            &["nnan", "nnan ninf nsz arcp contract afn reassoc"]
        }
        _ => &[],
    }
}

/// Whether the last of several register operands is a number, and not a pointer.
fn takes_constant(case: &Case) -> bool {
    let (_, count) = case.opcode.min_operands();
    let types: Vec<Ty> = (0..count)
        .filter_map(|at| case.type_in(case.opcode.arg_slot(at)))
        .collect();
    matches!(types[..], [_, .., last] if last.lane().is_scalar())
}

/// None, for an opcode whose operands are all registers.
fn operands(case: &Case) -> Vec<String> {
    use Opcode::*;
    let [t0, t1, _] = case.query.types;
    let width = t0.lane_bits();
    let numbers = |numbers: &[u32]| numbers.iter().map(u32::to_string).collect();
    let offsets = |room: u32| numbers(&[0, room.min(3), room / 2, room]);
    let predicates = |all: &[Predicate]| all.iter().copied().map(predicate_text).collect();
    match case.opcode {
        Icmp => predicates(&Predicate::INTEGER[..]),
        Fcmp => predicates(&Predicate::FLOAT[..]),
        Constant => {
            const MIXED_BITS: u128 = 0x1234_5678_9abc_def0_1357_9bdf_0246_8acd;
            let mixed = MIXED_BITS >> u128::BITS.saturating_sub(width);
            vec![format!("i{width} -1"), format!("i{width} {mixed}")]
        }
        Fconstant => vec![float_constant(width).into()],
        SextInreg | AssertSext | AssertZext => numbers(&[1, width / 2, width - 1]),
        AssertAlign => numbers(&[4]),
        Extract => offsets(t1.bits() - t0.bits()),
        Insert => offsets(t0.bits() - t1.bits()),
        ExtractSubvector => numbers(&[0, t1.lanes() - t0.lanes()]),
        InsertSubvector => numbers(&[0, t0.lanes() - t1.lanes()]),
        // Each of the ten classes, then NaN, zero, subnormal, zero or subnormal, normal, finite, infinite, and not NaN.
        IsFpclass => numbers(&[
            1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 3, 96, 144, 240, 264, 504, 516, 1020,
        ]),
        // The rounding modes.
        IntrinsicFptruncRound => numbers(&[0, 1, 2, 3]),
        _ if (Smulfix..=Udivfixsat).contains(&case.opcode) => numbers(&[0, width / 2, width - 1]),
        ShuffleVector => shuffle_masks(t0.lanes(), t1.lanes()),
        _ => Vec::new(),
    }
}

/// One that interleaves the two sources, and one that scatters their lanes and leaves one undefined.
fn shuffle_masks(lanes: u32, source_lanes: u32) -> Vec<String> {
    let interleaved = |at: u32| (at / 2 + at % 2 * source_lanes).to_string();
    let scattered = |at: u32| match at {
        1 => "undef".to_owned(),
        _ => ((5 * at + 3) % (2 * source_lanes)).to_string(),
    };
    let mask = |lane: &dyn Fn(u32) -> String| {
        let lanes: Vec<String> = (0..lanes).map(lane).collect();
        format!("shufflemask({})", lanes.join(", "))
    };
    vec![mask(&interleaved), mask(&scattered)]
}

fn float_constant(bits: u32) -> &'static str {
    match bits {
        16 => "half 0xHC248",
        32 => "float -1.500000e+00",
        64 => "double 0xC00921FB54442D18",
        80 => "x86_fp80 0xKC000C90FDAA22168C235",
        _ => "fp128 0xL8469898CC51701B8C000921FB54442D1",
    }
}

pub(super) fn predicate_text(predicate: Predicate) -> String {
    let kind = if predicate.is_float() { "float" } else { "int" };
    format!("{kind}pred({})", predicate.name())
}
