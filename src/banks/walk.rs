//! The walk that decides each instruction. What a rule builds is decided in turn, as it is made.

use smallvec::SmallVec;

use super::tables::{Surroundings, Tables};
use super::{Assigned, Assigner, Decided, Homes, Repeated};
use crate::legalize::Refusal;
use crate::mir::limits::{MAX_VALUES, TOO_MANY_VALUES};
use crate::mir::{
    Block, Function, Inst, InstData, Marks, Name, NameSet, Opcode, Operand, Place, Reg, Ty,
    Variance, make_room,
};
use crate::rules::Query;
use crate::rules::banks::{Bank, BankRule, BankRuleId, BankStep, Banks, Placement, Want};

/// A longer chain of rules is taken for a loop.
const MAX_DEPTH: u32 = 48;

fn registers(operands: &[Operand]) -> impl Iterator<Item = Reg> {
    operands.iter().filter_map(|operand| operand.reg())
}

/// Where `reg` lies. Only in a block that is never reached can the walk meet a use before the definition.
#[inline(always)]
fn home(homes: &mut Homes, tables: &mut Tables, function: &Function, reg: Reg) -> Bank {
    match homes[reg] {
        Some(bank) => bank,
        None => *homes[reg].insert(tables.by_class(function, reg)),
    }
}

impl Assigner<'_, '_> {
    pub(super) fn walk(&mut self, order: &[Block]) -> Assigned {
        for &block in order {
            for at in 0..self.editor.block(block).insts.len() {
                let inst = self.editor.block(block).insts[at];
                if !self.editor.is_phi(inst) && !self.editor.is_debug(inst) {
                    self.editor.update_args(inst);
                    self.assign(inst)?;
                }
            }
        }
        self.editor.commit();
        Ok(())
    }

    #[inline]
    pub(super) fn home(&mut self, reg: Reg) -> Bank {
        home(self.homes, &mut self.tables, self.editor, reg)
    }

    /// Puts an instruction at `place`, and decides it. Its results may have been replaced by then.
    pub(super) fn emit(
        &mut self,
        place: Place,
        data: InstData,
        defs: &[Reg],
        args: &[Operand],
    ) -> Assigned {
        let inst = self.editor.insert(place, data, defs, args);
        self.decide_new(inst)
    }

    pub(super) fn decide_new(&mut self, inst: Inst) -> Assigned {
        self.editor.update_args(inst);
        if self.depth == MAX_DEPTH {
            return Err(self.refusal(inst, "the bank rules go round in a circle"));
        }
        if self.editor.reg_count() > MAX_VALUES {
            return Err(self.refusal(inst, TOO_MANY_VALUES));
        }
        self.depth += 1;
        let outcome = self.assign(inst);
        self.depth -= 1;
        outcome
    }

    /// As [`emit`](Self::emit), for one new result.
    pub(super) fn compute(
        &mut self,
        place: Place,
        data: impl Into<InstData>,
        ty: Ty,
        args: &[Operand],
    ) -> Assigned<Reg> {
        let result = self.editor.add_reg(ty);
        self.emit(place, data.into(), &[result], args)?;
        Ok(self.editor.current(result))
    }

    pub(super) fn constant(&mut self, place: Place, ty: Ty, value: i64) -> Assigned<Reg> {
        self.compute(
            place,
            Opcode::Constant,
            ty,
            &[Operand::int(ty.bits(), value)],
        )
    }

    /// Takes `inst` out, and has its readers read `values`.
    pub(super) fn replace(&mut self, inst: Inst, values: &[Reg]) -> Assigned {
        let results: SmallVec<[Reg; 4]> = self.editor.results(inst).collect();
        for (&result, &value) in results.iter().zip(values) {
            let data = self.editor.reg(result);
            if data.class.is_none() && !data.in_header {
                self.editor.replace_uses(result, value);
            } else {
                self.emit(inst.into(), Opcode::Copy.into(), &[result], &[value.into()])?;
            }
        }
        self.editor.remove(inst);
        Ok(())
    }

    fn assign(&mut self, inst: Inst) -> Assigned {
        if self.editor.opcode(inst) == Opcode::Copy {
            return self.assign_copy(inst);
        }
        let Some(query) = self.tables.query(self.editor, inst) else {
            return self.keep_pinned(inst);
        };
        let is_uniform = self.is_uniform(inst);
        let Some(id) = self.decide(inst, query, is_uniform) else {
            return Err(self.refusal(inst, "no bank rule matches"));
        };
        let rule = &self.context.banks.rules[id];
        match &rule.step {
            BankStep::Place(placement) => self.place(inst, placement),
            _ => self
                .rebuild(inst, rule, query, is_uniform)
                .map_err(|mut refusal| {
                    let location = self.context.rules.bank_location(id);
                    if refusal.notes.len() < 4 {
                        refusal.notes.push(format!("by way of {location}"));
                    }
                    refusal
                }),
        }
    }

    #[inline(always)]
    pub(super) fn decide(
        &mut self,
        inst: Inst,
        query: Query,
        is_uniform: bool,
    ) -> Option<BankRuleId> {
        let banks = self.context.banks;
        let homes = &*self.homes;
        let site = Surroundings {
            editor: self.editor,
            module: self.context.module,
            known: self.known,
            is_in_lanes: &|reg| homes[reg] != Some(banks.shared),
        };
        let rule = self.tables.decide(query, is_uniform, site, inst)?;
        if let Some(trace) = &mut self.trace {
            trace.push(Decided {
                origin: self.editor.inst(inst).origin.expand(),
                opcode: self.editor.opcode(inst),
                name: Banks::key(self.editor, inst),
                is_uniform,
                depth: self.depth,
                rule,
            });
        }
        Some(rule)
    }

    #[inline(never)]
    fn rebuild(&mut self, inst: Inst, rule: &BankRule, query: Query, is_uniform: bool) -> Assigned {
        let asking = self.tables.asking(query, is_uniform);
        let bits = |expr| {
            let bits = asking.evaluate(None, |scope| scope.number(expr)).0?;
            u32::try_from(bits)
                .ok()
                .filter(|bits| (8..=Ty::MAX_BITS).contains(bits))
        };
        let outcome = match rule.step {
            BankStep::Widen(ty) => {
                let ty = asking.evaluate(None, |scope| scope.ty(ty)).0;
                ty.map(|ty| self.widen(inst, ty))
            }
            BankStep::Split(size) => bits(size).map(|bits| self.split(inst, bits)),
            BankStep::Read(size) => bits(size).map(|bits| self.read_more(inst, bits)),
            BankStep::Selects => Some(self.index_by_selects(inst)),
            BankStep::Refuse(ref reason) => Some(Err(self.refusal(inst, reason))),
            BankStep::Rewrite | BankStep::Place(_) => {
                let rewrite = self.context.rules.bank_rewrite(rule);
                rewrite.map(|rewrite| self.rewrite(inst, rewrite, asking))
            }
        };
        outcome.unwrap_or_else(|| {
            Err(self.refusal(inst, "the rule's expression has no fitting value"))
        })
    }

    /// Whether `inst` reads only shared registers, computes the same of them in all lanes, and may give shared results.
    #[inline]
    fn is_uniform(&mut self, inst: Inst) -> bool {
        let shared = self.context.banks.shared;
        let editor = &*self.editor;
        let (defs, args) = editor.defs_and_args(inst);
        for result in registers(defs) {
            if (self.tables.pinned(editor, result)).is_some_and(|it| it != shared) {
                return false;
            }
        }
        for value in registers(args) {
            if home(self.homes, &mut self.tables, editor, value) != shared {
                return false;
            }
        }
        self.context.lanes.variance(self.editor, inst) != Variance::Divergent
    }

    /// An instruction that no block names needs no banks only if all its registers have classes.
    #[inline(never)]
    fn keep_pinned(&mut self, inst: Inst) -> Assigned {
        let editor = &*self.editor;
        let mut registers = registers(editor.operands(inst));
        static GENERIC_OPCODES: NameSet = NameSet::new(&["G_*"]);
        let data = editor.inst(inst);
        let is_generic = data.opcode.is_generic() || GENERIC_OPCODES.contains(data.name);
        match registers.any(|reg| is_generic || editor.reg(reg).class.is_none()) {
            true => Err(self.refusal(inst, "no `banks` block names it")),
            false => Ok(()),
        }
    }

    fn place(&mut self, inst: Inst, placement: &Placement) -> Assigned {
        let (editor, banks) = (&*self.editor, self.context.banks);
        let (defs, args) = editor.defs_and_args(inst);
        let result_count = registers(defs).count();
        let count = result_count + registers(args).count();
        let same = match placement.first() {
            Want::Same => self.common_bank(inst),
            _ => banks.lanes,
        };
        let is_there = |(value, place)| match placement.want(place, count) {
            Want::In(bank) => self.homes[value] == Some(banks.for_type(bank, editor.ty(value))),
            _ => false,
        };
        if !registers(args).zip(result_count..).all(is_there) {
            self.place_args(inst, placement, [result_count, count], same)?;
        }
        self.place_results(inst, placement, count, same)
    }

    /// The counts are those of the registers that `inst` defines, and of all that it names.
    #[inline(never)]
    fn place_args(
        &mut self,
        inst: Inst,
        placement: &Placement,
        [result_count, count]: [usize; 2],
        same: Bank,
    ) -> Assigned {
        let mut repeated = SmallVec::new();
        let mut fresh = None;
        let mut place = result_count;
        for index in 0..self.editor.args(inst).len() {
            let Some(value) = self.editor.arg(inst, index) else {
                continue;
            };
            let want = placement.want(place, count);
            place += 1;
            let banks = self.context.banks;
            let is_shared = self.home(value) == banks.shared;
            let is_same_in_all = || {
                self.uniformity
                    .as_ref()
                    .is_some_and(|it| it.is_uniform(value))
            };
            let bank = match want {
                Want::In(bank) if bank == banks.shared && !is_shared => {
                    return Err(self.refusal(
                        inst,
                        "its rule needs a shared register for a value in the lanes",
                    ));
                }
                Want::In(bank) => bank,
                Want::Same => same,
                Want::Any if !is_shared => banks.lanes,
                Want::EachDistinct if !is_shared && !is_same_in_all() => {
                    let word_bits = self.context.subtarget.word().bits();
                    let ty = self.editor.ty(value);
                    let has_other_lanes = ty.is_vector() && ty.lane_bits() != word_bits;
                    if has_other_lanes || !ty.bits().is_multiple_of(word_bits) {
                        return Err(
                            self.refusal(inst, "only whole words are compared between lanes")
                        );
                    }
                    repeated.push(index);
                    banks.lanes
                }
                Want::Fresh => {
                    fresh = Some(index);
                    banks.shared
                }
                Want::Any | Want::FirstLane | Want::EachDistinct => banks.shared,
            };
            let brought = self.bring(
                inst.into(),
                value,
                banks.for_type(bank, self.editor.ty(value)),
            )?;
            if brought != value {
                self.editor.set_arg(inst, index, brought);
            }
        }
        if let Some(index) = fresh {
            self.compare_again(inst, index);
        }
        if !repeated.is_empty() {
            self.repeated.push(Repeated {
                inst,
                args: repeated,
            });
        }
        Ok(())
    }

    /// For [`Want::Same`].
    fn common_bank(&self, inst: Inst) -> Bank {
        let banks = self.context.banks;
        let mut homes = self.editor.sources(inst).map(|it| self.homes[it]);
        let first = homes.next().flatten().filter(|&it| it != banks.shared);
        first
            .filter(|_| homes.all(|it| it == first))
            .unwrap_or(banks.lanes)
    }

    #[inline(always)]
    fn place_results(
        &mut self,
        inst: Inst,
        placement: &Placement,
        count: usize,
        same: Bank,
    ) -> Assigned {
        let banks = self.context.banks;
        let mut is_misplaced = false;
        let editor = &*self.editor;
        for (index, def) in editor.defs(inst).iter().enumerate() {
            let Some(result) = def.reg() else {
                continue;
            };
            let bank = match placement.want(index, count) {
                Want::In(bank) => bank,
                Want::Same => same,
                _ => return Err(self.refusal(inst, "its rule names no bank for a result")),
            };
            let bank = banks.for_type(bank, editor.ty(result));
            make_room(self.homes, result);
            self.homes[result] = Some(bank);
            is_misplaced |= self
                .tables
                .pinned(editor, result)
                .is_some_and(|it| it != bank);
        }
        let is_on_truth = match editor.opcode(inst) {
            Opcode::Constant => editor.result(inst),
            Opcode::Zext | Opcode::Anyext => editor.arg(inst, 0),
            _ => None,
        }
        .is_some_and(|it| editor.ty(it) == Ty::S1 && self.homes[it] == Some(banks.shared));
        let inst = if is_misplaced {
            self.free_results(inst)?
        } else {
            inst
        };
        if is_on_truth {
            self.on_truths.push(inst);
        }
        Ok(())
    }

    /// Makes `inst` anew with results that have no class, and copies them to the pinned ones.
    #[inline(never)]
    fn free_results(&mut self, inst: Inst) -> Assigned<Inst> {
        let pinned: SmallVec<[Reg; 4]> = self.editor.results(inst).collect();
        let mut free = SmallVec::<[Reg; 4]>::new();
        for &result in &pinned {
            let reg = self.editor.add_reg(self.editor.ty(result));
            self.homes[reg] = self.homes[result].take();
            free.push(reg);
        }
        let args = SmallVec::<[Operand; 8]>::from_slice(self.editor.args(inst));
        let data = *self.editor.inst(inst);
        let new = self.editor.insert(inst, data, &free, &args);
        if let Some(last) = self.repeated.last_mut().filter(|it| it.inst == inst) {
            last.inst = new;
        }
        self.replace(inst, &free)?;
        Ok(new)
    }

    /// A register may have the name of the bank of masks, but holds numbers too.
    fn bank_of_physical(&mut self, name: Name) -> Option<Bank> {
        let banks = self.context.banks;
        let bank = self.tables.holding(name)?;
        Some(if bank == banks.masks {
            banks.shared
        } else {
            bank
        })
    }

    /// A copy leaves its value where it lies, unless its destination says otherwise.
    #[inline(never)]
    fn assign_copy(&mut self, copy: Inst) -> Assigned {
        let banks = self.context.banks;
        let (Some(&to), Some(&from)) = (
            self.editor.defs(copy).first(),
            self.editor.args(copy).first(),
        ) else {
            return Err(self.refusal(copy, "a copy has a destination and a source"));
        };
        let source = match from {
            Operand::Reg(reg, _) => Some(self.home(reg)),
            Operand::Physical(name, _) => self.bank_of_physical(name),
            _ => None,
        };
        let wanted = match to {
            Operand::Reg(reg, _) => self.tables.pinned(self.editor, reg),
            Operand::Physical(name, _) => self.bank_of_physical(name),
            _ => None,
        };
        let Some(source) = source else {
            return Err(self.refusal(copy, "no bank has its source"));
        };
        // The selector drops a latch that is a mere copy.
        let is_firm = to.reg().is_some_and(|it| self.firm_latches.contains(it));
        if let &[Operand::Reg(value, _), _] = self.editor.args(copy)
            && wanted == Some(banks.lanes)
            && (source == banks.shared || source == banks.lanes && is_firm)
        {
            return self.latch_by_moves(copy, value);
        }
        let is_truth =
            |operand: Operand| operand.reg().is_some_and(|it| self.editor.ty(it) == Ty::S1);
        let bank = match wanted {
            // A truth value that meets a physical register, or one of another type, is a mask.
            _ if is_truth(to) != is_truth(from) => banks.masks,
            wanted => wanted.unwrap_or(source),
        };
        let (gives_truth, takes_truth) = (is_truth(to), is_truth(from));
        if let Some(result) = to.reg().filter(|_| gives_truth || !takes_truth) {
            self.homes[result] = Some(bank);
        }
        let needs_more = if takes_truth {
            bank != source
        } else {
            bank == banks.shared && source != bank
        };
        if needs_more {
            let value = match from {
                Operand::Reg(reg, Marks::NONE | Marks::KILLED) => reg,
                _ => {
                    let ty = to.reg().map_or(Ty::NONE, |it| self.editor.ty(it));
                    return Err(self.refusal(
                        copy,
                        &format!("this `{ty}` cannot be read from the first lane"),
                    ));
                }
            };
            let brought = self.bring(copy.into(), value, bank)?;
            self.editor.set_arg(copy, 0, brought);
        }
        Ok(())
    }

    #[cold]
    pub(super) fn refusal(&self, inst: Inst, reason: &str) -> Refusal {
        let editor = &*self.editor;
        let name = editor.intrinsic(inst).unwrap_or(editor.opcode_name(inst));
        Refusal::stated(inst, &format!("cannot give banks to `{name}`: {reason}"))
    }
}
