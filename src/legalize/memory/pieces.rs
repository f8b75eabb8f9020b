//! Copying and filling a short block on a machine that needs no alignment, where the last piece may overlap the others.

use smallvec::SmallVec;

use super::block::STRAIGHT_BYTES;
use crate::legalize::control::loops::PlainBranches;
use crate::legalize::{Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{MemData, MemFlags, Operand, Reg, Ty};

const LONGEST_BLOCK: u64 = 4096;
/// So many pieces of a copy are loaded before any is stored, which lets LLVM make pairs of them.
const PIECES_IN_FLIGHT: usize = 4;

/// An offset in bytes, and what moves there.
type Pieces = SmallVec<[(u32, Ty); 8]>;

pub(super) fn block_by_pieces(b: &mut Builder, op: &Op) {
    let widest = b.number::<u32>(0).filter(|it| it.is_power_of_two());
    let length = b
        .constant_value(op.arg(2))
        .filter(|&it| it <= LONGEST_BLOCK);
    let accesses = [op.mem, op.second_mem()].map(|mem| mem.map(|it| *b.function.mem(it)));
    let access = |kind| {
        accesses
            .into_iter()
            .flatten()
            .find(|it| it.flags.contains(kind))
    };
    let store = access(MemFlags::STORE).filter(|it| !it.is_volatile());
    let (Some(widest), Some(length), Some(store)) = (widest, length, store) else {
        return b.refuse("`block_by_pieces` takes a size, and a short block that is not volatile");
    };
    let pieces = cut(length as u32, widest);
    let in_flight = match op.opcode {
        Memmove => pieces.len().max(1),
        _ => PIECES_IN_FLIGHT,
    };
    let load = access(MemFlags::LOAD).unwrap_or(MemData::new(MemFlags::LOAD, Ty::S8, 1, 0));
    for run in pieces.chunks(in_flight) {
        let value = |&(offset, ty): &(u32, Ty)| match op.opcode {
            Memset => repeated_byte(b, op.arg(1), ty, pieces[0].1),
            _ => {
                let from = b.offset(op.arg(1), offset.into());
                b.load(Load, ty, from, load.part(offset, ty))
            }
        };
        let values: SmallVec<[Reg; 8]> = run.iter().map(value).collect();
        for (&(offset, ty), value) in run.iter().zip(values) {
            let to = b.offset(op.arg(0), offset.into());
            b.store(value, to, store.part(offset, ty));
        }
    }
}

fn cut(length: u32, widest: u32) -> Pieces {
    let mut pieces = Pieces::new();
    let mut done = 0;
    while done < length {
        let whole_rest = (length - done).next_power_of_two();
        let bytes = whole_rest.min(widest).min(1 << length.ilog2());
        let ty = match bytes {
            ..=8 => Ty::scalar(8 * bytes),
            _ => Ty::vector(bytes, Ty::S8),
        };
        pieces.push((done.min(length - bytes), ty));
        done += bytes;
    }
    pieces
}

/// Narrower pieces are parts of the `first`.
fn repeated_byte(b: &mut Builder, byte: Reg, ty: Ty, first: Ty) -> Reg {
    let byte = b.trunc(byte, Ty::S8);
    let whole = if first.is_vector() {
        b.splat(byte, first)
    } else {
        let word = b.zext(byte, first);
        b.mul_imm(word, (u64::MAX / 0xff) as i64)
    };
    b.bits(whole, 0, ty)
}

/// `llvm.memset.inline` comes with no alignment.
pub(super) fn fill_by_pieces(b: &mut Builder, op: &Op) {
    let Some(fill) = b.inline_fill(op) else {
        return;
    };
    let is_short = b
        .constant_value(fill.arg(2))
        .is_some_and(|it| it <= STRAIGHT_BYTES);
    match is_short && fill.mem.is_some_and(|it| !b.function.mem(it).is_volatile()) {
        true => block_by_pieces(b, &fill),
        false => b.expand_block(&fill, &PlainBranches),
    }
}

impl Builder<'_> {
    /// The `G_MEMSET` that does what `llvm.memset.inline` does.
    pub(crate) fn inline_fill(&mut self, op: &Op) -> Option<Op> {
        const OPERANDS: &str =
            "this intrinsic takes a pointer, a byte, a length, and whether it is volatile";
        let &[
            _,
            Operand::Reg(to, _),
            byte,
            length,
            Operand::Imm(is_volatile),
        ] = op.args()
        else {
            return self.decline(OPERANDS);
        };
        let ty = |operand: Operand| operand.reg().map_or(Ty::NONE, |reg| self.ty(reg));
        if !self.ty(to).is_pointer() || ty(byte) != Ty::S8 || !ty(length).is_scalar() {
            return self.decline(OPERANDS);
        }
        let mut flags = MemFlags::STORE;
        if is_volatile != 0 {
            flags = flags | MemFlags::VOLATILE;
        }
        let mem = self.add_mem(MemData::new(flags, Ty::S8, 1, self.ty(to).space()));
        let args = [to.into(), byte, length, Operand::Imm(0)];
        Some(Op::new(Memset, &[], &args).with_mem(mem))
    }
}
