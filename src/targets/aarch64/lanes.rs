//! The pass `select-lanes`, which says how NEON builds each vector and takes it apart. LLVM's selector has patterns only
//! for the forms that it makes.

use smallvec::SmallVec;

use super::shuffles;
use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, InstData, Name, Operand, Reg, Ty, low_mask, name};
use crate::passes::Context;

type Lanes = SmallVec<[Reg; 16]>;

/// Makes instructions before one that they are to replace.
pub(super) struct Neon<'a, 'f> {
    pub editor: &'a mut Editor<'f>,
    pub inst: Inst,
}

pub(super) fn select_lanes(editor: &mut Editor, _: &Context) {
    if !editor.regs.values().any(|reg| reg.ty.is_vector()) {
        return;
    }
    let moves_lanes = |editor: &Editor, inst| match editor.opcode(inst) {
        Mul => editor.result_ty(inst) == Ty::vector(2, Ty::S64),
        opcode => matches!(opcode, ShuffleVector | BuildVector | UnmergeValues),
    };
    // A shuffle looks at the lanes of its operands, so users come first.
    for inst in editor.find_all(moves_lanes).into_iter().rev() {
        let mut neon = Neon { editor, inst };
        let made = match neon.editor.opcode(inst) {
            ShuffleVector => shuffles::lower(&mut neon),
            BuildVector => neon.build(),
            Mul => neon.multiply_by_lanes(),
            _ => {
                neon.take_apart();
                None
            }
        };
        if let Some(made) = made {
            neon.finish(made);
        }
    }
}

impl Neon<'_, '_> {
    pub fn op(&mut self, name: Name, ty: Ty, args: &[Operand]) -> Reg {
        (self.editor).compute(self.inst, InstData::target(name), ty, args)
    }

    pub fn cast(&mut self, value: Reg, ty: Ty) -> Reg {
        match self.editor.ty(value) == ty {
            true => value,
            false => self.editor.compute(self.inst, Bitcast, ty, &[value.into()]),
        }
    }

    pub fn number(&mut self, ty: Ty, value: usize) -> Operand {
        self.editor.int(self.inst, ty, value as i64).into()
    }

    pub fn undefined(&mut self, ty: Ty) -> Reg {
        self.editor.compute(self.inst, ImplicitDef, ty, &[])
    }

    fn extract(&mut self, vector: Reg, lane: usize) -> Reg {
        let args = [vector.into(), self.number(Ty::S64, lane)];
        let ty = self.editor.ty(vector).lane();
        self.editor.compute(self.inst, ExtractVectorElt, ty, &args)
    }

    pub fn insert(&mut self, vector: Reg, value: Reg, lane: usize) -> Reg {
        let args = [vector.into(), value.into(), self.number(Ty::S64, lane)];
        let ty = self.editor.ty(vector);
        self.editor.compute(self.inst, InsertVectorElt, ty, &args)
    }

    /// A `ty` that has one lane of `vector` in all of its own.
    pub fn spread_lane(&mut self, mut vector: Reg, lane: usize, ty: Ty) -> Reg {
        let source = self.editor.ty(vector);
        // The instruction names a Q register.
        if source.bits() < 128 {
            let halves = [vector.into(), self.undefined(source).into()];
            let whole = source.with_lanes(2 * source.lanes());
            vector = self
                .editor
                .compute(self.inst, ConcatVectors, whole, &halves);
        }
        let name = match ty.lane_bits() {
            8 => name!("G_DUPLANE8"),
            16 => name!("G_DUPLANE16"),
            32 => name!("G_DUPLANE32"),
            _ => name!("G_DUPLANE64"),
        };
        let lane = self.number(Ty::S64, lane);
        self.op(name, ty, &[vector.into(), lane])
    }

    /// A `ty` that has `value` in each lane.
    pub fn spread(&mut self, value: Reg, ty: Ty) -> Reg {
        match self.source_lane(value).filter(|_| ty.lane().is_scalar()) {
            Some((vector, lane)) => self.spread_lane(vector, lane, ty),
            None => self.op(name!("G_DUP"), ty, &[value.into()]),
        }
    }

    /// The vector that `value` is a lane of, and which.
    fn source_lane(&self, value: Reg) -> Option<(Reg, usize)> {
        let editor = &*self.editor;
        let maker = editor.definition(value)?;
        let vector = editor.arg(maker, 0)?;
        let lane = match editor.opcode(maker) {
            UnmergeValues => editor.results(maker).position(|it| it == value)?,
            ExtractVectorElt => editor.constant(editor.arg(maker, 1)?)?.try_into().ok()?,
            _ => return None,
        };
        let ty = editor.ty(vector);
        let fits = ty.is_vector() && ty.lane() == editor.ty(value) && lane < ty.lanes() as usize;
        fits.then_some((vector, lane))
    }

    pub fn is_undefined(&self, value: Reg) -> bool {
        self.editor.defined_by(value, ImplicitDef).is_some()
    }

    /// Starts from the constants or from the commonest value, and inserts the other lanes. `None` for most constants,
    /// which the selector makes itself.
    fn build(&mut self) -> Option<Reg> {
        let ty = self.editor.result_ty(self.inst);
        let lanes: Lanes = self.editor.sources(self.inst).collect();
        let is_constant = |lane: &&Reg| self.editor.is_constant(**lane);
        let constants = lanes.iter().filter(is_constant).count();
        if constants == lanes.len() {
            return self.repeat_half(&lanes, ty);
        }
        let defined: Lanes = (lanes.iter().copied())
            .filter(|&it| !self.is_undefined(it))
            .collect();
        let uses = |value: Reg| defined.iter().filter(|&&it| it == value).count();
        let variables = defined.iter().filter(|it| !is_constant(it));
        let commonest = variables.copied().max_by_key(|&it| uses(it));
        let most = commonest.map_or(0, uses);
        // An inserted constant takes a general register first, and so two instructions.
        let (mut vector, held) = if constants > 0 && 2 * constants > most {
            let filler = *lanes.iter().find(is_constant)?;
            let kept = |lane: &Reg| if is_constant(&lane) { *lane } else { filler };
            let held: Lanes = lanes.iter().map(kept).collect();
            let args: SmallVec<[Operand; 16]> = held.iter().map(|&it| it.into()).collect();
            (self.editor.compute(self.inst, BuildVector, ty, &args), held)
        } else if let Some(value) = commonest.filter(|_| most > 1) {
            (self.spread(value, ty), Lanes::from_elem(value, lanes.len()))
        } else {
            (self.undefined(ty), Lanes::new())
        };
        for (place, lane) in lanes.into_iter().enumerate() {
            if held.get(place) != Some(&lane) && !self.is_undefined(lane) {
                vector = self.insert(vector, lane, place);
            }
        }
        Some(vector)
    }

    /// The selector looks for a `movi` only if all lanes are equal. So a constant of two equal halves gets two lanes.
    fn repeat_half(&mut self, lanes: &[Reg], ty: Ty) -> Option<Reg> {
        let bits_of =
            |&lane: &Reg| Some(self.editor.constant(lane)? as u64 & low_mask(ty.lane_bits()));
        let values: SmallVec<[u64; 16]> = lanes.iter().map(bits_of).collect::<Option<_>>()?;
        let (low, high) = values.split_at(values.len() / 2);
        if low != high || low.iter().all(|&it| it == low[0]) {
            return None;
        }
        let joined = low
            .iter()
            .rfold(0, |upper, lane| upper << ty.lane_bits() | lane);
        let half = Ty::scalar(ty.bits() / 2);
        let value = self.editor.int(self.inst, half, joined as i64).into();
        let both = self
            .editor
            .compute(self.inst, BuildVector, half.with_lanes(2), &[value; 2]);
        Some(self.cast(both, ty))
    }

    /// NEON has no product of lanes of 64 bits.
    fn multiply_by_lanes(&mut self) -> Option<Reg> {
        let factors = [0, 1].map(|index| self.editor.arg(self.inst, index));
        let factors = [factors[0]?, factors[1]?];
        let mut vector = self.undefined(self.editor.result_ty(self.inst));
        for lane in 0..2 {
            let args = factors.map(|factor| self.lane_of(factor, lane).into());
            let product = self.editor.compute(self.inst, Mul, Ty::S64, &args);
            vector = self.insert(vector, product, lane);
        }
        Some(vector)
    }

    /// Extracts it only if no register has it.
    pub fn lane_of(&mut self, vector: Reg, lane: usize) -> Reg {
        let built = self.editor.defined_by(vector, BuildVector);
        let given = built.and_then(|it| self.editor.arg(it, lane));
        given.unwrap_or_else(|| self.extract(vector, lane))
    }

    /// Reads each lane by itself, so that the selector can join that to its user.
    fn take_apart(&mut self) -> Option<()> {
        let vector = self.editor.arg(self.inst, 0)?;
        if !self.editor.ty(vector).is_vector() || self.editor.result_ty(self.inst).is_vector() {
            return None;
        }
        let lanes: Lanes = self.editor.results(self.inst).collect();
        for (place, lane) in lanes.into_iter().enumerate() {
            let args = [vector.into(), self.number(Ty::S64, place)];
            (self.editor).insert(self.inst, ExtractVectorElt, &[lane], &args);
        }
        self.editor.remove(self.inst);
        Some(())
    }

    fn finish(self, made: Reg) {
        let Some(result) = self.editor.result(self.inst) else {
            return;
        };
        let data = self.editor.reg(result);
        let is_plain = |class: Name| class.is_none();
        if data.in_header || !is_plain(data.class) || !is_plain(self.editor.reg(made).class) {
            return self.editor.replace(self.inst, Copy, &[made.into()]);
        }
        self.editor.replace_uses(result, made);
        self.editor.remove(self.inst);
    }
}
