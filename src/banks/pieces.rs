//! The actions that do an operation at another size: `widen`, `split`, `read` and `selects`.

use smallvec::SmallVec;

use super::{Assigned, Assigner};
use crate::mir::Opcode::*;
use crate::mir::{Flags, Inst, InstData, MemData, Opcode, Operand, Place, Predicate, Reg, Ty};

type Parts = SmallVec<[Reg; 8]>;
type Args = SmallVec<[Operand; 8]>;

impl Assigner<'_, '_> {
    /// `value` in equal parts of the type `part`, lowest first.
    pub(super) fn parts_of(&mut self, place: Place, mut value: Reg, part: Ty) -> Assigned<Parts> {
        let ty = self.editor.ty(value);
        let count = ty.bits() / part.bits();
        if ty.is_vector() && ty.lane() != part.lane() {
            value = self.compute(place, Bitcast, Ty::vector(count, part), &[value.into()])?;
        }
        let parts: Parts = (0..count).map(|_| self.editor.add_reg(part)).collect();
        self.emit(place, UnmergeValues.into(), &parts, &[value.into()])?;
        Ok(parts.iter().map(|&it| self.editor.current(it)).collect())
    }

    /// The reverse of [`parts_of`](Self::parts_of).
    pub(super) fn join(&mut self, place: Place, ty: Ty, parts: &[Reg]) -> Assigned<Reg> {
        let part = self.editor.ty(parts[0]);
        let args: Args = parts.iter().map(|&it| it.into()).collect();
        if ty.is_vector() && ty.lane() != part.lane() {
            let alike = self.join(place, Ty::vector(args.len() as u32, part), parts)?;
            return self.compute(place, Bitcast, ty, &[alike.into()]);
        }
        let opcode = match (ty.is_vector(), part.is_vector()) {
            (true, true) => ConcatVectors,
            (true, false) => BuildVector,
            _ => MergeValues,
        };
        self.compute(place, opcode, ty, &args)
    }

    /// Extends each narrower integer operand to `wide`, and truncates the result.
    pub(super) fn widen(&mut self, inst: Inst, wide: Ty) -> Assigned {
        let place = inst.into();
        let opcode = self.editor.opcode(inst);
        let is_narrow = |ty: Ty| ty.is_scalar() && ty != Ty::S1 && ty.bits() < wide.bits();
        let mut args = Args::from_slice(self.editor.args(inst));
        let is_signed = matches!(args.first(), Some(Operand::Predicate(it)) if it.is_signed());
        for (index, arg) in args.iter_mut().enumerate() {
            let Some(value) = arg.reg().filter(|&it| is_narrow(self.editor.ty(it))) else {
                continue;
            };
            let extension = match (opcode, index) {
                (Shl | Lshr | Ashr, 1) | (Lshr | Umin | Umax, _) => Zext,
                (Ashr | Smin | Smax | Abs, _) => Sext,
                (Icmp, _) if is_signed => Sext,
                (Icmp, _) => Zext,
                (Add | Sub | Mul | And | Or | Xor | Shl | Select, _) => Anyext,
                _ => return Err(self.refusal(inst, "`widen` does not know this operation")),
            };
            *arg = self
                .compute(place, extension, wide, &[value.into()])?
                .into();
        }
        let ty = self.editor.result_ty(inst);
        // Its flags spoke of the narrow values, and go.
        let mut result =
            self.compute(place, opcode, if is_narrow(ty) { wide } else { ty }, &args)?;
        if is_narrow(ty) {
            result = self.compute(place, Trunc, ty, &[result.into()])?;
        }
        self.replace(inst, &[result])
    }

    /// Does a load, or an operation that treats all bits alike, in pieces of `bits`.
    pub(super) fn split(&mut self, inst: Inst, bits: u32) -> Assigned {
        let ty = self.editor.result_ty(inst);
        let piece = match bits / ty.lane_bits().max(1) {
            lanes @ 1.. if ty.is_vector() && bits.is_multiple_of(ty.lane_bits()) => {
                ty.with_lanes(lanes)
            }
            _ => Ty::scalar(bits),
        };
        let opcode = self.editor.opcode(inst);
        if ty.bits() > bits && opcode == Load {
            return self.split_load(inst, piece);
        }
        if ty.bits() <= bits
            || !ty.bits().is_multiple_of(bits)
            || !matches!(opcode, And | Or | Xor | Select | Freeze)
        {
            return Err(self.refusal(inst, "`split` cannot make such pieces of this operation"));
        }
        let place = inst.into();
        let mut args = Args::from_slice(self.editor.args(inst));
        let mut operands = SmallVec::<[Parts; 3]>::new();
        for value in args.iter().filter_map(|arg| arg.reg()) {
            operands.push(match self.editor.ty(value) == ty {
                true => self.parts_of(place, value, piece)?,
                // A condition is brought to the lanes once for all pieces.
                false => {
                    let mask = self.bring(place, value, self.context.banks.masks)?;
                    smallvec::smallvec![mask; (ty.bits() / bits) as usize]
                }
            });
        }
        let mut results = Parts::new();
        for index in 0..(ty.bits() / bits) as usize {
            for (arg, parts) in args.iter_mut().zip(&operands) {
                *arg = parts[index].into();
            }
            let mut data = InstData::new(opcode);
            data.flags = self.editor.inst(inst).flags & Flags::DISJOINT;
            results.push(self.compute(place, data, piece, &args)?);
        }
        let whole = self.join(place, ty, &results)?;
        self.replace(inst, &[whole])
    }

    /// The last piece of a vector may be shorter.
    fn split_load(&mut self, load: Inst, piece: Ty) -> Assigned {
        let place = load.into();
        let ty = self.editor.result_ty(load);
        let is_even = ty.bits().is_multiple_of(piece.bits());
        let (pointer, mem) = self.access(load)?;
        if mem.is_atomic() || !is_even && ty.lane() != piece.lane() {
            return Err(self.refusal(load, "`split` cannot make such pieces of this load"));
        }
        let pointer_ty = self.editor.ty(pointer);
        // The selector takes only one constant into an access.
        let (base, distance) = self.editor.base_and_offset(pointer);
        let mut parts = Parts::new();
        for start in (0..ty.bits()).step_by(piece.bits() as usize) {
            let lanes_left = (ty.bits() - start) / piece.lane_bits();
            let piece = piece.with_lanes(piece.lanes().min(lanes_left));
            let mut address = pointer;
            if start > 0 {
                let distance = distance.wrapping_add((start / 8).into());
                let offset = self.constant(place, pointer_ty.as_scalar(), distance)?;
                address = self.compute(place, PtrAdd, pointer_ty, &[base.into(), offset.into()])?;
            }
            let loaded = self.load(place, address, mem.part(start / 8, piece))?;
            match is_even || !piece.is_vector() {
                true => parts.push(loaded),
                false => parts.extend(self.parts_of(place, loaded, piece.lane())?),
            }
        }
        let whole = self.join(place, ty, &parts)?;
        self.replace(load, &[whole])
    }

    /// Loads `bits`, and takes the value from their start.
    pub(super) fn read_more(&mut self, load: Inst, bits: u32) -> Assigned {
        let place = load.into();
        let ty = self.editor.result_ty(load);
        let (pointer, mem) = self.access(load)?;
        let is_plain = !mem.is_atomic() && !mem.is_volatile();
        let may_grow = is_plain && mem.align() >= u64::from(bits / 8) && mem.ty.bits() < bits;
        let fits = if ty.is_vector() {
            bits.is_multiple_of(ty.lane_bits())
        } else {
            ty.bits() == bits
        };
        if !may_grow || !fits || self.context.subtarget.is_big_endian() {
            return Err(self.refusal(load, "`read` grows only a plain load, within its alignment"));
        }
        let wide = ty.with_lanes(bits / ty.lane_bits());
        let loaded = self.load(place, pointer, mem.part(0, wide))?;
        let value = match self.editor.opcode(load) {
            Sextload => {
                let args = [loaded.into(), Operand::Imm(mem.ty.bits().into())];
                self.compute(place, SextInreg, ty, &args)?
            }
            Zextload => {
                let mask = self.constant(place, ty, crate::mir::low_mask(mem.ty.bits()) as i64)?;
                self.compute(place, And, ty, &[loaded.into(), mask.into()])?
            }
            _ if wide == ty => loaded,
            _ => {
                let lanes = self.parts_of(place, loaded, ty.lane())?;
                self.join(place, ty, &lanes[..ty.lanes() as usize])?
            }
        };
        self.replace(load, &[value])
    }

    fn access(&self, load: Inst) -> Assigned<(Reg, MemData)> {
        let editor = &*self.editor;
        let is_load = matches!(editor.opcode(load), Load | Sextload | Zextload);
        let mem = editor.inst(load).mem().filter(|_| is_load);
        let access = editor.arg(load, 0).zip(mem.map(|mem| *editor.mem(mem)));
        access.ok_or_else(|| self.refusal(load, "its rule is for loads"))
    }

    fn load(&mut self, place: Place, pointer: Reg, mem: MemData) -> Assigned<Reg> {
        let mut data = InstData::new(Load);
        data.set_mems(self.editor.add_mem(mem), 1);
        self.compute(place, data, mem.ty, &[pointer.into()])
    }

    /// Reads or writes a vector's lane by comparing the index with the number of each.
    pub(super) fn index_by_selects(&mut self, inst: Inst) -> Assigned {
        let place = inst.into();
        let operands: Parts = self.editor.sources(inst).collect();
        let (vector, new, index) = match (self.editor.opcode(inst), &operands[..]) {
            (ExtractVectorElt, &[vector, index]) => (vector, None, index),
            (InsertVectorElt, &[vector, new, index]) => (vector, Some(new), index),
            _ => return Err(self.refusal(inst, "`selects` reads or writes a vector's lane")),
        };
        let ty = self.editor.ty(vector);
        let mut lanes = self.parts_of(place, vector, ty.lane())?;
        if new.is_none() && lanes.len() >= 8 {
            let found = self.halve_by_bits(place, index, lanes)?;
            return self.replace(inst, &[found]);
        }
        let mut found = lanes[0];
        let first = usize::from(new.is_none());
        for (number, lane) in lanes.iter_mut().enumerate().skip(first) {
            let number = self.constant(place, self.editor.ty(index), number as i64)?;
            let args = [Predicate::Eq.into(), index.into(), number.into()];
            let is_here = self.compute(place, Opcode::Icmp, Ty::S1, &args)?;
            let (chosen, result) = match new {
                Some(new) => (new, lane),
                None => (*lane, &mut found),
            };
            let args = [is_here, chosen, *result].map(Operand::from);
            *result = self.compute(place, Select, ty.lane(), &args)?;
        }
        if new.is_some() {
            found = self.join(place, ty, &lanes)?;
        }
        self.replace(inst, &[found])
    }

    /// The lane at `index`, with a test for each bit of that, not for each lane. An index past the end gives poison.
    fn halve_by_bits(&mut self, place: Place, index: Reg, mut lanes: Parts) -> Assigned<Reg> {
        let (index_ty, lane_ty) = (self.editor.ty(index), self.editor.ty(lanes[0]));
        let mut weight = 1;
        while lanes.len() > 1 {
            let bit = self.constant(place, index_ty, weight)?;
            // No bit above the last one is set.
            let tested = match lanes.len() {
                2 => index,
                _ => self.compute(place, Opcode::And, index_ty, &[index.into(), bit.into()])?,
            };
            let args = [Predicate::Uge.into(), tested.into(), bit.into()];
            let is_odd = self.compute(place, Opcode::Icmp, Ty::S1, &args)?;
            let choose = |pair: &[Reg]| match *pair {
                [even, odd] => self.compute(
                    place,
                    Select,
                    lane_ty,
                    &[is_odd, odd, even].map(Operand::from),
                ),
                _ => Ok(pair[0]),
            };
            lanes = lanes.chunks(2).map(choose).collect::<Assigned<Parts>>()?;
            weight *= 2;
        }
        Ok(lanes[0])
    }
}
