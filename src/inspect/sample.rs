//! Writes a function that holds one instruction, for any case.
//!
//! Its arguments arrive and its results leave in physical registers of the target's word size, or as whole pointers,
//! so that nothing but the instruction itself asks anything unusual of the tables.

use std::fmt::Write;

use super::cases::{Case, is_atomic_update};
use crate::mir::{Opcode, Predicate, Slot, Ty};

/// One form of a case's instruction for each predicate, or for each of a few telling immediates, masks or constants.
pub(super) fn variations(case: &Case) -> Vec<Vec<String>> {
    use Opcode::*;
    let [t0, t1, _] = case.query.types;
    let each = |mut forms: Vec<String>| {
        forms.dedup();
        forms.into_iter().map(|form| vec![form]).collect()
    };
    let numbers = |numbers: &[u32]| each(numbers.iter().map(u32::to_string).collect());
    let offsets = |room: u32| numbers(&[0, room.min(3), room / 2, room]);
    let width = t0.lane_bits();
    match case.opcode {
        Icmp => each(
            Predicate::INTEGER
                .iter()
                .map(|it| format!("intpred({})", it.name()))
                .collect(),
        ),
        Fcmp => each(
            Predicate::FLOAT
                .iter()
                .map(|it| format!("floatpred({})", it.name()))
                .collect(),
        ),
        Constant => {
            let mixed =
                0x1234_5678_9abc_def0_1357_9bdf_0246_8acd_u128 >> 128_u32.saturating_sub(width);
            each(vec![format!("i{width} -1"), format!("i{width} {mixed}")])
        }
        Fconstant => each(vec![float_constant(width).into()]),
        SextInreg | AssertSext | AssertZext => numbers(&[1, width / 2, width - 1]),
        AssertAlign => numbers(&[4]),
        Extract => offsets(t1.bits() - t0.bits()),
        Insert => offsets(t0.bits() - t1.bits()),
        ExtractSubvector => numbers(&[0, t1.lanes() - t0.lanes()]),
        InsertSubvector => numbers(&[0, t0.lanes() - t1.lanes()]),
        IsFpclass => numbers(&[
            1, 2, 3, 4, 8, 16, 32, 64, 128, 256, 512, 96, 144, 240, 264, 504, 516, 1020,
        ]),
        IntrinsicFptruncRound => numbers(&[0, 1, 2, 3]),
        _ if (Smulfix..=Udivfixsat).contains(&case.opcode) => numbers(&[0, width / 2, width - 1]),
        ShuffleVector => {
            let sources = 2 * t1.lanes();
            let mask = |lane: &dyn Fn(u32) -> String| {
                format!(
                    "shufflemask({})",
                    (0..t0.lanes()).map(lane).collect::<Vec<_>>().join(", ")
                )
            };
            let scattered = |at: u32| {
                if at == 1 {
                    "undef".into()
                } else {
                    ((5 * at + 3) % sources).to_string()
                }
            };
            each(vec![
                mask(&|at| (at / 2 + at % 2 * t1.lanes()).to_string()),
                mask(&scattered),
            ])
        }
        _ => vec![Vec::new()],
    }
}

fn float_constant(bits: u32) -> &'static str {
    match bits {
        16 => "half 0xHC248",
        32 => "float -1.500000e+00",
        64 => "double 0xC00921FB54442D18",
        _ => "fp128 0xL8469898CC51701B8C000921FB54442D1",
    }
}

/// A `.mir` document. `extras` are the operands that are not registers: one of the case's [`variations`].
pub(super) fn function(case: &Case, extras: &[String], word: Ty) -> String {
    let mut writer = Writer {
        word,
        body: "  bb.0:\n".into(),
        registers: 0,
        physical: 0,
    };
    match case.opcode {
        Opcode::Phi => writer.phi(case.main),
        Opcode::Brcond => writer.branch(),
        _ => writer.instruction(case, extras),
    }
    format!("---\nname: sample\nbody: |\n{}...\n", writer.body)
}

struct Writer {
    word: Ty,
    body: String,
    registers: usize,
    physical: usize,
}

impl Writer {
    fn instruction(&mut self, case: &Case, extras: &[String]) {
        use Opcode::*;
        let opcode = case.opcode;
        let types = case.query.types;
        let (mut def_count, mut arg_count) = opcode.min_operands();
        match opcode {
            UnmergeValues => def_count = (types[1].bits() / types[0].bits()) as usize,
            MergeValues | ConcatVectors => arg_count = (types[0].bits() / types[1].bits()) as usize,
            BuildVector | BuildVectorTrunc => arg_count = types[0].lanes() as usize,
            _ => {}
        }
        let ty = |slot| {
            if let Some(Slot::Reg(index)) = slot {
                Some(types[usize::from(index)])
            } else {
                None
            }
        };
        let mut extras = extras.iter().cloned();
        let mut arg = |at| {
            ty(opcode.arg_slot(at))
                .map(|ty| self.argument(ty))
                .or_else(|| extras.next())
        };
        let args: Vec<String> = (0..arg_count).filter_map(&mut arg).collect();
        let results: Vec<Ty> = (0..def_count)
            .filter_map(|at| ty(opcode.def_slot(at)))
            .collect();
        let defs = self.define(
            &results,
            &format!("{} {}{}", opcode.name(), args.join(", "), access(case)),
        );
        defs.into_iter()
            .zip(results)
            .for_each(|(def, ty)| self.result(def, ty));
    }

    fn phi(&mut self, ty: Ty) {
        let first = self.argument(ty);
        let second = self.argument(ty);
        self.branch();
        let value = self.one(ty, &format!("G_PHI {first}, %bb.0, {second}, %bb.1"));
        self.result(value, ty);
    }

    /// Ends in the block where both ways meet.
    fn branch(&mut self) {
        let condition = self.argument(Ty::S1);
        self.define(&[], &format!("G_BRCOND {condition}, %bb.2"));
        self.define(&[], "G_BR %bb.1");
        self.body += "  bb.1:\n";
        let value = self.argument(self.word);
        self.result(value, self.word);
        self.body += "  bb.2:\n";
    }

    fn argument(&mut self, ty: Ty) -> String {
        if ty == self.word || ty.is_pointer() {
            self.physical += 1;
            return self.one(ty, &format!("COPY $r{}", self.physical));
        }
        let (count, part, whole) = self.parts(ty);
        if whole != ty {
            let source = self.argument(whole);
            return self.one(ty, &format!("G_TRUNC {source}"));
        }
        let parts: Vec<String> = (0..count).map(|_| self.argument(part)).collect();
        self.one(
            ty,
            &format!(
                "{} {}",
                if ty.is_vector() {
                    "G_BUILD_VECTOR"
                } else {
                    "G_MERGE_VALUES"
                },
                parts.join(", ")
            ),
        )
    }

    fn result(&mut self, value: String, ty: Ty) {
        if ty == self.word || ty.is_pointer() {
            self.physical += 1;
            let _ = writeln!(self.body, "    $r{} = COPY {value}", self.physical);
            return;
        }
        let (count, part, whole) = self.parts(ty);
        if whole != ty {
            let wider = self.one(whole, &format!("G_ANYEXT {value}"));
            return self.result(wider, whole);
        }
        let parts = self.define(&vec![part; count], &format!("G_UNMERGE_VALUES {value}"));
        parts.into_iter().for_each(|value| self.result(value, part));
    }

    /// How many parts of which type hold `ty`, and the type that they make together.
    fn parts(&self, ty: Ty) -> (usize, Ty, Ty) {
        let words = ty.bits().div_ceil(self.word.bits());
        match ty.is_vector() {
            true => (ty.lanes() as usize, ty.lane(), ty),
            false => (
                words as usize,
                self.word,
                Ty::scalar(words * self.word.bits()),
            ),
        }
    }

    fn one(&mut self, ty: Ty, operation: &str) -> String {
        self.define(&[ty], operation).concat()
    }

    fn define(&mut self, types: &[Ty], operation: &str) -> Vec<String> {
        let names: Vec<String> = (self.registers..self.registers + types.len())
            .map(|number| format!("%{number}"))
            .collect();
        self.registers += types.len();
        let defs: Vec<String> = names
            .iter()
            .zip(types)
            .map(|(name, ty)| format!("{name}:_({ty})"))
            .collect();
        let _ = writeln!(
            self.body,
            "    {}{}{}",
            defs.join(", "),
            if defs.is_empty() { "" } else { " = " },
            operation.trim_end()
        );
        names
    }
}

/// The memory operand with its `::`, or nothing.
fn access(case: &Case) -> String {
    let query = case.query;
    let Some(pointer) = query
        .types
        .iter()
        .rfind(|ty| ty.is_pointer())
        .filter(|_| !query.mem_type.is_none())
    else {
        return String::new();
    };
    let kind = match case.opcode {
        Opcode::AtomicCmpxchg | Opcode::AtomicCmpxchgWithSuccess => "load store monotonic",
        opcode if is_atomic_update(opcode) => "load store",
        Opcode::Store => "store",
        _ => "load",
    };
    let ordering = if query.atomic { " monotonic" } else { "" };
    format!(
        " :: ({kind}{ordering} ({}), align {}, addrspace {})",
        query.mem_type,
        query.mem_align,
        pointer.space()
    )
}
