//! Finds the instructions that the action `host` has left to the host's own legalizer.

use std::fmt;

use super::check::Finished;
use super::wording::describe;
use crate::legalize::Legalizer;
use crate::mir::{Function, Inst, Module};
use crate::rules::{Query, RuleId, Rules, Subtarget};

/// One such instruction. Displays as `` `OPCODE` at `TYPES` [FILE:LINE] ``.
pub struct Hosted<'a> {
    /// The instruction, in the legalized function.
    pub inst: Inst,
    name: &'a str,
    query: Query,
    rule: RuleId,
    rules: &'a Rules,
}

impl Legalizer {
    /// Those of a legalized function, in order.
    pub(crate) fn hosted<'a>(
        &'a self,
        subtarget: &'a Subtarget,
        module: &'a Module,
        function: &'a Function,
    ) -> impl Iterator<Item = Hosted<'a>> {
        let rules = &*self.rules;
        let mut finished = None;
        let insts = (!self.hosting_tables.is_empty()).then(|| function.insts());
        insts.into_iter().flatten().filter_map(move |inst| {
            let query = self.query_of(function, inst)?;
            self.hosting_tables.binary_search(&query.table).ok()?;
            let finished = finished.get_or_insert_with(|| Finished::new(module, function));
            let rule = finished.decide(rules, subtarget, &query, inst)?.rule;
            rules.leaves_to_host(rule).then(|| Hosted {
                inst,
                name: function.operation_name(inst),
                query,
                rule,
                rules,
            })
        })
    }
}

impl fmt::Display for Hosted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let location = self.rules.location(self.rule);
        write!(
            f,
            "`{}` at {} [{location}]",
            self.name,
            describe(&self.query)
        )
    }
}
