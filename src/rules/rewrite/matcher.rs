//! Matching a pattern against operands.

use super::node::{MAX_NAMES, Node, Operator};
use crate::mir::{Flags, Function, Inst, Opcode, Operand, Predicate, Reg, float_bits, low_mask};

/// What a pattern may see of a function's values.
pub(crate) trait Definitions {
    fn function(&self) -> &Function;

    /// The instruction that defines `reg`, if a result may use its operands.
    fn definition(&self, reg: Reg) -> Option<Inst>;

    /// The bits of a constant, or of each lane of a splat. One of more than 64 bits is their sign extension.
    fn constant(&self, reg: Reg) -> Option<u64>;
}

/// What a name stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Bound {
    Nothing,
    Value(Reg),
    /// A bare number among an instruction's operands.
    Immediate(i64),
    Predicate(Predicate),
    /// A symbol, a block or a mask.
    Other(Operand),
}

impl Bound {
    #[inline]
    pub fn value(self) -> Option<Reg> {
        match self {
            Bound::Value(reg) => Some(reg),
            _ => None,
        }
    }
}

impl From<Operand> for Bound {
    fn from(operand: Operand) -> Bound {
        match operand {
            Operand::Reg(reg, _) => Bound::Value(reg),
            Operand::Imm(value) => Bound::Immediate(value),
            Operand::Predicate(predicate) => Bound::Predicate(predicate),
            other => Bound::Other(other),
        }
    }
}

impl Operator {
    /// Those that a pattern's arguments stand for, if `inst` is this operation.
    #[inline(always)]
    pub fn operands_of<'f>(&self, function: &'f Function, inst: Inst) -> Option<&'f [Operand]> {
        let opcode = function.inst(inst).opcode;
        match *self {
            Operator::Generic(wanted) if wanted == opcode => Some(function.args(inst)),
            Operator::Intrinsic(name)
                if opcode == Opcode::Intrinsic && function.defs(inst).len() == 1 =>
            {
                function
                    .args(inst)
                    .strip_prefix(&[Operand::Intrinsic(name)])
            }
            _ => None,
        }
    }
}

/// Which of a pattern's commutative operations have their operands exchanged.
#[derive(Clone, Copy)]
pub(crate) struct Order {
    /// A bit for each, from the highest down, as the pattern is written.
    choices: u16,
    /// How many the matcher has come to.
    taken: u32,
}

impl Order {
    const AS_WRITTEN: Order = Order {
        choices: 0,
        taken: 0,
    };

    pub fn first(exchanges_first: bool) -> Order {
        Order {
            choices: u16::from(exchanges_first) << (u16::BITS - 1),
            taken: 0,
        }
    }

    /// The next that differs in a choice which the matcher came to, other than the first `fixed`. Any before it would
    /// fail as this one has.
    #[inline]
    pub fn next(self, fixed: u32) -> Option<Order> {
        let step = 1 << (u16::BITS - self.taken);
        let old = u32::from(self.choices);
        let new = (old & !(step - 1)) + step;
        ((old ^ new) >> (u16::BITS - fixed) == 0).then_some(Order {
            choices: new as u16,
            taken: 0,
        })
    }

    /// Operations past the last bit stay as they are written.
    #[inline]
    pub fn take(&mut self) -> bool {
        if self.taken == u16::BITS {
            return false;
        }
        self.taken += 1;
        self.choices >> (u16::BITS - self.taken) & 1 == 1
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Match {
    pub names: [Bound; MAX_NAMES],
    /// Those that every matched operation has.
    pub common_flags: Flags,
    /// Some operation lacks a flag that the pattern asks for.
    pub lacks_flag: bool,
    pub order: Order,
}

impl Match {
    pub const EMPTY: Match = Match {
        names: [Bound::Nothing; MAX_NAMES],
        common_flags: Flags::FAST_MATH,
        lacks_flag: false,
        order: Order::AS_WRITTEN,
    };

    pub fn value(&self, name: u8) -> Option<Reg> {
        self.names[usize::from(name)].value()
    }

    /// False if the name already stands for something else.
    fn bind(&mut self, name: u8, bound: Bound) -> bool {
        let old = std::mem::replace(&mut self.names[usize::from(name)], bound);
        old == Bound::Nothing || old == bound
    }

    pub fn operands(
        &mut self,
        values: &impl Definitions,
        patterns: &[Node],
        operands: &[Operand],
    ) -> bool {
        let mut pairs = patterns.iter().zip(operands);
        patterns.len() == operands.len()
            && pairs.all(|(pattern, &operand)| self.operand(values, pattern, operand))
    }

    /// Matches the instruction `inst`, whose first result is `def`.
    pub fn operation(
        &mut self,
        values: &impl Definitions,
        pattern: &Node,
        inst: Inst,
        def: Option<Reg>,
    ) -> bool {
        let Node::Operation {
            operator,
            flags,
            name,
            args,
            ..
        } = pattern
        else {
            return false;
        };
        let function = values.function();
        let data = function.inst(inst);
        let Some(operands) = operator.operands_of(function, inst) else {
            return false;
        };
        self.lacks_flag |= !data.flags.contains(*flags);
        self.common_flags = self.common_flags & data.flags;
        if let Some((name, def)) = name.zip(def)
            && !self.bind(name, Bound::Value(def))
        {
            return false;
        }
        let exchanged = pattern.exchangeable().filter(|_| self.order.take());
        match (exchanged, operands) {
            (None, _) => self.operands(values, args, operands),
            (Some(0), &[x, y]) => self.operands(values, args, &[y, x]),
            (Some(0), &[x, y, z]) => self.operands(values, args, &[y, x, z]),
            (_, &[Operand::Predicate(predicate), x, y]) => {
                self.operands(values, args, &[predicate.swapped().into(), y, x])
            }
            _ => false,
        }
    }

    pub fn operand(&mut self, values: &impl Definitions, pattern: &Node, operand: Operand) -> bool {
        let lane_bits = |reg: Reg| values.function().ty(reg).lane_bits();
        match (pattern, operand) {
            (Node::Anything, _) => true,
            (&Node::Value(name), _) => self.bind(name, operand.into()),
            (&Node::Constant(name), Operand::Reg(reg, _)) => {
                lane_bits(reg) <= 64
                    && values.constant(reg).is_some()
                    && self.bind(name, Bound::Value(reg))
            }
            (&Node::Constant(name), Operand::Imm(value)) => {
                self.bind(name, Bound::Immediate(value))
            }
            (&Node::Integer(wanted), Operand::Imm(value)) => wanted == value,
            (&Node::Integer(wanted), Operand::Reg(reg, _)) => {
                values.constant(reg) == Some(wanted as u64 & low_mask(lane_bits(reg)))
            }
            (&Node::Float(wanted), Operand::Reg(reg, _)) => {
                let bits = values.constant(reg);
                bits.is_some() && bits == float_bits(lane_bits(reg), wanted)
            }
            (&Node::Predicate(wanted), Operand::Predicate(predicate)) => wanted == predicate,
            (&Node::AnyPredicate(name, change), Operand::Predicate(predicate)) => {
                self.bind(name, Bound::Predicate(change.apply(predicate)))
            }
            (Node::Operation { .. }, Operand::Reg(reg, _)) => {
                // In the legalizer, `reg` may be the old name of what was rewritten.
                let function = values.function();
                let is_first = |&def: &Inst| function.results(def).skip(1).all(|it| it != reg);
                let def = values.definition(reg).filter(is_first);
                def.is_some_and(|def| self.operation(values, pattern, def, Some(reg)))
            }
            _ => false,
        }
    }
}
