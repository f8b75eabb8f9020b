//! Works out the [traits](crate::rules::rewrite::traits) of values, and remembers them.

use super::pass::Pass;
use crate::mir::{Inst, Marks, Operand, Reg, make_room};
use crate::rules::rewrite::Definitions;
use crate::rules::rewrite::traits::*;

/// What a combiner remembers of a plain register, once it has looked at its definition. It is then *settled*.
#[derive(Clone, Copy, Default)]
pub(super) struct Note {
    /// Those that no later edit changes; 0 for a register that is not settled.
    pub traits: Traits,
    /// The length of the longest chain of its own opcode that ends here.
    pub height: u16,
    /// All that its instruction reads is settled too. Without SSA form, others may not be what they were.
    pub is_transparent: bool,
}

/// What one look at the operands of an instruction shows.
pub(super) struct Sight {
    /// By place, and then the root's.
    pub traits: [Traits; PLACES + 1],
    pub are_settled: bool,
    /// Some register that it reads has a mark, such as `killed`.
    pub has_marks: bool,
    /// It reads a register, and each that it reads may be a constant.
    pub may_fold: bool,
    /// What its results get from its operands.
    reads: Traits,
    /// Of the highest operand with the same opcode.
    height: u16,
}

impl Pass<'_, '_> {
    /// The root's own traits are left for [`look_at_root`](Self::look_at_root).
    #[inline(always)]
    pub fn look_at(&self, inst: Inst, note_of: impl Fn(Reg) -> Note) -> Sight {
        let opcode = self.function.opcode(inst);
        let args = self.function.args(inst);
        let args = args.get(usize::from(opcode.is_intrinsic())..);
        let mut sight = Sight {
            traits: [0; PLACES + 1],
            are_settled: true,
            has_marks: false,
            may_fold: false,
            reads: 0,
            height: 0,
        };
        let mut has_variable = false;
        for (place, &arg) in args.unwrap_or_default().iter().enumerate() {
            let traits = match arg {
                Operand::Reg(reg, marks) if !marks.defines() => {
                    let note = note_of(reg);
                    sight.are_settled &= note.traits != 0;
                    sight.has_marks |= marks != Marks::NONE;
                    sight.may_fold = true;
                    has_variable |= !may_be_constant(note.traits & KIND);
                    if note.traits & KIND == of_opcode(opcode) {
                        sight.height = sight.height.max(note.height);
                    }
                    note.traits
                }
                Operand::Predicate(predicate) => of_predicate(predicate),
                Operand::Imm(value) => of_number(value as u64, u64::BITS),
                _ => CONSTANT,
            };
            sight.reads |= of_reader(traits);
            if place < PLACES {
                sight.traits[place] = traits;
            }
        }
        sight.may_fold &= !has_variable;
        sight
    }

    /// Adds what only a sieve needs: what edits may change, and the traits of `root` itself.
    #[inline]
    pub fn look_at_root(&self, root: Inst, sight: &Sight) -> [Traits; PLACES + 1] {
        let data = self.function.inst(root);
        let mut seen = sight.traits;
        let args = self.function.args(root).iter();
        let args = args.skip(usize::from(data.opcode.is_intrinsic()));
        let mut previous = None;
        for (traits, arg) in seen[..PLACES].iter_mut().zip(args) {
            let Some(reg) = arg.reg() else {
                // Only registers are compared here.
                *traits |= REPEATS;
                continue;
            };
            if self.function.use_count(reg) == 1 {
                *traits |= ONE_USE;
            }
            if previous.replace(reg) == Some(reg) {
                *traits |= REPEATS;
            }
        }
        let result = self.function.result(root);
        seen[ROOT] = of_flags(data.flags) | result.map_or(0, |it| self.traits_of_register(it));
        seen
    }

    #[inline]
    fn traits_of_register(&self, reg: Reg) -> Traits {
        let variance = if self.is_divergent(reg) { DIVERGENT } else { 0 };
        of_type(self.function.ty(reg)) | variance
    }

    /// `reg` must be settled.
    #[inline]
    fn traits_of_constant(&self, reg: Reg) -> Traits {
        let bits = self.function.ty(reg).lane_bits();
        let value = self.constant(reg);
        value.map_or(0, |value| of_number(value, bits) | CONSTANT_REGISTER)
    }

    /// Remembers the plain results of `inst`, which stays.
    #[inline]
    pub fn settle(&mut self, inst: Inst, sight: &Sight) {
        let kind = of_opcode(self.function.opcode(inst));
        for result in self.function.results(inst) {
            if !self.is_plain(result) {
                continue;
            }
            make_room(&mut self.workspace.notes, result);
            self.workspace.notes[result] = Note {
                traits: kind | sight.reads | self.traits_of_register(result),
                height: sight.height.saturating_add(1),
                is_transparent: sight.are_settled,
            };
            if may_be_constant(kind) {
                self.workspace.notes[result].traits |= self.traits_of_constant(result);
            }
        }
    }

    /// For a peephole, which passes over most instructions, and so has no notes. Any operand may be read.
    pub fn fresh_note(&self, reg: Reg) -> Note {
        let Some(maker) = self.function.definition(reg) else {
            return Note::default();
        };
        let kind = of_opcode(self.function.opcode(maker));
        let mut traits = kind | READS | READS_CONSTANT | self.traits_of_register(reg);
        if may_be_constant(kind) {
            traits |= self.traits_of_constant(reg);
        }
        Note {
            traits,
            ..Note::default()
        }
    }
}
