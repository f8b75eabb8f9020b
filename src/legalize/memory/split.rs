//! The one memory splitter: any load or store, as the fewest accesses that the tables accept.
//!
//! A load may grow within its stated alignment, unless it is volatile or atomic. A store never grows, and an atomic
//! access is never split.

use smallvec::SmallVec;

use super::memory_of;
use crate::legalize::view::Regs;
use crate::legalize::{Builder, Fill, Op};
use crate::mir::Opcode::{self, *};
use crate::mir::{MemData, Reg, Ty};

/// The sizes in bytes that an access is tried at.
const SIZES: [u32; 10] = [1, 2, 4, 8, 12, 16, 24, 32, 64, 128];

/// One legal access.
struct Piece {
    offset: u32,
    register: Ty,
    mem: MemData,
}

struct Access {
    /// `G_LOAD` or `G_STORE`.
    opcode: Opcode,
    pointer: Reg,
    mem: MemData,
    /// The value as it lies in memory, lanes packed.
    stored: Ty,
    /// The most bytes that one piece may have.
    longest: u32,
}

/// Every second address is the base of the next two, so that a run of equal pieces needs two constants and not one each.
/// LLVM's combiner folds the steps into the accesses' offsets.
struct Addresses {
    base: Reg,
    base_offset: u32,
    count: u32,
}

impl Addresses {
    fn from(pointer: Reg) -> Addresses {
        Addresses {
            base: pointer,
            base_offset: 0,
            count: 0,
        }
    }

    fn next(&mut self, b: &mut Builder, offset: u32) -> Reg {
        let address = b.offset(self.base, (offset - self.base_offset).into());
        if self.count.is_multiple_of(2) {
            self.base = address;
            self.base_offset = offset;
        }
        self.count += 1;
        address
    }
}

pub(super) fn split_access(b: &mut Builder, op: &Op) -> Option<Reg> {
    split(b, op, u32::MAX)
}

/// Where each lane is computed on by itself, an access for each costs less than cutting words and joining them.
pub(super) fn split_into_lanes(b: &mut Builder, op: &Op) -> Option<Reg> {
    let lane_bits = op.mem.map_or(0, |mem| b.function.mem(mem).ty.lane_bits());
    split(b, op, lane_bits.div_ceil(8))
}

/// The same holds for the words of a long integer.
pub(super) fn split_into_words(b: &mut Builder, op: &Op) -> Option<Reg> {
    split(b, op, b.subtarget().word().bits() / 8)
}

fn split(b: &mut Builder, op: &Op, longest: u32) -> Option<Reg> {
    let mem = memory_of(b, op)?;
    let (value, pointer) = if op.opcode == Store {
        (op.arg(0), op.arg(1))
    } else {
        (op.def(0), op.arg(0))
    };
    let ty = b.ty(value);
    let opcode = if op.opcode == Store { Store } else { Load };
    // An operand that claims more than the register holds is shrunk to it.
    let stored = match mem.ty.bits() {
        bits if bits == 0 || bits >= ty.bits() => ty,
        // The low bits of the whole vector, as they lie.
        _ if !mem.ty.is_vector() => mem.ty.as_scalar(),
        bits if bits.is_multiple_of(ty.lanes()) => ty.with_lane_bits(bits / ty.lanes()),
        _ => return b.decline("the memory operand does not divide into the register's lanes"),
    };
    let access = Access {
        opcode,
        pointer,
        mem,
        stored,
        longest,
    };
    let Some(pieces) = plan(b, &access) else {
        return b.decline(match mem.is_atomic() {
            true => "an atomic access cannot be split, and none has this size and alignment",
            false => "the tables accept no access through this pointer, not even of one byte",
        });
    };
    if opcode == Store {
        store(b, &access, &pieces, value);
        return None;
    }
    let loaded = load(b, &access, &pieces);
    let fill = match op.opcode {
        Sextload => Fill::Sign,
        Zextload => Fill::Zero,
        _ => Fill::Any,
    };
    let value = match stored {
        _ if stored == ty => loaded,
        _ if stored.is_vector() => b.resize(loaded, ty, fill),
        _ => b.resize(loaded, ty.as_scalar(), fill),
    };
    Some(b.cast(value, ty))
}

/// The pieces leave their registers' upper bits undefined; each becomes an extending load if a use needs that.
fn load(b: &mut Builder, access: &Access, pieces: &[Piece]) -> Reg {
    let mut addresses = Addresses::from(access.pointer);
    let one_piece = |piece: &Piece| {
        let address = addresses.next(b, piece.offset);
        let register = b.load(Load, piece.register, address, piece.mem);
        if piece.mem.ty == piece.register {
            register
        } else {
            b.bits(register, 0, piece.mem.ty)
        }
    };
    let loaded: Regs = pieces.iter().map(one_piece).collect();
    if !b.is_big_endian {
        return b.join(access.stored, &loaded);
    }
    // The bytes make one integer, whose highest bits come first. What a grown piece reads beyond the value is lowest.
    let as_integer = |&piece: &Reg| b.bitcast(piece, b.ty(piece).as_scalar());
    let lowest_first: Regs = loaded.iter().rev().map(as_integer).collect();
    let read_bits = 8 * pieces.iter().map(|piece| piece.mem.bytes()).sum::<u32>();
    let read = b.join(Ty::scalar(read_bits), &lowest_first);
    let beyond = read_bits - access.stored.bits().next_multiple_of(8);
    let integer = b.bits(read, beyond, access.stored.as_scalar());
    b.bitcast(integer, access.stored)
}

/// The bits that fill up the last byte are stored as zeros.
fn store(b: &mut Builder, access: &Access, pieces: &[Piece], value: Reg) {
    let mut packed = match access.stored.is_vector() {
        true => b.trunc(value, access.stored),
        false => b.cast(value, access.stored),
    };
    if access.stored.is_vector() && access.stored.lane() == Ty::S1 {
        // As an operation, so that the tables can gather the bits.
        packed = b.op(Bitcast, access.stored.as_scalar(), &[packed]);
    }
    if !access.stored.bits().is_multiple_of(8) || b.is_big_endian {
        let bits = b.bitcast(packed, access.stored.as_scalar());
        packed = b.zext(bits, Ty::scalar(access.stored.bits().next_multiple_of(8)));
    }
    let mut addresses = Addresses::from(access.pointer);
    for piece in pieces {
        let part = if b.is_big_endian {
            let below = b.ty(packed).bits() - 8 * (piece.offset + piece.mem.bytes());
            let integer = b.bits(packed, below, piece.mem.ty.as_scalar());
            b.bitcast(integer, piece.mem.ty)
        } else {
            b.bits(packed, 8 * piece.offset, piece.mem.ty)
        };
        let part = b.cast(part, piece.register);
        let address = addresses.next(b, piece.offset);
        b.store(part, address, piece.mem);
    }
}

/// At each offset, the smallest access that finishes the job, or else the largest that fits.
fn plan(b: &mut Builder, access: &Access) -> Option<SmallVec<[Piece; 4]>> {
    let total = access.stored.bits().div_ceil(8);
    let mut offset = 0;
    let mut pieces = SmallVec::<[Piece; 4]>::new();
    let may_grow = access.opcode == Load && !access.mem.is_volatile() && !access.mem.is_atomic();
    while offset < total {
        let left = total - offset;
        let align = access.mem.part(offset, Ty::NONE).align();
        // What was right for the last piece is right again if it still fits, and the alignment is no better.
        let repeats = |last: &&Piece| last.mem.bytes() * 4 <= left && last.mem.align() == align;
        let piece = match pieces.last().filter(repeats) {
            Some(last) => Piece {
                offset,
                register: last.register,
                mem: access.mem.part(offset, last.mem.ty),
            },
            None => {
                let sizes = SIZES.into_iter().filter(|&size| size <= access.longest);
                let grown = sizes.clone().filter(|&size| {
                    size == left || (may_grow && size > left && u64::from(size) <= align)
                });
                let fitting = sizes
                    .rev()
                    .filter(|&size| size < left && !access.mem.is_atomic());
                grown
                    .take(2)
                    .chain(fitting)
                    .find_map(|size| legal_piece(b, access, offset, size))?
            }
        };
        offset += piece.mem.bytes();
        pieces.push(piece);
    }
    Some(pieces)
}

/// Prefers a register with the value's own lanes, so that they need no cast.
fn legal_piece(b: &mut Builder, access: &Access, offset: u32, bytes: u32) -> Option<Piece> {
    let bits = 8 * bytes;
    let lane = access.stored.lane();
    let word = b.subtarget().word();
    let in_lanes_of = |lane: Ty| {
        Some(Ty::vector(bits / lane.bits(), lane)).filter(|_| bits.is_multiple_of(lane.bits()))
    };
    let own = in_lanes_of(lane).filter(|_| (8 * offset).is_multiple_of(lane.bits()));
    let whole = Ty::scalar(bits);
    let pointer = b.ty(access.pointer);
    let candidates = [
        own,
        in_lanes_of(word).filter(|_| !access.mem.is_atomic()),
        Some(whole),
        Some(word).filter(|_| bits < word.bits()),
    ];
    candidates.into_iter().flatten().find_map(|register| {
        let ty = if register.bits() == bits {
            register
        } else {
            whole
        };
        let mem = if ty == access.mem.ty && offset == 0 {
            access.mem
        } else {
            access.mem.part(offset, ty)
        };
        b.is_legal_access(access.opcode, register, pointer, &mem)
            .then_some(Piece {
                offset,
                register,
                mem,
            })
    })
}
