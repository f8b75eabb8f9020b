//! Finds the first rule whose pattern and guards fit an instruction.

use super::build::Plan;
use super::pass::Pass;
use super::rule::{MAX_NAMES, Node, Operator};
use crate::mir::{Flags, Inst, Opcode, Operand, Predicate, Reg, Ty, float_bits, low_mask};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bound {
    Nothing,
    Value(Reg),
    /// A bare number among an instruction's operands.
    Immediate(i64),
    Predicate(Predicate),
}

#[derive(Clone, Copy)]
pub(super) struct Match {
    pub names: [Bound; MAX_NAMES],
    /// Those that every matched operation has.
    pub common_flags: Flags,
    /// Some operation lacks a flag that the pattern asks for.
    pub lacks_flag: bool,
}

impl Match {
    pub const EMPTY: Match = Match {
        names: [Bound::Nothing; MAX_NAMES],
        common_flags: Flags::FAST_MATH,
        lacks_flag: false,
    };

    pub fn value(&self, name: u8) -> Option<Reg> {
        if let Bound::Value(reg) = self.names[usize::from(name)] {
            Some(reg)
        } else {
            None
        }
    }

    fn bind(&mut self, name: u8, bound: Bound) -> bool {
        let old = std::mem::replace(&mut self.names[usize::from(name)], bound);
        old == Bound::Nothing || old == bound
    }
}

impl<'a> Pass<'a> {
    pub fn rewrite(&mut self, inst: Inst, def: Reg) -> Option<Plan<'a>> {
        let combiner = self.combiner;
        let opcode = self.f.inst(inst).opcode;
        let candidates =
            Some(&combiner.by_root[opcode as usize]).filter(|candidates| !candidates.is_empty())?;
        let args = &self.f.args(inst)[usize::from(opcode.is_intrinsic())..];
        let operands: [_; 3] = std::array::from_fn(|index| {
            Some(
                self.f
                    .inst(self.ws.graph.def(args.get(index)?.reg()?)?)
                    .opcode,
            )
        });
        for candidate in candidates.iter().filter(|it| {
            it.operands
                .iter()
                .zip(operands)
                .all(|(&wanted, found)| wanted.is_none() || wanted == found)
        }) {
            let rule = &combiner.rewrites.rules()[candidate.rule];
            let mut found = Match::EMPTY;
            if !self.matches_operation(&candidate.pattern, inst, def, &mut found)
                || found.lacks_flag && self.ws.stopped.is_none()
            {
                continue;
            }
            if self.ws.stopped.is_some() {
                let mut failing: Vec<usize> = (0..rule.guards.len())
                    .filter(|&index| !self.admits(&rule.guards[index], &found, inst))
                    .collect();
                failing.extend(found.lacks_flag.then_some(rule.guards.len()));
                if !failing.is_empty() {
                    self.ws
                        .stopped
                        .iter_mut()
                        .filter(|_| failing.len() == 1)
                        .for_each(|stopped| stopped.push((candidate.rule, failing[0])));
                    continue;
                }
            }
            if rule
                .guards
                .iter()
                .all(|guard| self.admits(guard, &found, inst))
                && let Some(plan) = self
                    .plan(&rule.result, &found, self.f.ty(def))
                    .filter(|plan| plan.ty(self.f) == self.f.ty(def))
                && let Some(plan) = self.made_legal(plan)
            {
                self.ws
                    .fired
                    .iter_mut()
                    .for_each(|fired| *fired.entry_ref(&rule.name).or_default() += 1);
                return Some(plan);
            }
        }
        None
    }

    fn matches_operation(&self, pattern: &Node, inst: Inst, def: Reg, found: &mut Match) -> bool {
        let Node::Operation {
            operator,
            flags,
            name,
            args,
        } = pattern
        else {
            return false;
        };
        let data = self.f.inst(inst);
        let operands = self.f.args(inst);
        let operands = match operator {
            Operator::Generic(opcode) if *opcode == data.opcode => operands,
            Operator::Intrinsic(name)
                if data.opcode == Opcode::Intrinsic
                    && self.f.intrinsic(inst) == Some(name)
                    && self.f.defs(inst).len() == 1 =>
            {
                &operands[1..]
            }
            _ => return false,
        };
        found.lacks_flag |= !data.flags.contains(*flags);
        found.common_flags = found.common_flags & data.flags;
        args.len() == operands.len()
            && name.is_none_or(|name| found.bind(name, Bound::Value(def)))
            && args
                .iter()
                .zip(operands)
                .all(|(arg, &operand)| self.matches(arg, operand, found))
    }

    pub fn matches(&self, pattern: &Node, operand: Operand, found: &mut Match) -> bool {
        match (pattern, operand) {
            (&Node::Value(name), Operand::Reg(reg, _)) => found.bind(name, Bound::Value(reg)),
            (&Node::Constant(name), Operand::Reg(reg, _)) => {
                self.f.ty(reg).lane_bits() <= 64
                    && self.constant(reg).is_some()
                    && found.bind(name, Bound::Value(reg))
            }
            (&Node::Constant(name), Operand::Imm(value)) => {
                found.bind(name, Bound::Immediate(value))
            }
            (&Node::Integer(wanted), Operand::Imm(value)) => wanted == value,
            (&Node::Integer(wanted), Operand::Reg(reg, _)) => {
                self.constant(reg) == Some(wanted as u64 & low_mask(self.f.ty(reg).lane_bits()))
            }
            (&Node::Float(wanted), Operand::Reg(reg, _)) => self
                .constant(reg)
                .is_some_and(|bits| float_bits(self.f.ty(reg).lane_bits(), wanted) == Some(bits)),
            (&Node::Predicate(wanted), Operand::Predicate(predicate)) => wanted == predicate,
            (&Node::AnyPredicate(name, change), Operand::Predicate(predicate)) => {
                found.bind(name, Bound::Predicate(change.apply(predicate)))
            }
            // Without SSA form, an operation's own operands may not be what they were.
            (Node::Operation { .. }, Operand::Reg(reg, _)) => {
                self.ws.graph.def(reg).is_some_and(|def| {
                    super::graph::used_registers(self.f, def)
                        .all(|reg| self.ws.graph.def(reg).is_some())
                        && self.matches_operation(pattern, def, reg, found)
                })
            }
            _ => false,
        }
    }

    /// The bits of a constant, or of each lane of a splat. One of more than 64 bits is their sign extension.
    pub fn constant(&self, reg: Reg) -> Option<u64> {
        let first = self.lane_constant(reg, 0)?;
        (1..self.f.ty(reg).lanes())
            .all(|lane| self.lane_constant(reg, lane) == Some(first))
            .then_some(first)
    }

    /// A scalar is the same in every lane.
    pub fn lane_constant(&self, reg: Reg, lane: u32) -> Option<u64> {
        let def: Inst = self.ws.graph.def(reg)?;
        let ty: Ty = self.f.ty(reg);
        let bits = match (self.f.inst(def).opcode, self.f.args(def)) {
            (Opcode::Constant, &[Operand::Int { value, .. }]) => value as u64,
            (Opcode::Fconstant, &[Operand::Float { format, bits }])
                if format != crate::mir::FloatFormat::BFloat =>
            {
                bits
            }
            (Opcode::BuildVector | Opcode::BuildVectorTrunc, lanes) => {
                self.lane_constant(lanes.get(lane as usize)?.reg()?, 0)?
            }
            _ => return None,
        };
        Some(bits & low_mask(ty.lane_bits()))
    }
}
