//! Checks a legalized function against the tables, as nothing else sees what a Rust action keeps.

use crate::legalize::Legalizer;
use crate::legalize::tables::wording::describe;
use crate::mir::{
    DataFlow, Function, Inst, Known, KnownBits, Module, Opcode, Operand, Reg, low_mask,
};
use crate::rules::rewrite::{Definitions, Inquiry, Match, Site};
use crate::rules::{Decision, Query, Rules, Subtarget};

/// An instruction that the tables do not vouch for.
pub(crate) struct Doubt {
    pub inst: Inst,
    pub message: String,
    /// The tables reject it. Otherwise they do not say.
    pub is_error: bool,
}

/// A finished function, as guards see it.
pub(super) struct Finished<'a> {
    module: &'a Module,
    function: &'a Function,
    flow: DataFlow,
    known: KnownBits,
}

impl Legalizer {
    pub(crate) fn check(
        &self,
        subtarget: &Subtarget,
        module: &Module,
        function: &Function,
    ) -> Vec<Doubt> {
        let mut finished = Finished::new(module, function);
        function
            .insts()
            .filter_map(|inst| self.doubt(subtarget, &mut finished, inst))
            .collect()
    }

    fn doubt(&self, subtarget: &Subtarget, finished: &mut Finished, inst: Inst) -> Option<Doubt> {
        let function = finished.function;
        let data = function.inst(inst);
        let name = function.operation_name(inst);
        let Some(query) = self.query_of(function, inst) else {
            let is_unknown = data.opcode.is_intrinsic() && !self.rules.is_own_intrinsic(name);
            let message = || {
                format!("no rule names `{name}`, so it is left for a selector that may not know it")
            };
            return is_unknown.then(|| Doubt {
                inst,
                message: message(),
                is_error: false,
            });
        };
        let decision = finished.decide(&self.rules, subtarget, &query, inst);
        let subject = || format!("`{name}` at {}", describe(&query));
        let message = match decision {
            Some(decision) if decision.is_legal() => return None,
            Some(Decision { rule, action }) => {
                let rule = self.rules.location(rule);
                format!(
                    "{} is not legal: {rule} says `{}`",
                    subject(),
                    action.keyword()
                )
            }
            None => format!("no rule makes {} legal", subject()),
        };
        Some(Doubt {
            inst,
            message,
            is_error: true,
        })
    }
}

impl<'a> Finished<'a> {
    pub fn new(module: &'a Module, function: &'a Function) -> Finished<'a> {
        Finished {
            module,
            function,
            flow: DataFlow::of(function),
            known: KnownBits::default(),
        }
    }

    pub fn decide(
        &mut self,
        rules: &Rules,
        subtarget: &Subtarget,
        query: &Query,
        inst: Inst,
    ) -> Option<Decision> {
        let root = self.function.root_of(inst);
        rules.decide_on(subtarget, query, &Inquiry::new(self, &root, Match::EMPTY))
    }
}

impl Definitions for Finished<'_> {
    fn function(&self) -> &Function {
        self.function
    }

    fn definition(&self, reg: Reg) -> Option<Inst> {
        self.flow.definition(reg)
    }

    fn constant(&self, reg: Reg) -> Option<u64> {
        let scalar = |reg: Reg| {
            let def = self.flow.definition(reg)?;
            match (self.function.inst(def).opcode, self.function.args(def)) {
                (Opcode::Constant, &[Operand::Int { value, .. }]) => Some(value as u64),
                (Opcode::Fconstant, &[Operand::Float { bits, .. }]) => Some(bits),
                _ => None,
            }
        };
        let mask = low_mask(self.function.ty(reg).lane_bits());
        let def = self.flow.definition(reg)?;
        if !matches!(
            self.function.inst(def).opcode,
            Opcode::BuildVector | Opcode::BuildVectorTrunc
        ) {
            return Some(scalar(reg)? & mask);
        }
        let mut lanes = self
            .function
            .args(def)
            .iter()
            .map(|lane| Some(scalar(lane.reg()?)? & mask));
        let first = lanes.next()??;
        lanes.all(|lane| lane == Some(first)).then_some(first)
    }
}

impl Site for Finished<'_> {
    fn module(&self) -> &Module {
        self.module
    }

    fn known(&mut self, reg: Reg) -> Option<Known> {
        let ty = self.function.ty(reg);
        (ty.is_scalar() && ty.bits() <= 64).then(|| {
            self.known
                .of(self.function, &|reg| self.flow.definition(reg), reg)
        })
    }
}
