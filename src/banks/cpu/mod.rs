//! Gives each register of a legal function a bank, on a machine with general registers and registers for floats.
//!
//! Most functions need only [`general`] registers. In the others, one walk, in any order, notes what the [`tables`] ask of
//! each register. The [`votes`] settle the values that may lie in either bank, and a second walk makes the copies.

mod general;
mod tables;
mod votes;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::Decided;
use crate::legalize::{Legalizer, Refusal};
use crate::mir::{Editor, Function, Inst, Name, Opcode, Operand, Place, Reg, Ty};
use crate::passes::Context;
use crate::rules::banks::{Bank, BankRuleId, BankStep, Banks, Files, Placement, Want};
use tables::{Memory, Tables};
use votes::Votes;

/// What is kept from one function to the next.
#[derive(Default)]
pub(crate) struct Workspace {
    memory: Memory,
    votes: Votes,
}

struct Assigner<'a, 'f> {
    editor: &'a mut Editor<'f>,
    tables: Tables<'a>,
    votes: &'a mut Votes,
    banks: &'a Banks,
    machine: Machine,
}

/// Says where a value of each type may lie.
#[derive(Clone, Copy)]
struct Machine {
    files: Files,
    word_bits: u32,
}

pub(crate) fn assign(
    workspace: &mut super::Workspace,
    legalizer: &Legalizer,
    (banks, files): (&Banks, Files),
    context: &Context,
    editor: &mut Editor,
) -> Result<(), Refusal> {
    let Workspace { memory, votes } = &mut workspace.cpu;
    let mut assigner = Assigner {
        editor,
        tables: Tables::new(memory, legalizer, (banks, files.general), context.subtarget),
        votes,
        banks,
        machine: Machine {
            files,
            word_bits: context.subtarget.word().bits(),
        },
    };
    if workspace.trace.is_none() && assigner.is_all_general() {
        assigner.give_general_to_all();
        return Ok(());
    }
    assigner.note_all(workspace.trace.as_mut())?;
    assigner.votes.settle();
    if assigner.votes.has_floats() {
        assigner.make_all_copies()?;
    }
    assigner.finish();
    Ok(())
}

impl Machine {
    /// What the `stated` entry of a placement means for a register of `inst` that has this type.
    #[inline(always)]
    fn want(self, function: &Function, inst: Inst, ty: Ty, stated: Option<Want>) -> Want {
        match stated {
            None => Want::In(self.usual_bank(ty)),
            Some(Want::Same) => match self.only_bank(ty) {
                Some(bank) => Want::In(bank),
                None if is_special_access(function, inst, ty) => Want::In(self.files.general),
                None => Want::Same,
            },
            Some(want) => want,
        }
    }

    #[inline(always)]
    fn usual_bank(self, ty: Ty) -> Bank {
        match ty.is_vector() || ty.lane_bits() > self.word_bits {
            true if ty == Ty::scalar(80) => self.files.long_doubles,
            true => self.files.floats,
            false => self.files.general,
        }
    }

    /// `None` for a scalar that fits both.
    #[inline(always)]
    fn only_bank(self, ty: Ty) -> Option<Bank> {
        let fits_both = ty.is_scalar() && ty.lane_bits() <= self.word_bits;
        (!fits_both).then(|| self.usual_bank(ty))
    }
}

/// Whether `inst` is atomic, or moves only a part of a value of this type.
#[inline]
fn is_special_access(function: &Function, inst: Inst, ty: Ty) -> bool {
    let access = function.inst(inst).mem().map(|it| function.mem(it));
    access.is_some_and(|it| it.is_atomic() || it.ty.bits() < ty.bits())
}

#[inline]
fn placement(
    banks: &Banks,
    inst: Inst,
    rule: Option<BankRuleId>,
) -> Result<Option<&Placement>, Refusal> {
    match rule.map(|rule| &banks.rules[rule].step) {
        Some(BankStep::Place(placement)) => Ok(Some(placement)),
        Some(BankStep::Refuse(reason)) => Err(Refusal::stated(inst, reason)),
        // The loader takes no other action for such a machine.
        _ => Ok(None),
    }
}

/// Only a placement needs it.
#[inline]
fn register_count(operands: &[Operand], placement: Option<&Placement>) -> usize {
    placement.map_or(0, |_| operands.iter().filter_map(|it| it.reg()).count())
}

/// The first walk, which only reads.
struct Noter<'n, 'a> {
    function: &'n Function,
    tables: &'n mut Tables<'a>,
    votes: &'n mut Votes,
    machine: Machine,
}

impl Noter<'_, '_> {
    /// A copy can cross banks, so it only votes.
    #[inline(always)]
    fn note_copy(&mut self, copy: Inst) {
        let &[to, from, ..] = self.function.operands(copy) else {
            return;
        };
        let (to_bank, from_bank) = (self.tied_bank(to), self.tied_bank(from));
        if let Some(to) = to.reg() {
            let by_type = || self.machine.only_bank(self.function.ty(to));
            self.votes
                .define(to, to_bank.or(from_bank).or_else(by_type));
        }
        match (to.reg(), from.reg(), to_bank) {
            (_, Some(from), Some(bank)) => self.votes.vote(from, bank),
            (Some(to), Some(from), None) => self.votes.link(to, from),
            _ => {}
        }
    }

    /// LLVM makes a PHI's copies, which can cross banks too.
    fn note_phi(&mut self, phi: Inst) {
        let Some(result) = self.function.result(phi) else {
            return;
        };
        let by_type = self.machine.only_bank(self.function.ty(result));
        let bank = self.tied_bank(result.into()).or(by_type);
        self.votes.define(result, bank);
        for input in self.function.sources(phi) {
            self.votes.link(result, input);
        }
    }

    #[inline(always)]
    fn note_operands(&mut self, inst: Inst, placement: Option<&Placement>) {
        let function = self.function;
        let operands = function.operands(inst);
        let def_count = function.inst(inst).def_count as usize;
        let count = register_count(operands, placement);
        let mut place = 0;
        let mut free_result = None;
        for (index, &operand) in operands.iter().enumerate() {
            let Operand::Reg(reg, marks) = operand else {
                continue;
            };
            let stated = placement.map(|it| it.want(place, count));
            let want = self.machine.want(function, inst, function.ty(reg), stated);
            place += 1;
            if index < def_count || marks.defines() {
                let wanted = match want {
                    Want::In(bank) => Some(bank),
                    _ => None,
                };
                let tied = self.tied_bank(operand);
                self.votes.define(reg, tied.or(wanted));
                free_result = free_result.or(wanted.is_none().then_some(reg));
                continue;
            }
            match (want, free_result) {
                (Want::In(bank), _) => self.votes.vote(reg, bank),
                (Want::Same, Some(result)) => self.votes.link(result, reg),
                (Want::Same, None) => {}
                _ => self.votes.vote(reg, self.machine.files.floats),
            }
        }
    }

    /// That of a physical register, or of a register's class.
    #[inline(always)]
    fn tied_bank(&mut self, operand: Operand) -> Option<Bank> {
        let name = match operand {
            Operand::Reg(reg, _) => self.function.reg(reg).class,
            Operand::Physical(name, _) => name,
            _ => Name::NONE,
        };
        (!name.is_none()).then(|| self.tables.holding(name))?
    }
}

impl Assigner<'_, '_> {
    #[inline(never)]
    fn note_all(&mut self, mut trace: Option<&mut Vec<Decided>>) -> Result<(), Refusal> {
        let function = &**self.editor;
        self.votes.reset(function.reg_count(), self.machine.files);
        let mut noter = Noter {
            function,
            tables: &mut self.tables,
            votes: self.votes,
            machine: self.machine,
        };
        for &block in function.layout() {
            for &inst in &function.block(block).insts {
                match function.opcode(inst) {
                    Opcode::Copy => noter.note_copy(inst),
                    Opcode::Phi => noter.note_phi(inst),
                    _ if function.is_debug(inst) => {}
                    opcode => {
                        let rule = noter.tables.decide(function, inst)?;
                        if let Some((trace, rule)) = trace.as_mut().zip(rule) {
                            trace.push(Decided {
                                origin: function.origin(inst),
                                opcode,
                                name: Banks::key(function, inst),
                                is_uniform: false,
                                depth: 0,
                                rule,
                            });
                        }
                        noter.note_operands(inst, placement(self.banks, inst, rule)?);
                    }
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn make_all_copies(&mut self) -> Result<(), Refusal> {
        for index in 0..self.editor.layout().len() {
            let block = self.editor.layout()[index];
            for at in 0..self.editor.block(block).insts.len() {
                let insts = &self.editor.block(block).insts;
                let next = insts.get(at + 1);
                let after = next.map_or(Place::End(block), |&next| next.into());
                self.make_copies(insts[at], after)?;
            }
        }
        Ok(())
    }

    fn make_copies(&mut self, inst: Inst, after: Place) -> Result<(), Refusal> {
        if !self.tables.is_for_selector(self.editor, inst) {
            return Ok(());
        }
        let rule = self.tables.decide(self.editor, inst)?;
        let placement = placement(self.banks, inst, rule)?;
        let def_count = self.editor.defs(inst).len();
        let count = register_count(self.editor.operands(inst), placement);
        let mut place = 0;
        let mut chosen = None;
        // A value that is read twice is copied once.
        let mut copies = SmallVec::<[(Reg, Bank, Reg); 4]>::new();
        for index in 0..self.editor.operands(inst).len() {
            let Some(reg) = self.editor.operands(inst)[index].reg() else {
                continue;
            };
            let home = self.votes.home(reg);
            let stated = placement.map(|it| it.want(place, count));
            let want = (self.machine).want(self.editor, inst, self.editor.ty(reg), stated);
            place += 1;
            let bank = match want {
                Want::In(bank) => bank,
                Want::Same if index < def_count => *chosen.get_or_insert(home),
                Want::Same => chosen.unwrap_or(home),
                _ => home,
            };
            let is_narrow = self.editor.ty(reg).bits() < u32::BITS;
            if want == Want::Any && home == self.machine.files.general && is_narrow {
                let wide = self.make(inst, Opcode::Anyext, Ty::S32, reg, home);
                self.editor.set_arg(inst, index - def_count, wide);
            } else if bank != home && index < def_count {
                self.define_by_copy(inst, index, bank, after)?;
            } else if bank != home {
                let known = copies.iter().find(|it| (it.0, it.1) == (reg, bank));
                let copy = match known {
                    Some(known) => known.2,
                    None => self.make(inst, Opcode::Copy, self.editor.ty(reg), reg, bank),
                };
                copies.push((reg, bank, copy));
                self.editor.set_arg(inst, index - def_count, copy);
            }
        }
        Ok(())
    }

    fn make(&mut self, user: Inst, opcode: Opcode, ty: Ty, source: Reg, bank: Bank) -> Reg {
        let made = self.editor.compute(user, opcode, ty, &[source.into()]);
        self.editor.set_class(made, self.banks.all[bank].name);
        made
    }

    /// For a result whose class lies in another bank than the instruction writes.
    fn define_by_copy(
        &mut self,
        inst: Inst,
        index: usize,
        bank: Bank,
        after: Place,
    ) -> Result<(), Refusal> {
        let Some(tied) = self.editor.result(inst).filter(|_| index == 0) else {
            let reason = "a later result has a class of another bank than its instruction writes";
            return Err(Refusal::stated(inst, reason));
        };
        let ty = self.editor.ty(tied);
        let own = self.editor.reg_in_class(ty, self.banks.all[bank].name);
        self.editor.set_result(inst, own);
        let copy = self.editor.beside(inst, Opcode::Copy);
        self.editor.insert(after, copy, &[tied], &[own.into()]);
        Ok(())
    }

    fn finish(self) {
        self.editor.lend(|function| {
            for (index, bank) in self.votes.homes().enumerate() {
                let reg = Reg::new(index);
                if let Some(bank) = bank.filter(|_| function.reg(reg).class.is_none()) {
                    function.reg_mut(reg).class = self.banks.all[bank].name;
                }
            }
            function.header_mut().has_banks = true;
        });
    }
}
