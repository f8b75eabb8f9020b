//! What keeps lowerings short: one may add zero or shift a constant, and nothing is emitted.

use smallvec::SmallVec;

use crate::legalize::builder::fold::{Lane, fold};
use crate::legalize::{Builder, Op, integer};
use crate::mir::Opcode::{self, *};
use crate::mir::{Operand, Reg, low_mask};
use crate::rules::Identity;

/// Whether [`simplify`](Builder::simplify) ever does anything with the opcode. Float operations are left as they are.
pub(crate) fn has_rules_for(opcode: Opcode) -> bool {
    !opcode.takes_float(0) && !opcode.gives_float()
}

impl Builder<'_> {
    /// False if there is nothing to see in the operands: each is another register that was computed.
    #[inline]
    pub(crate) fn may_simplify(&self, args: &[Operand]) -> bool {
        let values = &self.workspace.values;
        let value_of = |arg: &Operand| arg.reg().map(|reg| &values[values[reg].same]);
        let repeats = matches!(args, [.., x, y] if value_of(x).map(|it| it.same) == value_of(y).map(|it| it.same));
        repeats
            || args
                .iter()
                .filter_map(value_of)
                .any(|value| value.has_view() || value.is_literal)
    }
    /// Defines the results of `op` by something cheaper, if there is one.
    #[inline(always)]
    pub(crate) fn simplify(&mut self, op: &Op) -> bool {
        let value = match op.opcode {
            Add | Sub | Mul | Umulh | And | Or | Xor | Umin | Umax | Smin | Smax | Shl | Lshr
            | Ashr | Icmp => self.simplify_binary(op),
            Select => self.simplify_select(op),
            Uaddo | Usubo | Uadde | Usube => return self.simplify_carry(op),
            Udiv | Urem | Udivrem | Sdiv | Srem | Sdivrem => {
                let types = [self.ty(op.def(0))];
                let quotient = if matches!(op.opcode, Udiv | Urem | Udivrem) {
                    Udiv
                } else {
                    Sdiv
                };
                return !self.is_legal(op.opcode, &types)
                    && !self.is_legal(quotient, &types)
                    && integer::divide_by_constant(self, op);
            }
            Freeze => Some(op.arg(0)).filter(|&x| self.constant_words(x).is_some()),
            _ => None,
        };
        if let Some(value) = value {
            self.finish(op, value);
        }
        value.is_some()
    }

    fn simplify_binary(&mut self, op: &Op) -> Option<Reg> {
        let &[.., Operand::Reg(x, _), Operand::Reg(y, _)] = op.args() else {
            return None;
        };
        let constants = [self.splat_value(x), self.splat_value(y)];
        if constants != [None, None]
            && let Some(value) = self
                .fold_constants(op, constants)
                .or_else(|| self.apply_identity(op, constants))
        {
            return Some(value);
        }
        match op.opcode {
            Shl | Lshr | Ashr | Mul | And | Or | Xor => self.bit_algebra(op, constants),
            _ => None,
        }
    }

    fn fold_constants(&mut self, op: &Op, constants: [Option<u64>; 2]) -> Option<Reg> {
        constants[0].and(constants[1])?;
        let lane = |(bits, reg): (Option<u64>, Reg)| {
            let width = self.ty(reg).lane_bits();
            (width <= 64).then_some(Lane { bits: bits?, width })
        };
        let lanes: SmallVec<[Lane; 2]> = constants
            .into_iter()
            .zip(op.arg_regs())
            .map(lane)
            .collect::<Option<_>>()?;
        let ty = self.ty(op.def(0));
        let predicate = (op.opcode == Icmp).then(|| op.args[0]);
        let bits = fold(self.subtarget, op.opcode, predicate, ty, &lanes)?;
        Some(self.wide_constant(ty, &[bits]))
    }

    fn apply_identity(&mut self, op: &Op, constants: [Option<u64>; 2]) -> Option<Reg> {
        let operands = op.regs::<2>();
        let applies = |identity: &&Identity| {
            let mask = low_mask(self.ty(operands[identity.place]).lane_bits());
            constants[identity.place] == Some(identity.constant as u64 & mask)
        };
        let identity = self.legalizer.identities[op.opcode as usize]
            .iter()
            .find(applies)?;
        Some(match identity.result {
            Some(number) => self.constant(self.ty(op.def(0)), number),
            None => operands[1 - identity.place],
        })
    }

    /// No carry comes of adding zero, and none that is zero need be added.
    fn simplify_carry(&mut self, op: &Op) -> bool {
        let [x, y] = op.regs();
        let is_zero = |b: &Self, reg: Reg| b.constant_value(reg) == Some(0);
        let flag = self.ty(op.def(1));
        let sum = match op.opcode {
            Uadde | Usube if is_zero(self, op.arg(2)) => {
                let opcode = if op.opcode == Uadde { Uaddo } else { Usubo };
                self.emit(&Op::new(opcode, &op.defs, &op.args[..2]));
                return true;
            }
            Uadde if is_zero(self, x) && is_zero(self, y) && flag.lane_bits() == 1 => {
                self.zext(op.arg(2), self.ty(x))
            }
            Uaddo | Usubo if is_zero(self, y) => x,
            Uaddo if is_zero(self, x) => y,
            _ => return false,
        };
        let no_carry = self.constant(flag, 0);
        self.finish(op, sum);
        self.define(op.def(1), no_carry);
        true
    }
}
