//! Doing a vector operation lane by lane. Most of the legalizer's work is this, so it has a loop of its own: the tables
//! are asked once, and each operand's slices are read in one walk.

use smallvec::SmallVec;

use crate::legalize::builder::output::ValueOp;
use crate::legalize::builder::simplify;
use crate::legalize::view::Source;
use crate::legalize::{Builder, Op};
use crate::mir::{Reg, Ty};

type Lanes = SmallVec<[Reg; 16]>;

/// Reads the lanes of one vector operand, from the first up.
struct LaneReader {
    /// Its place among the operation's arguments.
    place: usize,
    vector: Reg,
    lane: Ty,
    lane_bits: u32,
    /// The index in the pool of the slice that holds the next lane's first bit; `None` if the vector has no view.
    slice: Option<usize>,
    /// The last lane that came from a single source. A splat's lanes are all this one.
    last: Option<(Source, Reg)>,
}

impl LaneReader {
    fn new(b: &mut Builder, place: usize, vector: Reg) -> LaneReader {
        let vector = b.resolve(vector);
        let value = &b.workspace.values[vector];
        LaneReader {
            place,
            vector,
            lane: b.ty(vector).lane(),
            lane_bits: b.ty(vector).lane_bits(),
            slice: value.has_view().then_some(value.view.0 as usize),
            last: None,
        }
    }

    /// `index` rises from one call to the next.
    #[inline]
    fn read(&mut self, b: &mut Builder, index: u32) -> Reg {
        let at = index * self.lane_bits;
        let Some(source) = self.single_source(b, at) else {
            return b.bits(self.vector, at, self.lane);
        };
        if let Source::Bits { reg, at: 0 } = source
            && b.ty(reg) == self.lane
        {
            return reg;
        }
        match self.last {
            Some((last_source, value)) if last_source == source => value,
            _ => {
                let value = b.view_of(source, self.lane);
                b.workspace.values[value].is_float = b.workspace.values[self.vector].is_float;
                self.last = Some((source, value));
                value
            }
        }
    }

    /// The source of the lane at bit `at`, if one slice holds all of it.
    #[inline]
    fn single_source(&mut self, b: &Builder, at: u32) -> Option<Source> {
        let index = self.slice.as_mut()?;
        while b.workspace.slices[*index].end() <= at {
            *index += 1;
        }
        let slice = &b.workspace.slices[*index];
        (at + self.lane_bits <= slice.end()).then(|| slice.part(at - slice.start, self.lane_bits))
    }
}

/// The result of each lane of an operation that the tables accept for one lane.
fn legal_lanes(
    b: &mut Builder,
    op: &Op,
    readers: &mut [LaneReader],
    lanes: u32,
    lane: Ty,
) -> Lanes {
    let may_simplify = !b.materializing && simplify::has_rules_for(op.opcode);
    let mut value = ValueOp::new(op);
    let mut results = Lanes::from_elem(op.def(0), lanes as usize);
    let mut last = None;
    for (index, result) in (0..).zip(results.iter_mut()) {
        let args = value.args_mut();
        for reader in readers.iter_mut() {
            let arg = reader.read(b, index);
            if args[reader.place].reg() != Some(arg) {
                args[reader.place] = arg.into();
                last = None;
            }
        }
        *result = match last {
            Some(repeated) => repeated,
            None if may_simplify && b.may_simplify(value.args()) => {
                let def = b.reg(lane);
                b.emit_legal(&Op::new(op.opcode, &[def], value.args()).with_flags(op.flags));
                def
            }
            None => b.keep_new_value(value, lane),
        };
        last = Some(*result);
    }
    results
}

/// False if `op` has no result, or vectors with different numbers of lanes.
pub(crate) fn by_lanes(b: &mut Builder, op: &Op) -> bool {
    let Some(lanes) = op.defs.first().map(|&def| b.ty(def).lanes()) else {
        return false;
    };
    let mut readers = SmallVec::<[LaneReader; 3]>::new();
    for (place, arg) in op.args.iter().enumerate() {
        if let Some(vector) = arg.reg().filter(|&reg| b.ty(reg).is_vector()) {
            if b.ty(vector).lanes() != lanes {
                return false;
            }
            readers.push(LaneReader::new(b, place, vector));
        }
    }
    let lane = b.ty(op.def(0)).lane();
    if ValueOp::fits(op) && b.is_always_legal_by_lanes(op) {
        let results = legal_lanes(b, op, &mut readers, lanes, lane);
        let whole = b.join(b.ty(op.def(0)), &results);
        b.finish(op, whole);
        return true;
    }
    let may_repeat =
        op.opcode.is_pure() && !op.opcode.is_intrinsic() && b.workspace.trace.is_none();
    let mut piece = op.clone();
    // Lane by lane, and within a lane result by result.
    let mut results = Lanes::new();
    let readers = &mut readers[..];
    let whole_defs = op.defs();
    for index in 0..lanes {
        let mut repeats_last = may_repeat && index > 0;
        let args = piece.args_mut();
        for reader in readers.iter_mut() {
            let value = reader.read(b, index);
            repeats_last &= args[reader.place].reg() == Some(value);
            args[reader.place] = value.into();
        }
        for (def, &whole) in piece.defs_mut().iter_mut().zip(whole_defs) {
            if !repeats_last {
                *def = b.reg(b.ty(whole).lane());
            }
            results.push(*def);
        }
        if !repeats_last {
            b.emit(&piece);
        }
    }
    for (place, &def) in op.defs.iter().enumerate() {
        let of_result = results[place..]
            .chunks(whole_defs.len())
            .map(|lane| lane[0]);
        let whole = b.join_all(b.ty(def), of_result);
        b.define(def, whole);
    }
    true
}
