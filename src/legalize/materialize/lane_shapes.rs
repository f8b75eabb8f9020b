//! A vector's view, read lane by lane: what each lane is made of, and where those bits lie.

use smallvec::SmallVec;

use crate::legalize::Builder;
use crate::legalize::view::{Fill, Source, low_mask};
use crate::mir::Reg;

/// The place of one bit of an emitted register.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Place {
    pub reg: Reg,
    pub at: u32,
}

/// A run of bits that a lane copies from a register, with copies of its top bit above it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Field {
    pub start: u32,
    pub len: u32,
    pub sign_len: u32,
}

/// How a lane is laid out, whatever its sources. Bits in no field and in neither mask are zero.
#[derive(Clone, PartialEq, Default)]
pub(super) struct Shape {
    pub fields: SmallVec<[Field; 2]>,
    pub ones: u64,
    pub undefined: u64,
}

/// One lane of a view.
#[derive(Default)]
pub(super) struct Lane {
    pub shape: Shape,
    /// Where each of the shape's fields begins.
    pub sources: SmallVec<[Place; 2]>,
}

impl Field {
    /// The bits of the lane that it fills.
    pub fn places(self) -> u64 {
        low_mask(self.len + self.sign_len) << self.start
    }
}

impl Shape {
    /// Whether no bit of a lane of `bits` is defined.
    pub fn is_undefined(&self, bits: u32) -> bool {
        self.undefined == low_mask(bits)
    }

    /// The length and the fill of a lane that is one field, extended to `bits`.
    pub fn as_extension(&self, bits: u32) -> Option<(u32, Fill)> {
        let [field] = self.fields[..] else {
            return None;
        };
        if field.start != 0 || self.ones != 0 {
            return None;
        }
        let has_zeros = field.places() | self.undefined != low_mask(bits);
        match (field.sign_len > 0, has_zeros) {
            (false, false) => Some((field.len, Fill::Any)),
            (false, true) => Some((field.len, Fill::Zero)),
            (true, false) => Some((field.len, Fill::Sign)),
            (true, true) => None,
        }
    }
}

impl Lane {
    fn push_field(&mut self, start: u32, len: u32, sign_len: u32, source: Place) {
        self.shape.fields.push(Field {
            start,
            len,
            sign_len,
        });
        self.sources.push(source);
    }

    /// Adds `len` copies of the bit at `source`, to the last field if that ends with this bit.
    fn push_sign(&mut self, start: u32, len: u32, source: Place) {
        if let Some((field, from)) = self.shape.fields.last_mut().zip(self.sources.last())
            && from.reg == source.reg
            && from.at + field.len - 1 == source.at
            && field.start + field.len + field.sign_len == start
        {
            field.sign_len += len;
        } else {
            self.push_field(start, 1, len - 1, source);
        }
    }
}

impl Builder<'_> {
    /// Cuts `view` into lanes of `bits`, which is at most 64.
    pub(super) fn lanes_of_view(&mut self, view: Reg, bits: u32) -> Vec<Lane> {
        let count = self.ty(view).bits() / bits;
        let mut lanes: Vec<Lane> = (0..count).map(|_| Lane::default()).collect();
        for slice in self.slices(view) {
            let mut done = 0;
            while done < slice.len {
                let lane = &mut lanes[((slice.start + done) / bits) as usize];
                let start = (slice.start + done) % bits;
                let len = (slice.len - done).min(bits - start);
                match slice.source {
                    Source::Bits { reg, at } => {
                        lane.push_field(start, len, 0, Place { reg, at: at + done });
                    }
                    Source::Sign { reg, at } => lane.push_sign(start, len, Place { reg, at }),
                    Source::Constant(value) => {
                        let part = value.checked_shr(done).unwrap_or(0) & low_mask(len);
                        lane.shape.ones |= part << start;
                    }
                    Source::Undefined => lane.shape.undefined |= low_mask(len) << start,
                }
                done += len;
            }
        }
        lanes
    }

    /// The distance in bits between the sources of neighbouring lanes, if it is the same for all. A run of lanes may
    /// go on at the start of another register.
    pub(super) fn source_stride(&self, sources: &[Option<Place>]) -> Option<u32> {
        let present = || {
            (0u32..)
                .zip(sources)
                .filter_map(|(index, source)| Some((index, (*source)?)))
        };
        let (first_index, first) = present().next()?;
        let fits = |stride: u32| {
            present().all(|(index, source)| {
                let expected = first.at + (index - first_index) * stride;
                let size = self.ty(source.reg).bits();
                stride < size && source.at == expected % size
            })
        };
        let own = self.ty(first.reg).lane_bits();
        [own, 8, 16, 32, 64]
            .into_iter()
            .find(|&stride| (8..=64).contains(&stride) && fits(stride))
    }
}

/// The one value that `property` has for all of `sources`.
pub(super) fn common(sources: &[Option<Place>], property: impl Fn(Place) -> u32) -> Option<u32> {
    let mut values = sources.iter().flatten().map(|&source| property(source));
    let first = values.next()?;
    values.all(|value| value == first).then_some(first)
}
