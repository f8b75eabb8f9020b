//! The pass `merge-accesses`: neighboring loads or stores become one, and an access of which only a part matters shrinks.
//!
//! It walks each block once, before the legalizer, on a little-endian machine. Only plain accesses of whole bytes take
//! part, and none moves past anything that may write or read what it does.

mod loads;
mod stores;
mod updates;

use super::Context;
use crate::mir::{Editor, Handle, Inst, InstData, MemData, MemFlags, Opcode, Reg, Ty};
use crate::rules::Query;

/// A plain load or store of whole bytes.
#[derive(Clone, Copy)]
struct Access {
    inst: Inst,
    value: Reg,
    pointer: Reg,
    /// The pointer is `offset` bytes past this.
    base: Reg,
    offset: i64,
    bytes: u32,
    flags: MemFlags,
}

impl Access {
    /// It stands for `other` too, and so promises only what both do.
    fn along_with(self, other: Access) -> Access {
        let flags = self.flags & other.flags;
        Access { flags, ..self }
    }
}

/// How the bytes of a value lie in memory.
#[derive(Clone, Copy, PartialEq)]
enum Order {
    LowestFirst,
    HighestFirst,
}

struct Merger<'a, 'f> {
    editor: &'a mut Editor<'f>,
    context: &'a Context<'a>,
    loads: loads::Pending,
    stores: stores::Run,
}

pub(crate) fn merge_accesses(editor: &mut Editor, context: &Context) {
    if context.subtarget.is_big_endian() || context.module.is_big_endian() {
        return;
    }
    let mut merger = Merger {
        editor,
        context,
        loads: Default::default(),
        stores: Default::default(),
    };
    for index in 0..merger.editor.layout().len() {
        let block = merger.editor.layout()[index];
        for at in 0..merger.editor.block(block).insts.len() {
            merger.visit(merger.editor.block(block).insts[at]);
        }
        merger.end_run();
        merger.loads.forget();
    }
    merger.join_loads();
}

impl Merger<'_, '_> {
    #[inline]
    fn visit(&mut self, inst: Inst) {
        match self.editor.opcode(inst) {
            Opcode::Or => self.note_union(inst),
            Opcode::And | Opcode::Trunc => drop(self.shrink_load(inst)),
            Opcode::Store => {
                match self.shrink_update(inst) {
                    Some(()) => self.end_run(),
                    None => self.note_store(inst),
                }
                self.loads.forget();
            }
            opcode if opcode.is_pure() || self.editor.is_debug(inst) => {}
            _ => {
                self.end_run();
                match self.editor.only_gives_results(inst) {
                    true => self.loads.note(inst),
                    false => self.loads.forget(),
                }
            }
        }
    }

    /// One that may be merged.
    fn access(&self, inst: Inst) -> Option<Access> {
        self.any_access(inst).filter(|it| self.is_mergeable(it))
    }

    fn is_mergeable(&self, access: &Access) -> bool {
        matches!(access.bytes, 1 | 2 | 4 | 8) && !self.editor.ty(access.value).is_vector()
    }

    fn any_access(&self, inst: Inst) -> Option<Access> {
        let editor = &*self.editor;
        let &[value, pointer] = editor.operands(inst) else {
            return None;
        };
        let (value, pointer) = (value.reg()?, pointer.reg()?);
        let mem = editor.mem(editor.inst(inst).mem()?);
        let is_whole = mem.ty == editor.ty(value) && mem.ty.bits().is_multiple_of(8);
        if !is_whole || mem.ty.is_scalable() || mem.is_volatile() || mem.is_atomic() {
            return None;
        }
        // The combiner has not yet gathered the offsets.
        let (inner, last_step) = editor.base_and_offset(pointer);
        let (base, first_step) = editor.base_and_offset(inner);
        let offset = first_step.checked_add(last_step)?;
        Some(Access {
            inst,
            value,
            pointer,
            base,
            offset,
            bytes: mem.bytes(),
            flags: mem.flags,
        })
    }

    /// What `first` becomes if it moves a `ty`, `skipped` bytes further on. `None` unless the machine does that at once, and in this order.
    fn resized(&mut self, first: Access, skipped: u32, ty: Ty, order: Order) -> Option<InstData> {
        let mut data = *self.editor.inst(first.inst);
        let mem = MemData {
            aliasing: Handle::NONE,
            flags: first.flags,
            ..self.editor.mem(data.mem()?).part(skipped, ty)
        };
        let (rules, subtarget) = (self.context.rules, self.context.subtarget);
        let word = subtarget.word();
        let is_legal = |query| {
            let decision = rules.answer(subtarget, &query).decision;
            decision.is_some_and(|it| it.is_legal())
        };
        // A machine stores what it can load.
        let loads = |opcode, into| {
            is_legal(Query {
                mem_type: ty,
                mem_align: mem.align().min(u64::from(ty.bits() / 8)) as u32,
                ..Query::new(rules.table(opcode), &[into, self.editor.ty(first.pointer)])
            })
        };
        let is_one_access = ty != word && loads(Opcode::Zextload, word) || loads(Opcode::Load, ty);
        let can_swap = || is_legal(Query::new(rules.table(Opcode::Bswap), &[word]));
        if ty.bits() > word.bits() || !is_one_access || order == Order::HighestFirst && !can_swap()
        {
            return None;
        }
        data.set_mems(self.editor.add_mem(mem), 1);
        Some(data)
    }

    /// The instruction that defines `reg`, if it has this opcode and only one user.
    fn own_maker(&self, reg: Reg, opcode: Opcode) -> Option<Inst> {
        let maker = self.editor.defined_by(reg, opcode);
        maker.filter(|_| self.editor.use_count(reg) == 1)
    }

    /// So many bytes past `pointer`.
    fn past(&mut self, before: Inst, pointer: Reg, bytes: u32) -> Reg {
        if bytes == 0 {
            return pointer;
        }
        let ty = self.editor.ty(pointer);
        let offset = self.editor.int(before, ty.as_scalar(), bytes.into());
        (self.editor).compute(before, Opcode::PtrAdd, ty, &[pointer.into(), offset.into()])
    }

    fn in_order(&mut self, before: Inst, value: Reg, order: Order) -> Reg {
        let ty = self.editor.ty(value);
        match order {
            Order::LowestFirst => value,
            Order::HighestFirst => {
                (self.editor).compute(before, Opcode::Bswap, ty, &[value.into()])
            }
        }
    }
}

/// The order in which `parts` make up a value, if they do. They are sorted, and each has its lowest bit in that value.
fn order_of(parts: &[(Access, u32)]) -> Option<(Ty, Order)> {
    let first = parts.first()?.0;
    let mut bits = 0;
    let mut is_lowest_first = true;
    for &(part, at) in parts {
        let is_next = part.offset.checked_sub(first.offset) == Some(i64::from(bits / 8));
        if part.base != first.base || !is_next {
            return None;
        }
        is_lowest_first &= at == bits;
        bits += 8 * part.bytes;
    }
    let is_mirrored =
        |(place, &(part, at)): (usize, &(Access, u32))| part.bytes == 1 && at as usize == 8 * place;
    let order = match is_lowest_first {
        true => Order::LowestFirst,
        false if parts.iter().rev().enumerate().all(is_mirrored) => Order::HighestFirst,
        false => return None,
    };
    bits.is_power_of_two().then_some((Ty::scalar(bits), order))
}
