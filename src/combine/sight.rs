//! Works out the [traits](crate::rules::rewrite::traits) of values, and remembers them.

use super::pass::Pass;
use crate::mir::{Inst, Marks, Opcode, Operand, Reg, make_room};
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
    pub opcode: Opcode,
    /// By place, and then those of its first result.
    pub traits: [Traits; PLACES + 1],
    /// Its result, if it is generic and pure, and has just one, which is plain.
    pub value: Option<Reg>,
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

impl Sight {
    /// For a result of the instruction.
    #[inline(always)]
    fn note(&self, of_register: Traits) -> Note {
        Note {
            traits: of_opcode(self.opcode) | self.reads | of_register,
            height: self.height.saturating_add(1),
            is_transparent: self.are_settled,
        }
    }
}

impl Pass<'_, '_> {
    /// What only a sieve needs is left for [`look_at_root`](Self::look_at_root).
    #[inline(always)]
    pub fn look_at(&self, inst: Inst, note_of: impl Fn(Reg) -> Note) -> Sight {
        let opcode = self.function.opcode(inst);
        let (defs, args) = self.function.defs_and_args(inst);
        let args = args.get(usize::from(opcode.is_intrinsic())..);
        let mut sight = Sight {
            opcode,
            traits: [0; PLACES + 1],
            value: None,
            are_settled: true,
            has_marks: false,
            may_fold: false,
            reads: 0,
            height: 0,
        };
        if let Some(&Operand::Reg(result, _)) = defs.first() {
            sight.traits[ROOT] = self.traits_of_register(result);
            let is_value = defs.len() == 1 && opcode.is_generic() && opcode.is_pure();
            sight.value = Some(result).filter(|_| is_value && self.is_plain(result));
        }
        // What the registers and what the other operands give to a reader.
        let (mut of_registers, mut of_others) = (0, 0);
        let mut all_marks = Marks::NONE;
        for (place, arg) in args.unwrap_or_default().iter().enumerate() {
            let traits = match *arg {
                Operand::Reg(reg, marks) if !marks.defines() => {
                    let note = note_of(reg);
                    all_marks = all_marks | marks;
                    of_registers |= of_reader(note.traits);
                    if note.traits & KIND == of_opcode(opcode) {
                        sight.height = sight.height.max(note.height);
                    }
                    note.traits
                }
                Operand::Predicate(predicate) => {
                    of_others |= comparing(predicate);
                    of_predicate(predicate)
                }
                _ => {
                    of_others |= of_reader(CONSTANT);
                    match *arg {
                        Operand::Imm(value) if place < PLACES => of_number(value as u64, u64::BITS),
                        _ => CONSTANT,
                    }
                }
            };
            if place < PLACES {
                sight.traits[place] = traits;
            }
        }
        sight.are_settled = of_registers & IS_UNSEEN == 0;
        sight.has_marks = all_marks != Marks::NONE;
        sight.may_fold = of_registers != 0 && of_registers & IS_VARIABLE == 0;
        sight.reads = (of_registers | of_others) & (READS | READS_CONSTANT);
        sight
    }

    /// Adds what only a sieve needs: what edits may change, and the flags.
    #[inline]
    pub fn look_at_root(&self, root: Inst, sight: &Sight) -> [Traits; PLACES + 1] {
        let data = self.function.inst(root);
        let mut seen = sight.traits;
        let args = self.function.args(root);
        let args = args.get(usize::from(data.opcode.is_intrinsic())..);
        let mut previous = None;
        for (traits, arg) in seen[..PLACES].iter_mut().zip(args.unwrap_or_default()) {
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
        seen[ROOT] |= of_flags(data.flags);
        seen
    }

    /// For an instruction whose operands are settled.
    pub fn look_at_maker(&self, maker: Inst) -> [Traits; PLACES + 1] {
        let sight = self.look_at(maker, |reg| match self.combiner.is_peephole {
            true => self.fresh_note(reg),
            false => self.workspace.notes[reg],
        });
        self.look_at_root(maker, &sight)
    }

    #[inline(always)]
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
    #[inline(always)]
    pub fn settle(&mut self, inst: Inst, sight: &Sight) {
        match sight.value {
            Some(value) => self.note(value, sight.traits[ROOT], sight),
            None => self.settle_each(inst, sight),
        }
    }

    #[inline(never)]
    fn settle_each(&mut self, inst: Inst, sight: &Sight) {
        if sight.opcode == Opcode::Copy {
            self.note_twins(inst);
        }
        for result in self.function.results(inst) {
            if !self.is_plain(result) {
                continue;
            }
            let note = sight.note(self.traits_of_register(result));
            make_room(&mut self.workspace.notes, result);
            self.workspace.notes[result] = note;
        }
    }

    #[inline(always)]
    fn note(&mut self, value: Reg, of_register: Traits, sight: &Sight) {
        make_room(&mut self.workspace.notes, value);
        self.workspace.notes[value] = sight.note(of_register);
        if may_be_constant(of_opcode(sight.opcode)) {
            self.workspace.notes[value].traits |= self.traits_of_constant(value);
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
