//! Finds the bank rule for an instruction. Only a block whose first rule has a `for` or an `if` needs a query.

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;

use crate::banks::tables::goes_by_name;
use crate::legalize::{Legalizer, Refusal};
use crate::mir::{Function, Inst, Name, Opcode, Ty};
use crate::rules::banks::{Bank, BankAnswer, BankQuery, BankRuleId, BankStep, Banks, Want};
use crate::rules::{Features, Query, Subtarget, TableId};

/// What has been worked out for one set of rules.
#[derive(Default)]
pub(super) struct Memory {
    by_opcode: Vec<Block>,
    /// By opcode: that every such instruction is content with the general bank, once one has been seen.
    is_always_general: Vec<bool>,
    by_name: SecondaryMap<Name, Option<Named>>,
    banks_of_classes: SecondaryMap<Name, Option<Option<Bank>>>,
    answers: HashMap<(Features, Query), BankAnswer>,
}

/// What a block says before it sees an instruction.
#[derive(Clone, Copy)]
enum Block {
    Always(Option<BankRuleId>),
    Depends(TableId),
}

/// An intrinsic, or an opcode of the target.
#[derive(Clone, Copy)]
struct Named {
    block: Block,
    is_generic: bool,
}

pub(super) struct Tables<'a> {
    memory: &'a mut Memory,
    legalizer: &'a Legalizer,
    banks: &'a Banks,
    general: Bank,
    subtarget: &'a Subtarget,
}

impl Block {
    fn of(banks: &Banks, table: Option<TableId>) -> Block {
        let first = table.and_then(|table| banks.rules_of(table).next());
        match table.zip(first) {
            Some((table, first)) if !banks.rules[first].matches_all() => Block::Depends(table),
            _ => Block::Always(first),
        }
    }
}

impl<'a> Tables<'a> {
    pub fn new(
        memory: &'a mut Memory,
        legalizer: &'a Legalizer,
        (banks, general): (&'a Banks, Bank),
        subtarget: &'a Subtarget,
    ) -> Tables<'a> {
        if memory.by_opcode.is_empty() {
            let block = |&opcode: &Opcode| Block::of(banks, banks.opcode_table(opcode));
            memory.by_opcode = Opcode::ALL.iter().map(block).collect();
            memory.is_always_general = vec![false; Opcode::ALL.len()];
        }
        Tables {
            memory,
            legalizer,
            banks,
            general,
            subtarget,
        }
    }

    /// The bank of a class or of a physical register.
    #[inline]
    pub fn holding(&mut self, name: Name) -> Option<Bank> {
        *self.memory.banks_of_classes[name].get_or_insert_with(|| self.banks.holding(name))
    }

    /// Whether a class or a physical register lies in another bank than the general one.
    #[inline]
    pub fn is_apart(&mut self, name: Name) -> bool {
        self.holding(name).is_some_and(|bank| bank != self.general)
    }

    /// Whether the rule for `inst` is content with the general bank for all that fits it.
    #[inline(always)]
    pub fn places_in_general(&mut self, function: &Function, inst: Inst) -> bool {
        self.memory.is_always_general[function.opcode(inst) as usize]
            || self.ask_for_general(function, inst)
    }

    fn ask_for_general(&mut self, function: &Function, inst: Inst) -> bool {
        let general = self.general;
        let is_general = |want: Want| want == Want::Same || want == Want::In(general);
        let holds = match self.decide(function, inst) {
            Ok(None) => true,
            Ok(Some(rule)) => match &self.banks.rules[rule].step {
                BankStep::Place(placement) => placement.wants().iter().copied().all(is_general),
                _ => false,
            },
            Err(_) => false,
        };
        let opcode = function.opcode(inst);
        let is_settled = !goes_by_name(opcode)
            && matches!(self.memory.by_opcode[opcode as usize], Block::Always(_));
        self.memory.is_always_general[opcode as usize] = holds && is_settled;
        holds
    }

    /// Whether the selector chooses an instruction for `inst` by the banks of its registers.
    #[inline]
    pub fn is_for_selector(&mut self, function: &Function, inst: Inst) -> bool {
        match function.opcode(inst) {
            Opcode::Target => self.named(function.inst(inst).name).is_generic,
            opcode => opcode.is_generic() && opcode != Opcode::Phi,
        }
    }

    #[inline]
    fn named(&mut self, name: Name) -> Named {
        *self.memory.by_name[name].get_or_insert_with(|| Named {
            block: Block::of(self.banks, self.banks.named_table(name)),
            is_generic: name.as_str().starts_with("G_"),
        })
    }

    #[inline(always)]
    pub fn decide(
        &mut self,
        function: &Function,
        inst: Inst,
    ) -> Result<Option<BankRuleId>, Refusal> {
        let opcode = function.opcode(inst);
        let block = match goes_by_name(opcode) {
            true => self.named(Banks::key(function, inst)).block,
            false => self.memory.by_opcode[opcode as usize],
        };
        match block {
            Block::Always(rule) => Ok(rule),
            Block::Depends(table) => self.ask(table, function, inst),
        }
    }

    #[inline(never)]
    fn ask(
        &mut self,
        table: TableId,
        function: &Function,
        inst: Inst,
    ) -> Result<Option<BankRuleId>, Refusal> {
        let opcode = function.opcode(inst);
        let by_indices = self.legalizer.query_of(function, inst);
        let query = by_indices.filter(|_| !opcode.is_intrinsic());
        let query = query.unwrap_or_else(|| {
            let mut registers = function.operands(inst).iter().filter_map(|it| it.reg());
            let types = [(); 3].map(|()| registers.next().map_or(Ty::NONE, |it| function.ty(it)));
            Query::new(table, &types)
        });
        let asking = BankQuery {
            rules: self.legalizer.rules(),
            banks: self.banks,
            subtarget: self.subtarget,
            query: Query { table, ..query },
            is_uniform: false,
        };
        let key = (self.subtarget.features(), asking.query);
        let answer = self.memory.answers.entry(key);
        match *answer.or_insert_with(|| asking.answer()) {
            BankAnswer::Always(rule) => Ok(rule),
            BankAnswer::From(_) => Err(Refusal::stated(
                inst,
                "without lanes, a bank rule may ask only about types and features",
            )),
        }
    }
}
