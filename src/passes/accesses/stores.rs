//! Stores of constants, or of the parts of one value, that lie side by side.

use smallvec::SmallVec;

use super::{Access, Merger, Order, order_of};
use crate::mir::Opcode::*;
use crate::mir::{Inst, Reg, Ty, low_mask};

const LONGEST_RUN: usize = 32;

/// Stores from one base that follow each other, and of which no two overlap. So they may be done in any order.
pub(super) type Run = SmallVec<[Access; 8]>;

type Parts = SmallVec<[(Access, u32); 8]>;

impl Merger<'_, '_> {
    pub(super) fn note_store(&mut self, inst: Inst) {
        let Some(store) = self.any_access(inst) else {
            return self.end_run();
        };
        let ends_before = |one: &Access, other: &Access| {
            (other.offset.checked_sub(one.offset)).is_some_and(|gap| gap >= one.bytes.into())
        };
        let is_apart = |it: &Access| {
            it.base == store.base && (ends_before(it, &store) || ends_before(&store, it))
        };
        if self.stores.len() == LONGEST_RUN || !self.stores.iter().all(is_apart) {
            self.end_run();
        }
        self.stores.push(store);
    }

    #[inline]
    pub(super) fn end_run(&mut self) {
        if self.stores.len() > 1 {
            self.merge_run();
        }
        self.stores.clear();
    }

    fn merge_run(&mut self) {
        let run = std::mem::take(&mut self.stores);
        let mut sorted = run.clone();
        sorted.retain(|it| self.is_mergeable(it));
        sorted.sort_by_key(|it| it.offset);
        let mut rest = &sorted[..];
        while rest.len() > 1 {
            let mut counts = (2..=rest.len().min(8)).rev();
            let merged = counts.find(|&count| self.merge(&rest[..count], &run).is_some());
            rest = &rest[merged.unwrap_or(1)..];
        }
    }

    /// Puts one store in the place of the last of `group`, which is sorted.
    fn merge(&mut self, group: &[Access], run: &Run) -> Option<()> {
        let first = group.iter().copied().reduce(Access::along_with)?;
        let bytes: u32 = group.iter().map(|it| it.bytes).sum();
        let span = group.last()?.offset.checked_sub(first.offset)?;
        if bytes > 8 || !bytes.is_power_of_two() || span >= bytes.into() {
            return None;
        }
        let is_member = |store: &&Access| group.iter().any(|it| it.inst == store.inst);
        let last = run.iter().rfind(is_member)?.inst;
        let (data, value) = if self.editor.is_constant(first.value) {
            let (ty, number) = self.joined_constants(group)?;
            let data = self.resized(first, 0, ty, Order::LowestFirst)?;
            (data, self.editor.int(last, ty, number))
        } else {
            let (whole, ty, order) = self.joined_parts(group)?;
            let data = self.resized(first, 0, ty, order)?;
            let low = match self.editor.ty(whole) == ty {
                true => whole,
                false => self.editor.compute(last, Trunc, ty, &[whole.into()]),
            };
            (data, self.in_order(last, low, order))
        };
        (self.editor).insert(last, data, &[], &[value.into(), first.pointer.into()]);
        for store in group {
            self.editor.remove(store.inst);
        }
        Some(())
    }

    /// `None` also for a number of more than 32 bits, which may take more instructions than it saves.
    fn joined_constants(&self, group: &[Access]) -> Option<(Ty, i64)> {
        let mut parts = Parts::new();
        let (mut number, mut bits) = (0, 0);
        for &store in group {
            let part = self.editor.constant(store.value)? as u64;
            number |= (part & low_mask(8 * store.bytes)) << bits;
            parts.push((store, bits));
            bits += 8 * store.bytes;
        }
        let is_cheap = bits <= 32 || i32::try_from(number as i64).is_ok();
        Some((order_of(&parts).filter(|_| is_cheap)?.0, number as i64))
    }

    /// The value whose lowest bits the stores write.
    fn joined_parts(&self, group: &[Access]) -> Option<(Reg, Ty, Order)> {
        let (whole, _) = self.source_of(group[0].value)?;
        let part = |&store: &Access| {
            let (_, at) = self.source_of(store.value).filter(|it| it.0 == whole)?;
            Some((store, at))
        };
        let parts: Parts = group.iter().map(part).collect::<Option<_>>()?;
        let (ty, order) = order_of(&parts)?;
        (ty.bits() <= self.editor.ty(whole).bits()).then_some((whole, ty, order))
    }

    /// The value that `part` is cut from, and the place of its lowest bit there.
    fn source_of(&self, part: Reg) -> Option<(Reg, u32)> {
        let editor = &*self.editor;
        let wide = editor.arg(editor.defined_by(part, Trunc)?, 0)?;
        let shift = editor
            .defined_by(wide, Lshr)
            .or(editor.defined_by(wide, Ashr));
        let shifted = |shift| {
            let amount = editor.constant(editor.arg(shift, 1)?)?;
            Some((editor.arg(shift, 0)?, u32::try_from(amount).ok()?))
        };
        Some(shift.and_then(shifted).unwrap_or((wide, 0)))
    }
}
