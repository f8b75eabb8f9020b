//! A quick look at an instruction's first operands, which spares the matcher most rules.

use super::pass::Pass;
use crate::mir::{Opcode, Operand, Predicate, low_mask};
use crate::rules::rewrite::{Definitions, Node};

/// How many operands are looked at.
const PLACES: usize = 3;

/// What a pattern asks of one operand.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Anything,
    ResultOf(Opcode),
    Constant,
    Integer(i64),
    Predicate(Predicate),
    /// The same as the operand before it.
    Repeat,
}

/// What one operand is.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    maker: Option<Opcode>,
    /// Its bits, and the mask of those that count.
    constant: Option<(u64, u64)>,
    predicate: Option<Predicate>,
    is_repeat: bool,
}

pub(super) fn wanted_by(pattern: &Node) -> [Wanted; PLACES] {
    let args = pattern.args();
    std::array::from_fn(|place| match args.get(place) {
        Some(Node::Constant(_) | Node::Float(_)) => Wanted::Constant,
        Some(&Node::Integer(number)) => Wanted::Integer(number),
        Some(&Node::Predicate(predicate)) => Wanted::Predicate(predicate),
        Some(value @ Node::Value(_)) if args[..place].last() == Some(value) => Wanted::Repeat,
        other => other
            .and_then(Node::opcode)
            .map_or(Wanted::Anything, Wanted::ResultOf),
    })
}

/// False only if the pattern cannot match.
#[inline]
pub(super) fn may_match(wanted: &[Wanted; PLACES], seen: &[Seen; PLACES]) -> bool {
    wanted.iter().zip(seen).all(|(&wanted, seen)| match wanted {
        Wanted::Anything => true,
        Wanted::ResultOf(opcode) => seen.maker == Some(opcode),
        Wanted::Constant => seen.constant.is_some(),
        Wanted::Integer(number) => seen
            .constant
            .is_some_and(|(bits, mask)| bits == number as u64 & mask),
        Wanted::Predicate(predicate) => seen.predicate == Some(predicate),
        Wanted::Repeat => seen.is_repeat,
    })
}

impl Pass<'_, '_> {
    pub fn look_at(&self, args: &[Operand]) -> [Seen; PLACES] {
        let mut all = [Seen::default(); PLACES];
        for (place, (seen, &arg)) in all.iter_mut().zip(args).enumerate() {
            match arg {
                Operand::Reg(reg, _) => {
                    let def = self.def(reg);
                    let mask = low_mask(self.function.ty(reg).lane_bits());
                    seen.maker = def.map(|def| self.function.inst(def).opcode);
                    seen.constant = self.constant(reg).map(|bits| (bits, mask));
                    seen.is_repeat = args[..place].last().and_then(|it| it.reg()) == Some(reg);
                }
                _ => {
                    seen.constant = arg.imm().map(|value| (value as u64, u64::MAX));
                    seen.is_repeat = args[..place].last() == Some(&arg);
                    if let Operand::Predicate(predicate) = arg {
                        seen.predicate = Some(predicate);
                    }
                }
            }
        }
        all
    }
}
