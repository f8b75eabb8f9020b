//! Short ways to make registers and instructions.

use smallvec::SmallVec;

use super::{Editor, Place};
use crate::mir::{
    Block, Header, Inst, InstData, Mem, MemData, Name, Opcode, Operand, Reg, Symbol, Ty,
};

impl Editor<'_> {
    pub fn add_reg(&mut self, ty: Ty) -> Reg {
        self.function.add_reg(ty)
    }

    pub fn add_mem(&mut self, mem: MemData) -> Mem {
        self.function.add_mem(mem)
    }

    pub fn add_symbol(&mut self, symbol: Symbol) -> Operand {
        self.function.add_symbol(symbol)
    }

    pub fn add_pool_constant(&mut self, ty: Ty, words: &[u64], align: u64) -> Operand {
        self.function.add_pool_constant(ty, words, align)
    }

    pub fn reg_in_class(&mut self, ty: Ty, class: Name) -> Reg {
        let reg = self.add_reg(ty);
        self.set_class(reg, class);
        reg
    }

    pub fn set_class(&mut self, reg: Reg, class: Name) {
        self.function.reg_mut(reg).class = class;
    }

    pub fn set_type(&mut self, reg: Reg, ty: Ty) {
        self.function.reg_mut(reg).ty = ty;
    }

    pub fn header_mut(&mut self) -> &mut Header {
        self.function.header_mut()
    }

    /// To change its opcode, name or flags. It must not become a debug instruction, or cease to be one.
    pub fn inst_mut(&mut self, inst: Inst) -> &mut InstData {
        self.function.inst_mut(inst)
    }

    /// The instructions of `block`, to put them in another order. It commits first.
    pub fn order_mut(&mut self, block: Block) -> &mut [Inst] {
        self.commit();
        &mut self.function.block_mut(block).insts
    }

    /// After the PHIs of `block`.
    pub fn start_of(&self, block: Block) -> Place {
        let insts = &self.block(block).insts;
        let first = insts.get(insts.partition_point(|&inst| self.is_phi(inst)));
        first.map_or(Place::End(block), |&first| first.into())
    }

    /// Before the branches of `block`.
    pub fn end_of(&self, block: Block) -> Place {
        let names_block = |inst: Inst| self.args(inst).iter().any(|arg| arg.block().is_some());
        let insts = self.block(block).insts.iter().copied().rev();
        let branches = insts.take_while(|&inst| names_block(inst) && !self.is_phi(inst));
        branches.last().map_or(Place::End(block), Place::Before)
    }

    /// Puts an instruction at `place`. It is the definition of `defs` from now on.
    pub fn insert(
        &mut self,
        place: impl Into<Place>,
        data: impl Into<InstData>,
        defs: &[Reg],
        args: &[Operand],
    ) -> Inst {
        if let [only] = *defs {
            return self.insert_operands(place, data, &[only.into()], args);
        }
        let defs: SmallVec<[Operand; 4]> = defs.iter().map(|&def| def.into()).collect();
        self.insert_operands(place, data, &defs, args)
    }

    /// Puts an instruction with the same results in the place of `inst`.
    pub fn replace(&mut self, inst: Inst, data: impl Into<InstData>, args: &[Operand]) {
        let defs = SmallVec::<[Operand; 4]>::from_slice(self.defs(inst));
        self.insert_operands(inst, data, &defs, args);
        self.remove(inst);
    }

    /// As [`insert`](Self::insert), for an instruction with one new result.
    pub fn compute(
        &mut self,
        place: impl Into<Place>,
        data: impl Into<InstData>,
        ty: Ty,
        args: &[Operand],
    ) -> Reg {
        let result = self.add_reg(ty);
        self.insert_operands(place, data, &[result.into()], args);
        result
    }

    /// A `G_CONSTANT`.
    pub fn int(&mut self, place: impl Into<Place>, ty: Ty, value: i64) -> Reg {
        let value = Operand::int(ty.bits(), value);
        self.compute(place, Opcode::Constant, ty, &[value])
    }

    /// A copy of `source`, in a new register of `class`.
    pub fn copy_into(&mut self, place: impl Into<Place>, class: Name, source: Reg) -> Reg {
        let copy = self.compute(place, Opcode::Copy, self.ty(source), &[source.into()]);
        self.set_class(copy, class);
        copy
    }
}
