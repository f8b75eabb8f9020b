//! A store that puts back what was loaded, but for one byte or half, stores only that.

use super::{Access, Merger, Order};
use crate::mir::Opcode::*;
use crate::mir::{Inst, Reg, Ty, low_mask};

impl Merger<'_, '_> {
    /// With `None`, nothing was changed.
    pub(super) fn shrink_update(&mut self, inst: Inst) -> Option<()> {
        let union = self.own_maker(self.editor.arg(inst, 0)?, Or)?;
        let store = self.access(inst)?;
        let [x, y] = [self.editor.arg(union, 0)?, self.editor.arg(union, 1)?];
        let (cleared, field) = [(x, y), (y, x)]
            .into_iter()
            .find_map(|(kept, field)| Some((self.cleared_bits(kept, store)?, field)))?;
        let (first, bits) = (cleared.trailing_zeros(), cleared.count_ones());
        let is_part = matches!(bits, 8 | 16 | 32) && bits < 8 * store.bytes && first % bits == 0;
        if !is_part
            || cleared >> first != low_mask(bits)
            || self.possible_ones(field) & !cleared != 0
        {
            return None;
        }
        let part = Ty::scalar(bits);
        let data = self.resized(store, first / 8, part, Order::LowestFirst)?;
        let whole = self.editor.ty(field);
        let amount = self.editor.int(inst, whole, first.into());
        let low = (self.editor).compute(inst, Lshr, whole, &[field.into(), amount.into()]);
        let value = self.editor.compute(inst, Trunc, part, &[low.into()]);
        let pointer = self.past(inst, store.pointer, first / 8);
        self.editor
            .replace(inst, data, &[value.into(), pointer.into()]);
        Some(())
    }

    /// Those in which `kept` is zero, if it is otherwise what lies where `store` stores.
    fn cleared_bits(&self, kept: Reg, store: Access) -> Option<u64> {
        let maker = self.own_maker(kept, And).or(self.own_maker(kept, Zext))?;
        let loaded = self.editor.arg(maker, 0)?;
        let mask = match self.editor.arg(maker, 1) {
            Some(mask) => self.editor.constant(mask)? as u64,
            None => low_mask(self.editor.ty(loaded).bits()),
        };
        let load = self.editor.defined_by(loaded, Load)?;
        let load = self
            .access(load)
            .filter(|it| self.loads.is_fresh(it.inst))?;
        let is_same_place = (load.base, load.offset) == (store.base, store.offset);
        is_same_place.then(|| !mask & low_mask(8 * store.bytes))
    }

    /// As far as the last mask or shift shows.
    fn possible_ones(&self, value: Reg) -> u64 {
        let editor = &*self.editor;
        let all = low_mask(editor.ty(value).bits());
        let of_extension = |it: Reg| {
            let narrow = editor.arg(editor.defined_by(it, Zext)?, 0)?;
            Some(low_mask(editor.ty(narrow).bits()))
        };
        let of_operation = || {
            let maker = editor.definition(value)?;
            let number = editor.constant(editor.arg(maker, 1)?)? as u64;
            match editor.opcode(maker) {
                And => Some(number),
                Shl => (of_extension(editor.arg(maker, 0)?).unwrap_or(all))
                    .checked_shl(number.try_into().ok()?),
                _ => None,
            }
        };
        let of_constant = editor.constant(value).map(|it| it as u64);
        all & (of_constant
            .or_else(|| of_extension(value))
            .or_else(of_operation))
        .unwrap_or(all)
    }
}
