//! Asking the `banks` blocks about an instruction, and remembering what they said.

use cranelift_entity::SecondaryMap;
use hashbrown::HashTable;

use super::Context;
use crate::legalize::digest;
use crate::mir::{
    Editor, Function, Inst, Known, KnownBits, Module, Name, Opcode, Operand, Reg, Ty,
};
use crate::rules::banks::{Bank, BankAnswer, BankQuery, BankRuleId, BankStep, Banks, Want};
use crate::rules::facts::{Subject, Test};
use crate::rules::rewrite::{Definitions, Inquiry, Match, Root, Site};
use crate::rules::{Features, Query, TableId};

/// What has been worked out for one set of rules.
#[derive(Default)]
pub(super) struct Memory {
    /// Those that `answers` hold for.
    features: Features,
    /// For an instruction that is not uniform, and for one that is. Many queries come only one way.
    answers: HashTable<(Query, [Option<BankAnswer>; 2])>,
    named_tables: SecondaryMap<Name, Option<NamedTable>>,
    banks_of_classes: SecondaryMap<Name, Option<Option<Bank>>>,
}

#[derive(Clone, Copy)]
struct NamedTable {
    table: Option<TableId>,
    /// Some rule of it has an `each_distinct`.
    may_repeat: bool,
}

pub(super) struct Tables<'a> {
    memory: &'a mut Memory,
    context: Context<'a>,
}

impl<'a> Tables<'a> {
    pub fn new(memory: &'a mut Memory, context: Context<'a>) -> Tables<'a> {
        let features = context.subtarget.features();
        if std::mem::replace(&mut memory.features, features) != features {
            memory.answers.clear();
        }
        Tables { memory, context }
    }

    /// The bank of a class or of a physical register.
    #[inline]
    pub fn holding(&mut self, name: Name) -> Option<Bank> {
        let banks = self.context.banks;
        *self.memory.banks_of_classes[name].get_or_insert_with(|| banks.holding(name))
    }

    /// The bank that the class of `reg` ties it to. A truth value in a shared class is a mask.
    #[inline]
    pub fn pinned(&mut self, function: &Function, reg: Reg) -> Option<Bank> {
        let data = function.reg(reg);
        if data.class.is_none() {
            return None;
        }
        let banks = self.context.banks;
        let bank = self.holding(data.class)?;
        let is_mask = bank == banks.shared && data.ty == Ty::S1;
        Some(if is_mask { banks.masks } else { bank })
    }

    /// Where `reg` lies if nothing but its class tells.
    #[inline(never)]
    pub fn by_class(&mut self, function: &Function, reg: Reg) -> Bank {
        let banks = self.context.banks;
        let in_lanes = banks.for_type(banks.lanes, function.ty(reg));
        self.pinned(function, reg).unwrap_or(in_lanes)
    }

    #[inline]
    pub fn may_repeat(&mut self, function: &Function, inst: Inst) -> bool {
        let opcode = function.opcode(inst);
        goes_by_name(opcode) && self.named(Banks::key(function, inst)).may_repeat
    }

    fn named(&mut self, name: Name) -> NamedTable {
        let banks = self.context.banks;
        *self.memory.named_tables[name].get_or_insert_with(|| {
            let table = banks.named_table(name);
            let repeats = |id| match &banks.rules[id].step {
                BankStep::Place(placement) => placement.has(Want::EachDistinct),
                _ => false,
            };
            NamedTable {
                table,
                may_repeat: table.is_some_and(|table| banks.rules_of(table).any(repeats)),
            }
        })
    }

    /// `None` if no block names the instruction.
    #[inline(always)]
    pub fn query(&mut self, function: &Function, inst: Inst) -> Option<Query> {
        let data = function.inst(inst);
        let legalizer = self.context.legalizer;
        if !goes_by_name(data.opcode) {
            let table = self.context.banks.opcode_table(data.opcode)?;
            let query = legalizer.query_of(function, inst)?;
            return Some(Query { table, ..query });
        }
        let table = self.named(Banks::key(function, inst)).table?;
        let mut registers = function.operands(inst).iter().filter_map(|it| it.reg());
        let types = [(); 3].map(|()| registers.next().map_or(Ty::NONE, |reg| function.ty(reg)));
        let mem = data.mem().map(|mem| function.mem(mem));
        Some(Query {
            table,
            ..legalizer.query(data.opcode, &types, mem)
        })
    }

    pub fn asking(&self, query: Query, is_uniform: bool) -> BankQuery<'a> {
        BankQuery {
            rules: self.context.rules,
            banks: self.context.banks,
            subtarget: self.context.subtarget,
            query,
            is_uniform,
        }
    }

    /// The first rule that matches `inst`.
    #[inline(always)]
    pub fn decide(
        &mut self,
        query: Query,
        is_uniform: bool,
        site: Surroundings,
        inst: Inst,
    ) -> Option<BankRuleId> {
        let hash = digest(&query);
        let known = self.memory.answers.find(hash, |it| it.0 == query);
        let known = known.and_then(|it| it.1[usize::from(is_uniform)]);
        match known.unwrap_or_else(|| self.answer_anew(query, is_uniform)) {
            BankAnswer::Always(rule) => rule,
            BankAnswer::From(first) => decide_on(self.asking(query, is_uniform), first, site, inst),
        }
    }

    #[cold]
    fn answer_anew(&mut self, query: Query, is_uniform: bool) -> BankAnswer {
        let answer = self.asking(query, is_uniform).answer();
        let table = &mut self.memory.answers;
        let entry = table.entry(digest(&query), |it| it.0 == query, |it| digest(&it.0));
        entry.or_insert((query, [None; 2])).get_mut().1[usize::from(is_uniform)] = Some(answer);
        answer
    }
}

/// For the rules from `first` on, of which some ask about the instruction.
#[inline(never)]
fn decide_on(
    asking: BankQuery,
    first: BankRuleId,
    mut site: Surroundings,
    inst: Inst,
) -> Option<BankRuleId> {
    let root = root(site.editor, inst);
    asking.decide(first, &Inquiry::new(&mut site, &root, Match::EMPTY))
}

/// Whether the block for such an instruction goes by its own name, and not by its opcode.
#[inline]
pub(super) fn goes_by_name(opcode: Opcode) -> bool {
    opcode == Opcode::Target || opcode.is_intrinsic()
}

pub(super) fn root(function: &Function, inst: Inst) -> Root {
    let data = function.inst(inst);
    Root::new(data.opcode, data.flags, function.args(inst), data.mem())
}

/// What a guard can see of the function.
pub(super) struct Surroundings<'s, 'f> {
    pub editor: &'s Editor<'f>,
    pub module: &'s Module,
    pub known: &'s mut KnownBits,
    pub is_in_lanes: &'s dyn Fn(Reg) -> bool,
}

impl Definitions for Surroundings<'_, '_> {
    fn function(&self) -> &Function {
        self.editor
    }

    /// What a pinned register holds is for the instruction that asked for its class.
    fn definition(&self, reg: Reg) -> Option<Inst> {
        let is_free = self.editor.reg(reg).class.is_none();
        self.editor.definition(reg).filter(|_| is_free)
    }

    fn constant(&self, reg: Reg) -> Option<u64> {
        let maker = self
            .definition(reg)
            .filter(|_| self.editor.is_constant(reg))?;
        match self.editor.args(maker)[0] {
            Operand::Int { bits, value } => Some(value as u64 & crate::mir::low_mask(bits)),
            Operand::Float { bits, .. } => Some(bits),
            _ => None,
        }
    }
}

impl Site for Surroundings<'_, '_> {
    fn module(&self) -> &Module {
        self.module
    }

    fn known(&mut self, reg: Reg) -> Option<Known> {
        let editor = self.editor;
        let ty = editor.ty(reg);
        let definition = |reg| editor.definition(reg);
        (ty.is_scalar() && ty.bits() <= 64).then(|| self.known.of(editor, &definition, reg))
    }

    fn answer(
        &mut self,
        test: &Test,
        value: &dyn Fn(Subject) -> Option<Reg>,
        _: &Match,
    ) -> Option<bool> {
        match *test {
            Test::Divergent(subject) => Some((self.is_in_lanes)(value(subject)?)),
            _ => None,
        }
    }
}
