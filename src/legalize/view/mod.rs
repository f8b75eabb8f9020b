//! Views: where the bits of a register now live.
//!
//! A view's slices never overlap and cover the register exactly, lowest bit first. Their sources are emitted
//! registers, never other views. Nothing here emits an instruction; `materialize` does, when a use needs the bits.

pub(super) mod artifacts;
mod bit_algebra;
mod constants;
mod rearrange;

use std::ops::Range;

use smallvec::SmallVec;

use super::Builder;
use super::workspace::{State, Value};
pub(super) use crate::mir::low_mask;
use crate::mir::{Opcode, Operand, Reg, Ty};

pub(super) type Regs = SmallVec<[Reg; 8]>;
pub(super) type Slices = SmallVec<[Slice; 8]>;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Slice {
    pub start: u32,
    pub len: u32,
    pub source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Source {
    /// The bits of `reg` from `at` up.
    Bits {
        reg: Reg,
        at: u32,
    },
    /// Copies of bit `at` of `reg`.
    Sign {
        reg: Reg,
        at: u32,
    },
    /// Zero-extended to the slice's length.
    Constant(u64),
    Undefined,
}

pub(super) const ZERO: Source = Source::Constant(0);

/// What goes above a value that is made wider.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Fill {
    /// Undefined bits.
    Any,
    /// Zeros.
    Zero,
    /// Copies of its top bit.
    Sign,
}

impl Fill {
    /// What keeps the value of a signed or an unsigned number.
    pub fn of_sign(signed: bool) -> Fill {
        if signed { Fill::Sign } else { Fill::Zero }
    }
}

impl Slice {
    #[inline]
    fn new(start: u32, len: u32, source: Source) -> Slice {
        Slice { start, len, source }
    }

    pub fn end(&self) -> u32 {
        self.start + self.len
    }

    /// The source of the bits from `skip` up, for `len` of them.
    #[inline]
    pub fn part(&self, skip: u32, len: u32) -> Source {
        match self.source {
            Source::Bits { reg, at } => Source::Bits { reg, at: at + skip },
            Source::Constant(value) => {
                Source::Constant(value.checked_shr(skip).unwrap_or(0) & low_mask(len))
            }
            source => source,
        }
    }
}

/// A view under construction, at the end of the slice pool. Only one is open at a time.
pub(super) struct Draft<'b, 'a> {
    b: &'b mut Builder<'a>,
    first: usize,
    len: u32,
}

impl Draft<'_, '_> {
    #[inline]
    pub fn push(&mut self, source: Source, len: u32) -> &mut Self {
        if len == 0 {
            return self;
        }
        let start = self.len;
        self.len += len;
        if let Some(last) = self.b.workspace.slices[self.first..].last_mut() {
            let joined = match (last.source, source) {
                (Source::Constant(low), Source::Constant(high)) if high != 0 => {
                    (last.len + len <= 64).then(|| Source::Constant(low | (high << last.len)))
                }
                (Source::Constant(_), ZERO) => Some(last.source),
                _ => (last.part(last.len, len) == source).then_some(last.source),
            };
            if let Some(source) = joined {
                last.source = source;
                last.len += len;
                return self;
            }
        }
        self.b.workspace.slices.push(Slice { start, len, source });
        self
    }

    /// Appends `len` bits of `reg`, from `at` up. Those past its end are undefined.
    #[inline(always)]
    pub fn copy(&mut self, reg: Reg, at: u32, len: u32) -> &mut Self {
        let reg = self.b.resolve(reg);
        let value = &self.b.workspace.values[reg];
        let is_opaque = !value.has_view() && !value.is_literal;
        // The start of an emitted register continues no slice.
        if is_opaque && at == 0 && len > 0 && len <= self.b.ty(reg).bits() {
            let source = Source::Bits { reg, at };
            self.b
                .workspace
                .slices
                .push(Slice::new(self.len, len, source));
            self.len += len;
            return self;
        }
        self.copy_slices(reg, at, len)
    }

    /// `reg` stands for itself.
    #[inline(never)]
    fn copy_slices(&mut self, reg: Reg, at: u32, len: u32) -> &mut Self {
        if let Some(source) = self.b.single_source(reg, at, len) {
            return self.push(source, len);
        }
        let present = len.min(self.b.ty(reg).bits().saturating_sub(at));
        if self.b.workspace.values[reg].has_view() {
            for index in self.b.slice_range(reg, at) {
                let slice = self.b.workspace.slices[index];
                if slice.start >= at + present {
                    break;
                }
                let from = slice.start.max(at);
                let count = slice.end().min(at + present).saturating_sub(from);
                self.push(slice.part(from - slice.start, count), count);
            }
        } else {
            let whole = Slice::new(0, at + present, self.b.opaque_source(reg));
            self.push(whole.part(at, present), present);
        }
        self.push(Source::Undefined, len - present)
    }

    pub fn whole(&mut self, reg: Reg) -> &mut Self {
        self.copy(reg, 0, self.b.ty(reg).bits())
    }

    /// Appends `len` bits above what is there.
    #[inline]
    pub fn fill(&mut self, fill: Fill, len: u32) -> &mut Self {
        if len == 0 {
            self
        } else {
            self.fill_some(fill, len)
        }
    }

    fn fill_some(&mut self, fill: Fill, len: u32) -> &mut Self {
        let top = self.b.workspace.slices[self.first..].last().copied();
        let source = match (fill, top) {
            (Fill::Any, _) => Source::Undefined,
            (Fill::Zero, _) | (_, None) => ZERO,
            (Fill::Sign, Some(top)) => match top.part(top.len - 1, 1) {
                Source::Bits { reg, at } | Source::Sign { reg, at } => Source::Sign { reg, at },
                Source::Constant(1) => return self.ones(len),
                Source::Constant(_) => ZERO,
                // The copies must agree with the bit, so it is given a value.
                Source::Undefined => {
                    self.b.workspace.slices.pop();
                    self.len -= top.len;
                    return self.push(ZERO, top.len + len);
                }
            },
        };
        self.push(source, len)
    }

    pub fn ones(&mut self, len: u32) -> &mut Self {
        for done in (0..len).step_by(64) {
            let count = (len - done).min(64);
            self.push(Source::Constant(low_mask(count)), count);
        }
        self
    }

    /// Appends bits `at..at + from` of `reg`, cut or filled to `to` bits.
    pub fn resized(&mut self, reg: Reg, at: u32, from: u32, to: u32, fill: Fill) -> &mut Self {
        self.copy(reg, at, from.min(to))
            .fill(fill, to.saturating_sub(from))
    }

    /// The value of type `ty`, whose bits have all been appended.
    pub fn finish(&mut self, ty: Ty) -> Reg {
        let b = &mut *self.b;
        if self.len != ty.bits() || self.len == 0 {
            b.refuse_draft(self.first, self.len, ty);
        }
        if let [
            Slice {
                source: Source::Bits { reg, at: 0 },
                ..
            },
        ] = b.workspace.slices[self.first..]
            && b.ty(reg) == ty
        {
            b.workspace.slices.truncate(self.first);
            return reg;
        }
        b.add_view(self.first, ty)
    }
}

impl<'a> Builder<'a> {
    pub(super) fn draft(&mut self) -> Draft<'_, 'a> {
        Draft {
            first: self.workspace.slices.len(),
            len: 0,
            b: self,
        }
    }

    /// Leaves an undefined value in place of the slices from `first` on.
    #[cold]
    fn refuse_draft(&mut self, first: usize, len: u32, ty: Ty) {
        self.refuse(&format!("the action puts {len} bits into a `{ty}`"));
        self.workspace.slices.truncate(first);
        self.workspace
            .slices
            .push(Slice::new(0, ty.bits().max(1), Source::Undefined));
    }

    /// A new value, whose slices are those of the pool from `first` on.
    #[inline]
    fn add_view(&mut self, first: usize, ty: Ty) -> Reg {
        let reg = self.function.add_reg(ty);
        self.workspace.values.push(Value {
            state: State::Ready,
            real: None.into(),
            home: self.block.into(),
            origin: self.origin.into(),
            view: (first as u32, self.workspace.slices.len() as u32),
            ..Value::pending(reg)
        });
        reg
    }

    /// A new value of one slice, which is not all of an emitted `ty`.
    #[inline]
    pub(super) fn view_of(&mut self, source: Source, ty: Ty) -> Reg {
        let first = self.workspace.slices.len();
        self.workspace.slices.push(Slice::new(0, ty.bits(), source));
        self.add_view(first, ty)
    }

    /// The lowest slice of a register that stands for itself.
    #[inline]
    fn first_slice(&self, reg: Reg) -> Slice {
        let value = &self.workspace.values[reg];
        match value.has_view() {
            true => self.workspace.slices[value.view.0 as usize],
            false => Slice::new(0, self.ty(reg).bits(), self.opaque_source(reg)),
        }
    }

    /// The slice of a view that has just one.
    #[inline]
    pub(super) fn only_slice(&self, view: Reg) -> Option<Slice> {
        let (first, end) = self.workspace.values[view].view;
        (first + 1 == end).then(|| self.workspace.slices[first as usize])
    }

    /// The pool indices of a view's slices, from the one that holds bit `at`.
    #[inline]
    fn slice_range(&self, reg: Reg, at: u32) -> Range<usize> {
        let (first, end) = self.workspace.values[reg].view;
        let all = first as usize..end as usize;
        if at == 0 || all.len() == 1 {
            return all;
        }
        all.start + self.workspace.slices[all.clone()].partition_point(|slice| slice.end() <= at)
            ..all.end
    }

    /// The source of all the bits of a register that has no view.
    #[inline]
    fn opaque_source(&self, reg: Reg) -> Source {
        match self.workspace.values[reg].is_literal {
            true => self.literal_source(reg),
            false => Source::Bits { reg, at: 0 },
        }
    }

    fn literal_source(&self, reg: Reg) -> Source {
        let value = &self.workspace.values[reg];
        let bits = self.ty(reg).bits();
        let opaque = Source::Bits { reg, at: 0 };
        let Some(def) = value.def.expand().filter(|_| !value.pinned) else {
            return opaque;
        };
        match (self.function.insts[def].opcode, self.function.args(def)) {
            (Opcode::Constant, &[Operand::Int { value, .. }]) if bits <= 64 => {
                Source::Constant(value as u64 & low_mask(bits))
            }
            (Opcode::Fconstant, &[Operand::Float { bits, .. }]) => Source::Constant(bits),
            (Opcode::ImplicitDef, _) => Source::Undefined,
            _ => opaque,
        }
    }

    pub(super) fn slices(&mut self, reg: Reg) -> Slices {
        let reg = self.resolve(reg);
        if self.workspace.values[reg].has_view() {
            return Slices::from_slice(&self.workspace.slices[self.slice_range(reg, 0)]);
        }
        smallvec::smallvec![self.first_slice(reg)]
    }

    /// Those of one byte of `reg`. Unlike [`bits`](Self::bits), this takes no new register.
    #[inline(always)]
    pub(super) fn slices_of_byte(&mut self, reg: Reg, index: u32) -> Slices {
        let reg = self.resolve(reg);
        if let Some(source) = self.single_source(reg, 8 * index, 8) {
            return smallvec::smallvec![Slice::new(0, 8, source)];
        }
        let first = self.workspace.slices.len();
        self.draft().copy(reg, 8 * index, 8);
        let slices = Slices::from_slice(&self.workspace.slices[first..]);
        self.workspace.slices.truncate(first);
        slices
    }

    /// Whether one byte of `reg` has zeros, and only undefined bits besides.
    pub(crate) fn is_zero_byte(&mut self, reg: Reg, index: u32) -> bool {
        let slices = self.slices_of_byte(reg, index);
        let mut defined = slices.iter().filter(|it| it.source != Source::Undefined);
        defined.clone().next().is_some() && defined.all(|it| it.source == ZERO)
    }

    /// Whether every bit is undefined.
    pub(crate) fn is_undefined(&mut self, reg: Reg) -> bool {
        self.slices(reg)
            .iter()
            .all(|slice| slice.source == Source::Undefined)
    }

    /// Whether a register already holds this value at this type.
    pub(super) fn is_materialized(&self, reg: Reg) -> bool {
        self.workspace.values[self.workspace.values[reg].same]
            .real
            .is_some()
    }

    /// Whether `x` and `y` are known to be the same bits.
    pub(crate) fn is_same(&mut self, x: Reg, y: Reg) -> bool {
        let x = self.resolve(x);
        let y = self.resolve(y);
        x == y || self.first_slice(x) == self.first_slice(y) && self.slices(x) == self.slices(y)
    }

    /// The source of `len` bits of `reg` from `at` up, if one slice holds them all. `reg` stands for itself.
    #[inline(always)]
    fn single_source(&self, reg: Reg, at: u32, len: u32) -> Option<Source> {
        let slice = match self.workspace.values[reg].has_view() {
            true => *self.workspace.slices[self.slice_range(reg, at)].first()?,
            false => self.first_slice(reg),
        };
        (len > 0 && at + len <= slice.end()).then(|| slice.part(at - slice.start, len))
    }
}
