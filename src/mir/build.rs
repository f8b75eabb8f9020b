//! Building a function instruction by instruction.

use super::{
    Block, Function, Inst, InstData, Marks, MemData, Name, Opcode, Operand, Predicate, Reg,
    Successor, Ty,
};

/// Appends to one block at a time, and keeps successors in step with branches. [`Function::verify`] checks the result.
///
/// ```
/// use gmir::mir::{Function, FunctionBuilder, Opcode, Ty};
///
/// let mut function = Function::new("twice");
/// let mut b = FunctionBuilder::new(&mut function);
/// let x = b.read_register("r0", Ty::S32);
/// let sum = b.op(Opcode::Add, Ty::S32, &[x, x]);
/// b.write_register("r0", sum);
/// assert!(function.verify().is_ok());
/// ```
pub struct FunctionBuilder<'f> {
    function: &'f mut Function,
    block: Block,
}

impl<'f> FunctionBuilder<'f> {
    /// Starts at the end of the last block, which is made if there is none.
    pub fn new(function: &'f mut Function) -> FunctionBuilder<'f> {
        let block = function
            .layout()
            .last()
            .copied()
            .unwrap_or_else(|| function.add_block());
        FunctionBuilder { function, block }
    }

    /// Adds an empty block at the end of the layout, and stays in the current one.
    #[doc(hidden)]
    pub fn add_block(&mut self) -> Block {
        self.function.add_block()
    }

    /// The block that instructions are appended to.
    #[doc(hidden)]
    pub fn current_block(&self) -> Block {
        self.block
    }

    /// Appends to `block` from now on.
    #[doc(hidden)]
    pub fn switch_to(&mut self, block: Block) {
        self.block = block;
    }

    /// An instruction with one result.
    pub fn op(&mut self, opcode: Opcode, ty: Ty, args: &[impl Copy + Into<Operand>]) -> Reg {
        let [result] = self.op_many(InstData::new(opcode), [ty], args).1;
        result
    }

    /// Any instruction, with any number of results.
    pub fn op_many<const N: usize>(
        &mut self,
        data: InstData,
        types: [Ty; N],
        args: &[impl Copy + Into<Operand>],
    ) -> (Inst, [Reg; N]) {
        let results = types.map(|ty| self.function.add_reg(ty));
        let args: Vec<Operand> = args.iter().map(|&arg| arg.into()).collect();
        let inst = self.append(data, &results.map(Operand::from), &args);
        (inst, results)
    }

    /// One of the target's own instructions, by name. Blocks among `args` become successors.
    pub fn target(&mut self, name: &str, defs: &[Operand], args: &[Operand]) -> Inst {
        let mut data = InstData::new(Opcode::Target);
        data.name = Name::new(name);
        self.append(data, defs, args)
    }

    fn append(&mut self, data: InstData, defs: &[Operand], args: &[Operand]) -> Inst {
        let inst = self.function.append(self.block, data, defs, args);
        if !self.function.is_phi(inst) {
            let successors = &mut self.function.block_mut(self.block).successors;
            for block in args.iter().filter_map(|arg| arg.block()) {
                if successors.iter().all(|known| known.block != block) {
                    successors.push(Successor::new(block, None));
                }
            }
        }
        inst
    }

    /// The function, to add registers, symbols, names or frame objects to it.
    pub fn function(&mut self) -> &mut Function {
        self.function
    }

    /// A PHI with these inputs. Add one that is not defined yet with [`add_incoming`](Self::add_incoming).
    #[doc(hidden)]
    pub fn phi(&mut self, ty: Ty, incoming: &[(Reg, Block)]) -> Reg {
        self.op(
            Opcode::Phi,
            ty,
            &incoming
                .iter()
                .flat_map(|&(value, from)| [Operand::from(value), from.into()])
                .collect::<Vec<_>>(),
        )
    }

    /// Gives the PHI that defines `phi` one more input, as from the end of a loop.
    #[doc(hidden)]
    pub fn add_incoming(&mut self, phi: Reg, value: Reg, from: Block) {
        let function = &mut *self.function;
        let defines = |inst: &Inst| {
            function.inst(*inst).opcode == Opcode::Phi && function.defs(*inst)[0].reg() == Some(phi)
        };
        let Some(inst) = function
            .insts
            .keys()
            .rev()
            .find(|inst| function.inst(*inst).def_count == 1 && defines(inst))
        else {
            return;
        };
        let args = [function.args(inst), &[value.into(), from.into()]].concat();
        let longer = function.make_inst(*function.inst(inst), &[phi.into()], &args);
        *function.inst_mut(inst) =
            std::mem::replace(function.inst_mut(longer), InstData::new(Opcode::Phi));
    }

    /// A scalar or a pointer, from the sign extension of `value`.
    pub fn constant(&mut self, ty: Ty, value: i64) -> Reg {
        self.op(Opcode::Constant, ty, &[Operand::int(ty.bits(), value)])
    }

    /// A `G_ICMP` or `G_FCMP`, with one bit for each lane.
    pub fn compare(&mut self, predicate: Predicate, x: Reg, y: Reg) -> Reg {
        let opcode = if predicate.is_float() {
            Opcode::Fcmp
        } else {
            Opcode::Icmp
        };
        let ty = self.function.ty(x).with_lane(Ty::S1);
        self.op(opcode, ty, &[Operand::from(predicate), x.into(), y.into()])
    }

    /// A `G_LOAD`.
    #[doc(hidden)]
    pub fn load(&mut self, ty: Ty, pointer: Reg, mem: MemData) -> Reg {
        let data = self.access(Opcode::Load, mem);
        self.op_many(data, [ty], &[pointer]).1[0]
    }

    /// A `G_STORE`.
    #[doc(hidden)]
    pub fn store(&mut self, value: Reg, pointer: Reg, mem: MemData) {
        let data = self.access(Opcode::Store, mem);
        self.op_many(data, [], &[value, pointer]);
    }

    fn access(&mut self, opcode: Opcode, mem: MemData) -> InstData {
        let mut data = InstData::new(opcode);
        data.set_mems(self.function.add_mem(mem), 1);
        data
    }

    /// A copy from a physical register, named without its `$`.
    pub fn read_register(&mut self, name: &str, ty: Ty) -> Reg {
        let register = Operand::Physical(Name::new(name), Marks::NONE);
        self.op(Opcode::Copy, ty, &[register])
    }

    /// A copy to a physical register, named without its `$`.
    pub fn write_register(&mut self, name: &str, value: Reg) {
        let register = Operand::Physical(Name::new(name), Marks::NONE);
        self.function.append(
            self.block,
            InstData::new(Opcode::Copy),
            &[register],
            &[value.into()],
        );
    }

    /// Ends the block with a `G_BR`.
    #[doc(hidden)]
    pub fn jump(&mut self, to: Block) {
        self.op_many(InstData::new(Opcode::Br), [], &[to]);
    }

    /// Ends the block with a `G_BRCOND` and a `G_BR`.
    #[doc(hidden)]
    pub fn branch(&mut self, condition: Reg, if_true: Block, if_false: Block) {
        self.op_many(
            InstData::new(Opcode::Brcond),
            [],
            &[Operand::from(condition), if_true.into()],
        );
        self.jump(if_false);
    }
}
