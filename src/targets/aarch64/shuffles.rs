//! Shuffles that take one or two of NEON's instructions. LLVM's selector does any other by a table look-up.

use smallvec::SmallVec;

use super::lanes::Neon;
use crate::mir::Opcode::BuildVector;
use crate::mir::{Name, Operand, Reg, Ty, name};

/// A shuffle whose operands and result all have one type.
struct Shuffle {
    ty: Ty,
    sources: [Reg; 2],
    /// For each lane of the result, its place among those of both sources; `None` where it does not matter.
    mask: SmallVec<[Option<usize>; 16]>,
}

/// The ways to give an instruction two operands from the sources.
const PAIRS: [[usize; 2]; 4] = [[0, 0], [1, 1], [0, 1], [1, 0]];

/// An instruction, and the place in both operands that lane `i` of `n` comes from.
type Weave = (Name, fn(usize, usize) -> usize);

fn weaves() -> [Weave; 6] {
    [
        (name!("G_ZIP1"), |i, n| i % 2 * n + i / 2),
        (name!("G_ZIP2"), |i, n| i % 2 * n + i / 2 + n / 2),
        (name!("G_UZP1"), |i, _| 2 * i),
        (name!("G_UZP2"), |i, _| 2 * i + 1),
        (name!("G_TRN1"), |i, n| i % 2 * n + (i & !1)),
        (name!("G_TRN2"), |i, n| i % 2 * n + (i | 1)),
    ]
}

pub(super) fn lower(neon: &mut Neon) -> Option<Reg> {
    let &[first, second, Operand::Mask(mask)] = neon.editor.args(neon.inst) else {
        return None;
    };
    let sources = [first.reg()?, second.reg()?];
    let ty = neon.editor.result_ty(neon.inst);
    if neon.editor.ty(sources[0]) != ty {
        return None;
    }
    let lanes = ty.lanes() as usize;
    let place = |&index: &i32| {
        let place = usize::try_from(index).ok()?;
        let source = *sources.get(place / lanes)?;
        let place = if source == sources[0] {
            place % lanes
        } else {
            place
        };
        (!neon.is_undefined(source)).then_some(place)
    };
    let mask = neon.editor.mask(mask).iter().map(place).collect();
    let narrowest = Shuffle { ty, sources, mask };
    let all: SmallVec<[Shuffle; 4]> =
        std::iter::successors(Some(narrowest), Shuffle::in_wider_lanes).collect();
    let made = (all.iter().find_map(|it| it.by_one(neon)))
        .or_else(|| all.iter().find_map(|it| it.by_two(neon)))?;
    Some(neon.cast(made, ty))
}

impl Shuffle {
    /// The same, if lanes move in pairs.
    fn in_wider_lanes(&self) -> Option<Shuffle> {
        let joined = |pair: &[Option<usize>]| match *pair {
            [None, None] => Some(None),
            [Some(low), high] if low % 2 == 0 && high.is_none_or(|it| it == low + 1) => {
                Some(Some(low / 2))
            }
            [None, Some(high)] if high % 2 == 1 => Some(Some(high / 2)),
            _ => None,
        };
        let lanes = Some(self.ty.lanes() / 2).filter(|&it| it > 1)?;
        Some(Shuffle {
            ty: Ty::vector(lanes, Ty::scalar(2 * self.ty.lane_bits())),
            sources: self.sources,
            mask: self.mask.chunks(2).map(joined).collect::<Option<_>>()?,
        })
    }

    /// The lanes that an instruction gets wrong, if it has `pair` for operands and takes lane `i` from their `place(i)`.
    fn misses(
        &self,
        pair: [usize; 2],
        place: impl Fn(usize) -> usize,
    ) -> impl Iterator<Item = usize> {
        let lanes = self.mask.len();
        (0..lanes).filter(move |&i| {
            let given = pair[place(i) / lanes] * lanes + place(i) % lanes;
            self.mask[i].is_some_and(|wanted| wanted != given)
        })
    }

    /// The operands with which such an instruction does the shuffle.
    fn operands(&self, neon: &mut Neon, place: impl Fn(usize) -> usize) -> Option<[Reg; 2]> {
        let fits = |pair: &[usize; 2]| self.misses(*pair, &place).next().is_none();
        let pair = PAIRS.into_iter().find(fits)?;
        Some(pair.map(|source| self.source(neon, source)))
    }

    fn source(&self, neon: &mut Neon, source: usize) -> Reg {
        neon.cast(self.sources[source], self.ty)
    }

    fn by_one(&self, neon: &mut Neon) -> Option<Reg> {
        let (ty, lanes) = (self.ty, self.mask.len());
        if let Some([same, _]) = self.operands(neon, |i| i) {
            return Some(same);
        }
        let first = self.mask.iter().find_map(|&it| it)?;
        if let Some([source, _]) = self.operands(neon, |_| first % lanes) {
            let built = neon.editor.defined_by(source, BuildVector);
            let value = built.and_then(|it| neon.editor.arg(it, first % lanes));
            return Some(match value {
                Some(value) => neon.spread(value, ty),
                None => neon.spread_lane(source, first % lanes, ty),
            });
        }
        let mirrors = [name!("G_REV64"), name!("G_REV32"), name!("G_REV16")];
        for (name, bits) in mirrors.into_iter().zip([64, 32, 16]) {
            let group = (bits / ty.lane_bits()) as usize;
            if group > 1
                && let Some([source, _]) = self.operands(neon, |i| i ^ (group - 1))
            {
                return Some(neon.op(name, ty, &[source.into()]));
            }
        }
        for (name, place) in weaves() {
            if let Some(operands) = self.operands(neon, |i| place(i, lanes)) {
                return Some(neon.op(name, ty, &operands.map(Operand::from)));
            }
        }
        for start in 1..lanes {
            if let Some(operands) = self.operands(neon, |i| start + i) {
                return Some(self.window(neon, operands, start));
            }
        }
        self.by_inserts(neon, 1)
    }

    fn by_two(&self, neon: &mut Neon) -> Option<Reg> {
        let lanes = self.mask.len();
        match self.operands(neon, |i| lanes - 1 - i) {
            Some([source, _]) => {
                let halves = neon.op(name!("G_REV64"), self.ty, &[source.into()]);
                Some(self.window(neon, [halves; 2], lanes / 2))
            }
            None => self.by_inserts(neon, 2),
        }
    }

    /// The lanes of both operands from `start` on.
    fn window(&self, neon: &mut Neon, [low, high]: [Reg; 2], start: usize) -> Reg {
        let bytes = neon.number(Ty::S32, start * self.ty.lane_bits() as usize / 8);
        neon.op(name!("G_EXT"), self.ty, &[low.into(), high.into(), bytes])
    }

    /// One of the sources, with at most so many lanes replaced.
    fn by_inserts(&self, neon: &mut Neon, most: usize) -> Option<Reg> {
        let lanes = self.mask.len();
        let changed = |source| self.misses([source; 2], |i| i);
        let kept = (0..2).find(|&source| changed(source).count() <= most)?;
        let mut vector = self.source(neon, kept);
        for lane in changed(kept) {
            let place = self.mask[lane]?;
            let source = self.source(neon, place / lanes);
            let value = neon.lane_of(source, place % lanes);
            vector = neon.insert(vector, value, lane);
        }
        Some(vector)
    }
}
