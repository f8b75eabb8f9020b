//! Bringing a value into another bank.

use smallvec::SmallVec;

use super::{Assigned, Assigner};
use crate::mir::{Inst, InstData, Opcode, Operand, Place, Predicate, Reg, Ty};
use crate::rules::banks::{Bank, BankRule, BankStep, Want};

impl Assigner<'_, '_> {
    /// `value` in `bank`, for an instruction at `place`. The shared bank gets that of the first running lane.
    #[inline]
    pub(super) fn bring(&mut self, place: Place, value: Reg, bank: Bank) -> Assigned<Reg> {
        match self.home(value) == bank {
            true => Ok(value),
            false => self.move_to(place, value, bank),
        }
    }

    fn move_to(&mut self, place: Place, value: Reg, bank: Bank) -> Assigned<Reg> {
        let banks = self.context.banks;
        let ty = self.editor.ty(value);
        let is_constant = |&maker: &Inst| {
            let opcode = self.editor.opcode(maker);
            matches!(
                opcode,
                Opcode::Constant | Opcode::Fconstant | Opcode::ImplicitDef
            )
        };
        let constant = self.editor.definition(value).filter(is_constant);
        if bank == banks.lanes
            && let Some(words) = self.constant_words(value)
        {
            return self.build_in_lanes(place, ty, &words);
        }
        let moved = match constant {
            // The selector finds a constant operand only if no copy hides it.
            Some(maker) if self.can_make_in(maker, bank) => self.make_again(place, maker),
            _ if bank == banks.shared => return self.read_first_lane(place, value),
            _ if bank == banks.masks => {
                let data = InstData::target(self.context.lanes.truth_to_mask());
                let mask = self.editor.compute(place, data, ty, &[value.into()]);
                if let Some(maker) = self.editor.definition(mask) {
                    self.compare_again(maker, 0);
                }
                mask
            }
            _ => self
                .editor
                .compute(place, Opcode::Copy, ty, &[value.into()]),
        };
        self.homes[moved] = Some(bank);
        Ok(moved)
    }

    /// Those of a shared value that is put together from constant words.
    pub(super) fn constant_words(&self, value: Reg) -> Option<SmallVec<[Reg; 8]>> {
        let editor = &*self.editor;
        let joins =
            |&it: &Inst| matches!(editor.opcode(it), Opcode::BuildVector | Opcode::MergeValues);
        let build = editor.definition(value).filter(joins)?;
        let is_constant_word =
            |it: Reg| editor.ty(it) == self.context.subtarget.word() && editor.is_constant(it);
        let is_fit = self.homes[value] == Some(self.context.banks.shared)
            && editor.ty(value).bits() > 2 * self.context.subtarget.word().bits()
            && editor.sources(build).all(is_constant_word);
        is_fit.then(|| editor.sources(build).collect())
    }

    /// A copy would take a move for each word in either bank.
    pub(super) fn build_in_lanes(&mut self, place: Place, ty: Ty, words: &[Reg]) -> Assigned<Reg> {
        let lanes = self.context.banks.lanes;
        let long = Ty::scalar(2 * self.context.subtarget.word().bits());
        let in_pairs = words.len().is_power_of_two()
            && self.context.lanes.moves_pairs(self.context.subtarget)
            && words.iter().any(|&it| self.is_zero(it));
        let mut parts = SmallVec::<[Reg; 8]>::new();
        for chunk in words.chunks(if in_pairs { 2 } else { 1 }) {
            let part = match *chunk {
                [low, high] if self.is_zero(low) && self.is_zero(high) => {
                    self.constant(place, long, 0)?
                }
                [low, high] => {
                    let pair = [
                        self.bring(place, low, lanes)?,
                        self.bring(place, high, lanes)?,
                    ];
                    self.join(place, long, &pair)?
                }
                _ => chunk[0],
            };
            parts.push(self.bring(place, part, lanes)?);
        }
        self.join(place, ty, &parts)
    }

    fn is_zero(&self, word: Reg) -> bool {
        let args = self.editor.definition(word).map(|it| self.editor.args(it));
        matches!(
            args,
            Some([Operand::Int { value: 0, .. } | Operand::Float { bits: 0, .. }])
        )
    }

    /// Whether the tables let `maker` give its result in `bank`, if that is not the shared one.
    fn can_make_in(&mut self, maker: Inst, bank: Bank) -> bool {
        let banks = self.context.banks;
        let query = self.tables.query(self.editor, maker);
        let rule = query.and_then(|query| self.decide(maker, query, false));
        let is_in_lanes = |rule: &BankRule| matches!(&rule.step, BankStep::Place(it) if it.first() == Want::In(banks.lanes));
        (bank == banks.lanes || bank == banks.masks)
            && rule.is_some_and(|it| is_in_lanes(&banks.rules[it]))
    }

    /// The result of a twin of `maker`, which has one.
    fn make_again(&mut self, place: Place, maker: Inst) -> Reg {
        let data = InstData {
            origin: None.into(),
            flags: self.editor.inst(maker).flags,
            ..InstData::new(self.editor.opcode(maker))
        };
        let args = SmallVec::<[Operand; 4]>::from_slice(self.editor.args(maker));
        self.editor
            .compute(place, data, self.editor.result_ty(maker), &args)
    }

    /// If a comparison gave the shared truth value that `user` reads, it is done again directly before. The machine's flag
    /// then still holds the result, which otherwise goes into a register and is tested there.
    pub(super) fn compare_again(&mut self, user: Inst, index: usize) {
        let editor = &*self.editor;
        let maker = editor.arg(user, index).and_then(|it| editor.definition(it));
        let shared = self.context.banks.shared;
        let is_comparison =
            |&maker: &Inst| matches!(editor.opcode(maker), Opcode::Icmp | Opcode::Fcmp);
        if let Some(maker) = maker.filter(is_comparison) {
            let truth = self.make_again(user.into(), maker);
            self.homes[truth] = Some(shared);
            self.editor.set_arg(user, index, truth);
        }
    }

    fn read_first_lane(&mut self, place: Place, value: Reg) -> Assigned<Reg> {
        let word = self.context.subtarget.word();
        let ty = self.editor.ty(value);
        if ty == Ty::S1 {
            let number = self.compute(place, Opcode::Zext, word, &[value.into()])?;
            let number = self.bring(place, number, self.context.banks.shared)?;
            let zero = self.constant(place, word, 0)?;
            let args = [Predicate::Ne.into(), number.into(), zero.into()];
            return self.compute(place, Opcode::Icmp, ty, &args);
        }
        let mut words = SmallVec::<[Reg; 8]>::new();
        for part in self.words_of(place, value)? {
            let args = [
                Operand::Intrinsic(self.context.lanes.first_lane()),
                part.into(),
            ];
            words.push(match self.home(part) == self.context.banks.shared {
                true => part,
                false => self.compute(place, Opcode::IntrinsicConvergent, word, &args)?,
            });
        }
        self.of_words(place, ty, &words)
    }

    pub(super) fn words_of(&mut self, place: Place, value: Reg) -> Assigned<SmallVec<[Reg; 8]>> {
        let word = self.context.subtarget.word();
        let ty = self.editor.ty(value);
        let is_ragged =
            !ty.bits().is_multiple_of(word.bits()) && (ty.bits() > word.bits() || ty.is_vector());
        if let Some(maker) = self.editor.definition(value).filter(|_| is_ragged) {
            return Err(self.refusal(
                maker,
                "its value must be cut into words, and fills no whole number of them",
            ));
        }
        let mut cast = |opcode| self.compute(place, opcode, word, &[value.into()]);
        let only = match ty.bits() {
            // A register with only a class is taken for a word, which the host's verifier checks.
            _ if ty == word || ty.is_none() => value,
            bits if bits > word.bits() => return self.parts_of(place, value, word),
            _ if ty.is_pointer() => cast(Opcode::Ptrtoint)?,
            _ if ty.is_vector() => cast(Opcode::Bitcast)?,
            _ => cast(Opcode::Anyext)?,
        };
        Ok(smallvec::smallvec![only])
    }

    pub(super) fn of_words(&mut self, place: Place, ty: Ty, words: &[Reg]) -> Assigned<Reg> {
        let word = self.context.subtarget.word();
        let opcode = match words {
            &[only] if ty == word || ty.is_none() => return Ok(only),
            [_] if ty.is_pointer() => Opcode::Inttoptr,
            [_] if ty.is_vector() => Opcode::Bitcast,
            [_] => Opcode::Trunc,
            _ => return self.join(place, ty, words),
        };
        self.compute(place, opcode, ty, &[words[0].into()])
    }
}
