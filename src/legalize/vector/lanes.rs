//! The actions that change the shape of an operation's vectors: fewer lanes, more lanes, bitcast.

use smallvec::SmallVec;

use crate::legalize::vector::scalarize;
use crate::legalize::view::Regs;
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{Effects, Flags, MemData, Operand, Reg, Slot, Ty};

/// Splits a lanewise operation into pieces of `lanes`, and one shorter piece for what is left.
pub(crate) fn fewer(b: &mut Builder, op: &Op, lanes: u32) -> bool {
    if !op.opcode.is_lanewise() && !op.opcode.is_intrinsic() || op.defs.is_empty() {
        return false;
    }
    if lanes == 1 && scalarize::by_lanes(b, op) {
        return true;
    }
    let total = b.ty(op.def(0)).lanes();
    let mut results: SmallVec<[Regs; 2]> = op.defs.iter().map(|_| Regs::new()).collect();
    for first in (0..total).step_by(lanes as usize) {
        let piece = b.emit_on_lanes(op, first, lanes.min(total - first));
        results
            .iter_mut()
            .zip(piece.defs)
            .for_each(|(result, def)| result.push(def));
    }
    for (&def, pieces) in op.defs.iter().zip(&results) {
        let whole = b.join(b.ty(def), pieces);
        b.define(def, whole);
    }
    true
}

/// Pads a lanewise operation to `lanes`.
pub(crate) fn more(b: &mut Builder, op: &Op, lanes: u32) -> bool {
    if !op.opcode.is_lanewise() {
        return false;
    }
    // Padding must not trap, so where an operation can, it repeats a lane that it works on anyway.
    let may_trap = op.opcode.effects() == Effects::Strict
        || matches!(op.opcode, Sdiv | Udiv | Srem | Urem | Sdivrem | Udivrem);
    let pad = |b: &mut Builder, _, arg: Reg| {
        if !b.ty(arg).is_vector() {
            return arg;
        }
        let ty = b.ty(arg).with_lanes(lanes);
        let padding = if may_trap {
            b.splat(arg, ty)
        } else {
            b.undefined(ty)
        };
        b.join(ty, &[arg, padding])
    };
    let padded = b.remake(op, |b, _, def| b.ty(def).with_lanes(lanes), pad);
    b.emit(&padded);
    b.define_by(op, &padded, Builder::cast);
    true
}

/// Does an operation that does not care about lanes at another type of the same size.
pub(crate) fn bitcast(b: &mut Builder, op: &Op, index: u8, to: Ty) -> bool {
    let mem = op.mem.map(|mem| *b.function.mem(mem));
    let ignores_lanes = match op.opcode {
        And | Or | Xor | Freeze | ConstantFoldBarrier => true,
        Select => !b.ty(op.arg(0)).is_vector(),
        Load | Store | AtomicrmwXchg | AtomicCmpxchg | AtomicCmpxchgWithSuccess => {
            mem.is_some_and(|mem| mem.ty.bits() == to.bits())
        }
        Icmp => !b.ty(op.def(0)).is_vector() && !to.is_vector(),
        opcode => opcode.is_intrinsic(),
    };
    if !ignores_lanes || (index != u8::from(op.opcode == Icmp) && !op.opcode.is_intrinsic()) {
        return false;
    }
    let mut regs = op.defs.iter().copied().chain(op.arg_regs());
    let from = regs.nth(index.into()).map(|reg| b.ty(reg));
    let changes = |b: &Builder, slot: Option<Slot>, reg: Reg| match slot {
        Some(Slot::Any) => Some(b.ty(reg)) == from,
        slot => slot == Some(Slot::Reg(index)),
    };
    let mut cast = b.remake(
        op,
        |b, slot, def| if changes(b, slot, def) { to } else { b.ty(def) },
        |b, slot, arg| {
            if changes(b, slot, arg) {
                b.bitcast(arg, to)
            } else {
                arg
            }
        },
    );
    if let Some(mem) = mem.filter(|mem| mem.ty.bits() == to.bits()) {
        cast.mem = Some(b.add_mem(MemData::part(&mem, 0, to)));
    }
    cast.flags = cast.flags.without(Flags::FAST_MATH);
    b.emit(&cast);
    b.define_by(op, &cast, Builder::bitcast);
    true
}

impl Builder<'_> {
    /// Does a lanewise operation on vectors one lane at a time.
    pub(crate) fn scalarize(&mut self, op: &Op) {
        if op.defs.first().is_none_or(|&def| !self.ty(def).is_vector()) || !fewer(self, op, 1) {
            self.refuse("only a lanewise operation on vectors can go lane by lane");
        }
    }

    /// A copy of `op` with new results, of the types that `result` gives, and the arguments that `arg` gives.
    pub(crate) fn remake(
        &mut self,
        op: &Op,
        result: impl Fn(&Self, Option<Slot>, Reg) -> Ty,
        mut arg: impl FnMut(&mut Self, Option<Slot>, Reg) -> Reg,
    ) -> Op {
        let mut made = op.clone();
        for (index, def) in made.defs.iter_mut().enumerate() {
            *def = self.reg(result(self, op.opcode.def_slot(index), *def));
        }
        for (index, operand) in made.args.iter_mut().enumerate() {
            if let Operand::Reg(reg, _) = operand {
                *reg = arg(self, op.opcode.arg_slot(index), *reg);
            }
        }
        made
    }

    /// Emits `op` for `count` of its lanes, from `first` on.
    fn emit_on_lanes(&mut self, op: &Op, first: u32, count: u32) -> Op {
        let piece = self.remake(
            op,
            |b, _, def| b.ty(def).with_lanes(count),
            |b, _, arg| match b.ty(arg) {
                ty if ty.is_vector() => b.bits(arg, first * ty.lane_bits(), ty.with_lanes(count)),
                _ => arg,
            },
        );
        self.emit(&piece);
        piece
    }

    /// Defines each result of `op` as that of `made`, which `convert` brings to its type.
    pub(crate) fn define_by(
        &mut self,
        op: &Op,
        made: &Op,
        convert: impl Fn(&mut Self, Reg, Ty) -> Reg,
    ) {
        for (&def, &value) in op.defs.iter().zip(&made.defs) {
            let value = convert(self, value, self.ty(def));
            self.define(def, value);
        }
    }
}
