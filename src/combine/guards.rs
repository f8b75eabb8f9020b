//! The conditions of rules.

use super::build::Plan;
use super::matcher::{Bound, Match};
use super::pass::Pass;
use super::rule::{Guard, Test};
use crate::mir::{Inst, Known, Reg, Ty};
use crate::semantics::divergent_registers;

impl<'a> Pass<'a> {
    pub fn admits(&mut self, guard: &'a Guard, found: &Match, root: Inst) -> bool {
        if !matches!(guard.test, Test::Feature(_) | Test::Header(..)) {
            // Of a question that has no answer, the opposite does not hold either.
            return self.test(&guard.test, found, root) == Some(!guard.is_negated);
        }
        if let Some(&(_, holds)) = self
            .settled
            .iter()
            .find(|known| std::ptr::eq(known.0, guard))
        {
            return holds;
        }
        let holds = self.test(&guard.test, found, root) == Some(!guard.is_negated);
        self.settled.push((guard, holds));
        holds
    }

    fn test(&mut self, test: &'a Test, found: &Match, root: Inst) -> Option<bool> {
        let ty = |name: u8| found.value(name).map(|reg| self.f.ty(reg));
        let bits_of = |name: u8| match found.names[usize::from(name)] {
            Bound::Immediate(bits) => u32::try_from(bits).ok(),
            _ => ty(name).map(Ty::lane_bits),
        };
        Some(match *test {
            Test::Feature(ref name) => self.context.subtarget.has(name),
            Test::Header(ref path, ref value) => {
                self.f
                    .header_value(&path.iter().map(String::as_str).collect::<Vec<_>>())
                    .as_ref()
                    == Some(value)
            }
            Test::OneUse(name) => self.ws.graph.values[found.value(name)?].uses == 1,
            Test::Type(name, ref types) => types.contains(&ty(name)?),
            Test::SameType(first, second) => ty(first)? == ty(second)?,
            Test::IsConstant(name) => self.constant(found.value(name)?).is_some(),
            Test::IsPowerOfTwo(name) => self.constant(found.value(name)?)?.is_power_of_two(),
            Test::Holds(ref condition) => {
                matches!(self.plan(condition, found, Ty::S1)?, Plan::Constant { lanes, .. } if lanes[0] == 1)
            }
            Test::Within(name, mask) => {
                self.known(found.value(name)?)?.ones & !self.constant(found.value(mask)?)? == 0
            }
            Test::SignExtended(name, size) => {
                bits_of(size)? >= self.known(found.value(name)?)?.signed_bits
            }
            Test::ZeroExtended(name, size) => {
                bits_of(size)? >= self.known(found.value(name)?)?.active_bits()
            }
            Test::IsQuiet(name) => self
                .f
                .gives_quiet_float(self.ws.graph.def(found.value(name)?)?),
            Test::Divergent(name) => {
                let divergent = self
                    .divergent
                    .get_or_insert_with(|| divergent_registers(self.f, self.context.semantics));
                divergent.get(found.value(name)?.as_u32() as usize) == Some(&true)
            }
            Test::Deeper(first, second) => {
                let graph = &self.ws.graph;
                let opcode = self.f.inst(root).opcode;
                let height = |reg: Reg| {
                    graph
                        .def(reg)
                        .filter(|&def| self.f.inst(def).opcode == opcode)
                        .map_or(0, |_| graph.values[reg].height)
                };
                height(found.value(first)?) > height(found.value(second)?)
            }
            Test::HasForm(form, name) => {
                self.way_of(form, found.value(name)?)?.0 + 1
                    < self.combiner.rewrites.forms[form].ways.len()
            }
        })
    }

    fn known(&mut self, reg: Reg) -> Option<Known> {
        let ty = self.f.ty(reg);
        let super::graph::Graph { values, known, .. } = &mut self.ws.graph;
        (ty.is_scalar() && ty.bits() <= 64)
            .then(|| known.of(self.f, &|reg| values[reg].def.expand(), reg))
    }
}
