//! Loads whose values are shifted and joined into one, and loads that are cut short.

use smallvec::SmallVec;

use super::{Access, Merger, Order, order_of};
use crate::mir::Opcode::*;
use crate::mir::{Inst, InstData, Reg, Ty, low_mask};

/// A word has at most so many parts.
const MOST_PARTS: usize = 8;
/// A shift and a union for each part, and an extension.
const DEEPEST: usize = 2 * MOST_PARTS + 1;
const MOST_REMEMBERED: usize = 4 * MOST_PARTS;

/// Each with the place of its lowest bit.
type Parts = SmallVec<[(Access, u32); MOST_PARTS]>;

#[derive(Default)]
pub(super) struct Pending {
    /// The latest loads of the block, since anything was last written.
    fresh: SmallVec<[Inst; MOST_REMEMBERED]>,
    /// Each `G_OR` that one load can replace, with the first of its own.
    unions: Vec<(Inst, Access, Ty, Order)>,
}

impl Pending {
    pub fn note(&mut self, load: Inst) {
        if self.fresh.len() == MOST_REMEMBERED {
            self.fresh.drain(..MOST_REMEMBERED / 2);
        }
        self.fresh.push(load);
    }

    pub fn is_fresh(&self, load: Inst) -> bool {
        self.fresh.contains(&load)
    }

    pub fn forget(&mut self) {
        self.fresh.clear();
    }
}

impl Merger<'_, '_> {
    pub(super) fn note_union(&mut self, union: Inst) {
        let mut parts = Parts::new();
        let mut sources = self.editor.sources(union);
        if self.loads.fresh.len() < 2
            || !sources.all(|it| self.collect(it, 0, DEEPEST, &mut parts).is_some())
        {
            return;
        }
        parts.sort_by_key(|it| it.0.offset);
        if let Some((ty, order)) = order_of(&parts)
            && let Some(first) = parts.iter().map(|it| it.0).reduce(Access::along_with)
        {
            self.loads.unions.push((union, first, ty, order));
        }
    }

    /// Adds the loads that make up `value`, which is shifted up by `at` bits. `None` if it is anything else.
    fn collect(&self, value: Reg, at: u32, depth: usize, parts: &mut Parts) -> Option<()> {
        let editor = &*self.editor;
        let depth = depth.checked_sub(1).filter(|_| parts.len() < MOST_PARTS)?;
        let maker = editor
            .definition(value)
            .filter(|_| editor.use_count(value) == 1)?;
        let source = editor.arg(maker, 0)?;
        match editor.opcode(maker) {
            Or => (editor.sources(maker)).try_for_each(|it| self.collect(it, at, depth, parts)),
            Shl => {
                let amount = u8::try_from(editor.constant(editor.arg(maker, 1)?)?).ok()?;
                self.collect(source, at + u32::from(amount), depth, parts)
            }
            Zext => {
                let load = editor.defined_by(source, Load)?;
                let is_own = editor.use_count(source) == 1 && self.loads.is_fresh(load);
                // All above has the type of `value`, so this also shows that no shift loses a bit.
                let fits = at + editor.ty(source).bits() <= editor.ty(value).bits();
                parts.push((self.access(load).filter(|_| is_own && fits)?, at));
                Some(())
            }
            _ => None,
        }
    }

    /// The last come first, as they contain earlier ones.
    pub(super) fn join_loads(&mut self) {
        while let Some((union, first, ty, order)) = self.loads.unions.pop() {
            if self.editor.is_removed(union) {
                continue;
            }
            let Some(data) = self.resized(first, 0, ty, order) else {
                continue;
            };
            let loaded = self
                .editor
                .compute(union, data, ty, &[first.pointer.into()]);
            let value = self.in_order(union, loaded, order);
            self.extend_as(union, value);
            self.editor.drop_orphans();
        }
    }

    /// For a mask or a truncation that is all that uses a load, or its upper bytes.
    pub(super) fn shrink_load(&mut self, user: Inst) -> Option<()> {
        let editor = &*self.editor;
        let (load, skipped) = self.loaded_from(editor.arg(user, 0)?)?;
        let bits = match editor.arg(user, 1) {
            None => editor.result_ty(user).bits(),
            Some(mask) => {
                let mask = editor.constant(mask)? as u64;
                Some(mask.trailing_ones()).filter(|&it| mask == low_mask(it))?
            }
        };
        let is_part = |it: &Access| bits < 8 * it.bytes && 8 * skipped + bits <= 8 * it.bytes;
        let access = self.access(load).filter(is_part)?;
        let ty = matches!(bits, 8 | 16 | 32).then(|| Ty::scalar(bits))?;
        let data: InstData = self.resized(access, skipped, ty, Order::LowestFirst)?;
        let pointer = self.past(load, access.pointer, skipped);
        let value = self.editor.compute(load, data, ty, &[pointer.into()]);
        if self.loads.is_fresh(load) {
            self.loads.note(self.editor.definition(value)?);
        }
        self.extend_as(user, value);
        Some(())
    }

    /// The load that serves only `value`, and how many of its bytes a shift has dropped on the way.
    fn loaded_from(&self, value: Reg) -> Option<(Inst, u32)> {
        let editor = &*self.editor;
        let own = |reg, opcode| self.own_maker(reg, opcode);
        // A load that was shortened before is read through a copy.
        let load_of =
            |reg: Reg| own(reg, Load).or_else(|| own(editor.arg(own(reg, Copy)?, 0)?, Load));
        let Some(shift) = own(value, Lshr) else {
            return Some((load_of(value)?, 0));
        };
        let amount = u8::try_from(editor.constant(editor.arg(shift, 1)?)?).ok()?;
        let load = load_of(editor.arg(shift, 0)?)?;
        (amount % 8 == 0).then_some((load, u32::from(amount / 8)))
    }

    fn extend_as(&mut self, inst: Inst, value: Reg) {
        let is_whole = self.editor.ty(value) == self.editor.result_ty(inst);
        let opcode = if is_whole { Copy } else { Zext };
        self.editor.replace(inst, opcode, &[value.into()]);
    }
}
