//! States the alignment that known bits prove of an address, and joins the loads of one aligned piece of memory.
//!
//! An index into an array of floats tells the front end only that the address is a multiple of 4, though a tile's rows
//! mostly lie on multiples of 16. A machine may have far better instructions for those.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Context;
use crate::mir::Opcode::*;
use crate::mir::{Editor, Handle, Inst, InstData, KnownBits, MemData, Operand, Reg, Ty};
use crate::rules::{Decision, Query};

const WORD: Ty = Ty::S32;
const WORD_BYTES: i64 = 4;
/// In bytes: the most that is claimed, and the longest load that is made.
const WIDEST: i64 = 16;
/// How many sums an address is followed through.
const MOST_TERMS: u32 = 6;

/// A plain load of one word or two, at a constant offset from an aligned base.
#[derive(Clone, Copy)]
struct Piece {
    load: Inst,
    offset: i64,
    bytes: i64,
}

/// Only for accesses to the address space `space`.
pub(crate) fn align_accesses(editor: &mut Editor, context: &Context, space: u32) {
    let is_there = |editor: &Editor, inst: Inst| {
        let mem = editor.inst(inst).mem().map(|mem| editor.mem(mem));
        matches!(editor.opcode(inst), Load | Store)
            && mem.is_some_and(|it| it.space == space && !it.is_volatile() && !it.is_atomic())
    };
    if !editor.insts().any(|inst| is_there(editor, inst)) {
        return;
    }
    let mut known = KnownBits::default();
    known.sees_phis = true;
    let mut aligner = Aligner {
        editor,
        context,
        known,
        waiting: Vec::new(),
        places: HashMap::new(),
        answers: HashMap::new(),
    };
    for index in 0..aligner.editor.layout().len() {
        let block = aligner.editor.layout()[index];
        for at in 0..aligner.editor.block(block).insts.len() {
            let inst = aligner.editor.block(block).insts[at];
            if !aligner.editor.only_gives_results(inst) && !aligner.editor.is_debug(inst) {
                aligner.join_waiting();
            }
            if is_there(aligner.editor, inst) {
                aligner.visit(inst);
            }
        }
        aligner.join_waiting();
    }
}

struct Aligner<'a, 'f> {
    editor: &'a mut Editor<'f>,
    context: &'a Context<'a>,
    known: KnownBits,
    /// The loads since the last instruction with effects, by the [`WIDEST`] bytes in which they start, with the base.
    waiting: Vec<(Reg, SmallVec<[Piece; 4]>)>,
    /// In `waiting`, by the base and the number of those bytes.
    places: HashMap<(Reg, i64), usize>,
    /// Whether the tables accept each access that they were asked about.
    answers: HashMap<Query, bool>,
}

impl Aligner<'_, '_> {
    fn visit(&mut self, access: Inst) -> Option<()> {
        let address = self.editor.sources(access).last()?;
        let mem = *self.editor.mem(self.editor.inst(access).mem()?);
        let value = self.editor.operands(access)[0].reg()?;
        let ty = self.editor.ty(value);
        let base_align = self.alignment(address, MOST_TERMS);
        let aligned = MemData { base_align, ..mem };
        // The operand has an alignment only for its own base, which must then have it too.
        let is_gain = base_align > mem.align() && aligned.align() == base_align;
        if is_gain && self.is_legal(access, ty, address, &aligned) {
            let aligned = self.editor.add_mem(aligned);
            self.editor.inst_mut(access).set_mems(aligned, 1);
        }

        let (base, offset) = self.editor.base_and_offset(address);
        let is_piece = self.editor.opcode(access) == Load
            && [WORD, Ty::S64, Ty::vector(2, WORD)].contains(&ty)
            && ty.bits() == mem.ty.bits()
            && self.editor.reg(value).class.is_none()
            && self.alignment(base, MOST_TERMS) == WIDEST as u64;
        if is_piece {
            let key = (base, offset.div_euclid(WIDEST));
            let place = *self.places.entry(key).or_insert_with(|| {
                self.waiting.push((base, SmallVec::new()));
                self.waiting.len() - 1
            });
            self.waiting[place].1.push(Piece {
                load: access,
                offset,
                bytes: mem.bytes().into(),
            });
        }
        Some(())
    }

    /// A power of two, up to [`WIDEST`], that `address` is a multiple of.
    fn alignment(&mut self, address: Reg, depth: u32) -> u64 {
        let ones = self.low_ones(address, depth).unwrap_or(1) | WIDEST as u64;
        ones & ones.wrapping_neg()
    }

    /// No bit of `value` is one that lies below the lowest of these.
    fn low_ones(&mut self, value: Reg, depth: u32) -> Option<u64> {
        let editor = &*self.editor;
        let ty = editor.ty(value);
        if ty.is_scalar() && ty.bits() <= u64::BITS {
            return Some(
                self.known
                    .of(editor, &|it| editor.definition(it), value)
                    .ones,
            );
        }
        let maker = editor.definition(value).filter(|_| depth > 0)?;
        let (first, second) = (editor.arg(maker, 0), editor.arg(maker, 1));
        match editor.opcode(maker) {
            Constant => editor.constant(value).map(|it| it as u64),
            Inttoptr => self.low_ones(first?, depth - 1),
            PtrAdd => Some(self.low_ones(first?, depth - 1)? | self.low_ones(second?, depth - 1)?),
            _ => None,
        }
    }

    fn is_legal(&mut self, like: Inst, ty: Ty, address: Reg, mem: &MemData) -> bool {
        let rules = self.context.rules;
        let table = rules.table(self.editor.opcode(like));
        let query = Query {
            mem_type: mem.ty,
            mem_align: mem.align() as u32,
            ..Query::new(table, &[ty, self.editor.ty(address)])
        };
        let decide =
            || (rules.decide(self.context.subtarget, &query)).is_some_and(Decision::is_legal);
        *self.answers.entry(query).or_insert_with(decide)
    }

    fn join_waiting(&mut self) {
        if self.waiting.is_empty() {
            return;
        }
        self.places.clear();
        for (base, pieces) in std::mem::take(&mut self.waiting) {
            let start = pieces[0].offset - pieces[0].offset.rem_euclid(WIDEST);
            if self.join(base, &pieces, start, WIDEST).is_none() {
                self.join(base, &pieces, start, WIDEST / 2);
                self.join(base, &pieces, start + WIDEST / 2, WIDEST / 2);
            }
        }
    }

    /// Makes one load of those `pieces` that lie in so many `bytes` from `start`, if they read every word there.
    fn join(&mut self, base: Reg, pieces: &[Piece], start: i64, bytes: i64) -> Option<()> {
        let words_of = |it: &Piece| {
            let first = it.offset.wrapping_sub(start);
            let fits = first % WORD_BYTES == 0 && (0..=bytes - it.bytes).contains(&first);
            fits.then(|| (first / WORD_BYTES) as usize..((first + it.bytes) / WORD_BYTES) as usize)
        };
        let inside: SmallVec<[_; 4]> = (pieces.iter())
            .filter_map(|it| Some((it.load, words_of(it)?)))
            .collect();
        let count = (bytes / WORD_BYTES) as usize;
        let is_read = |word: usize| inside.iter().any(|it| it.1.contains(&word));
        if inside.len() < 2 || !(0..count).all(is_read) {
            return None;
        }
        let mem_of = |load: Inst| Some(*self.editor.mem(self.editor.inst(load).mem()?));
        let ty = Ty::vector(count as u32, WORD);
        let mut mem = mem_of(inside.iter().find(|it| it.1.start == 0)?.0)?.part(0, ty);
        for (load, _) in &inside {
            let other = mem_of(*load).filter(|it| it.target_flags == mem.target_flags)?;
            mem.flags = mem.flags & other.flags;
            if other.aliasing != mem.aliasing {
                mem.aliasing = Handle::NONE;
            }
        }
        let first = inside[0].0;
        if mem.align() < bytes as u64 || !self.is_legal(first, ty, base, &mem) {
            return None;
        }

        let editor = &mut *self.editor;
        let pointer = editor.ty(base);
        let mut address = base;
        if start != 0 {
            let offset = editor.int(first, Ty::scalar(pointer.bits()), start);
            address = editor.compute(first, PtrAdd, pointer, &[base.into(), offset.into()]);
        }
        let mut load = InstData::new(Load);
        load.set_mems(editor.add_mem(mem), 1);
        let whole = editor.compute(first, load, ty, &[address.into()]);
        let words: SmallVec<[Reg; 4]> = (0..count).map(|_| editor.add_reg(WORD)).collect();
        editor.insert(first, UnmergeValues, &words, &[whole.into()]);
        for (load, own) in inside {
            let opcode = match editor.result_ty(load) {
                WORD => Copy,
                Ty::S64 => MergeValues,
                _ => BuildVector,
            };
            let own: SmallVec<[Operand; 2]> = words[own].iter().map(|&it| it.into()).collect();
            editor.replace(load, opcode, &own);
        }
        Some(())
    }
}
