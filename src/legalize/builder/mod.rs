//! The builder: what a lowering sees of the function, and how it emits.

pub(super) mod arithmetic;
pub(crate) mod fold;
mod known_bits;
pub(super) mod output;
pub(crate) mod sharing;
pub(super) mod simplify;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::workspace::{State, Value};
use super::{Legalizer, Op, Refusal, Workspace};
use crate::mir::{
    self, Block, Flags, Function, Inst, InstData, Mem, MemData, Module, Name, Opcode, Operand, Reg,
    Ty,
};
use crate::rules::Subtarget;

/// Emits operations at the place of the instruction in hand, and legalizes each one as it goes.
///
/// No method fails: after a [refusal](Self::refuse) they return placeholders, and the legalizer reports it.
///
/// Prefer a rewrite in the rules. An action in Rust mostly needs only the first four rows:
///
/// | To | Use |
/// |---|---|
/// | Compute | [`op`](Self::op), or a shorthand such as [`add`](Self::add), [`compare`](Self::compare) and [`select`](Self::select) |
/// | Make a constant | [`constant`](Self::constant), [`float`](Self::float) |
/// | Move bits, for free | [`bits`](Self::bits), [`join`](Self::join), [`zext`](Self::zext), [`sext`](Self::sext), [`trunc`](Self::trunc) |
/// | End the action | [`finish`](Self::finish), [`keep`](Self::keep), [`refuse`](Self::refuse) |
/// | Ask | [`ty`](Self::ty), [`constant_value`](Self::constant_value), [`is_legal`](Self::is_legal), [`parameters`](Self::parameters) |
/// | Emit the target's own | [`instruction`](Self::instruction), [`copy`](Self::copy) |
/// | Loop | [`counted_loop`](Self::counted_loop) |
///
/// ```
/// use gmir::legalize::{Builder, Op};
/// use gmir::mir::Opcode;
/// use gmir::rules::RuleFile;
///
/// /// `x - y = x + !y + 1`
/// fn by_complement(b: &mut Builder, op: &Op) {
///     let complement = b.not(op.arg(1));
///     let sum = b.add(op.arg(0), complement);
///     let difference = b.add_imm(sum, 1);
///     b.finish(op, difference);
/// }
///
/// let rules = "format 1
///     target toy
///     G_CONSTANT, G_ADD, G_XOR { legal s32 }
///     G_SUB { custom by_complement }";
/// let backend = gmir::Backend::new(vec![RuleFile::new("toy.rules", rules)])
///     .with_actions(&[("by_complement", &[Opcode::Sub], by_complement)]);
/// let legal = gmir::Pipeline::new(&backend, "toy", "", "")?.run_on_text("
/// name: f
/// body: |
///   bb.0:
///     %0:_(s32) = COPY $r0
///     %1:_(s32) = COPY $r1
///     %2:_(s32) = G_SUB %0, %1
///     $r0 = COPY %2
/// ")?;
/// assert_eq!(legal.matches("G_ADD").count(), 2);
/// # Ok::<(), gmir::Error>(())
/// ```
pub struct Builder<'a> {
    pub(super) legalizer: &'a Legalizer,
    pub(super) workspace: &'a mut Workspace,
    pub(super) subtarget: &'a Subtarget,
    module: &'a Module,
    pub(super) function: &'a mut Function,
    /// Where instructions go.
    pub(super) block: Block,
    /// The input instruction in hand, and where it stands.
    pub(super) input: Inst,
    pub(super) input_block: Block,
    pub(super) input_index: usize,
    pub(super) in_terminators: bool,
    /// The input instruction whose debug location new instructions take. It is `input`, except while a view that an
    /// earlier instruction made is materialized.
    pub(super) origin: Inst,
    /// Instructions and registers with lower indices are the input's.
    pub(super) input_insts: usize,
    pub(super) input_regs: usize,
    /// The instruction in hand stands between the two frame pseudos of a call.
    pub(super) is_in_call: bool,
    /// All blocks are done, and the inputs of PHIs are being made.
    pub(super) is_closing_phis: bool,
    /// Instructions go before all that the entry block has so far, so none of that can be shared.
    pub(super) is_at_function_start: bool,
    pub(super) is_big_endian: bool,
    /// While bits are being put together, shifts and masks must not turn back into views.
    pub(super) materializing: bool,
    /// How many views are being materialized, each for the one before.
    pub(super) open_views: u32,
    pub(super) has_debug_values: bool,
    pub(super) refusal: Option<Refusal>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(
        legalizer: &'a Legalizer,
        workspace: &'a mut Workspace,
        subtarget: &'a Subtarget,
        module: &'a Module,
        function: &'a mut Function,
    ) -> Builder<'a> {
        let block = Block::new(0);
        let input = Inst::new(0);
        Builder {
            legalizer,
            workspace,
            subtarget,
            module,
            function,
            block,
            input,
            input_block: block,
            input_index: 0,
            in_terminators: false,
            origin: input,
            input_insts: 0,
            input_regs: 0,
            is_in_call: false,
            is_closing_phis: false,
            is_at_function_start: false,
            is_big_endian: module.is_big_endian() || subtarget.is_big_endian(),
            materializing: false,
            open_views: 0,
            has_debug_values: false,
            refusal: None,
        }
    }

    /// That of the function in hand.
    #[doc(hidden)]
    pub fn subtarget(&self) -> &'a Subtarget {
        self.subtarget
    }

    /// The module that the function belongs to.
    pub fn module(&self) -> &'a Module {
        self.module
    }

    /// The function. Its blocks still list the input's instructions.
    pub fn function(&self) -> &Function {
        self.function
    }

    /// Lets `edit` change the header and add to the entry block's live-ins. A refusal undoes it.
    pub(crate) fn edit_header<T>(&mut self, edit: impl FnOnce(&mut Function) -> T) -> T {
        self.workspace.undo.header.get_or_insert_with(|| {
            (
                self.function.header.clone(),
                self.function.blocks[self.function.layout[0]].live_ins.len(),
            )
        });
        let result = edit(self.function);
        self.workspace.values.catch_up(self.function);
        result
    }

    /// What `find` gave the first time that this function asked this of `subject`: a fact from the header, or a register that
    /// [the start of the function](Self::at_function_start) defines.
    pub(crate) fn remembered(
        &mut self,
        topic: &'static str,
        subject: Name,
        find: impl FnOnce(&mut Self) -> u64,
    ) -> u64 {
        if let Some(&known) = self.workspace.notes.get(&(topic, subject)) {
            return known;
        }
        let found = find(self);
        self.workspace.notes.insert((topic, subject), found);
        found
    }

    /// The parameters that the rule in hand gives its action.
    pub fn parameters(&self) -> &'a [String] {
        self.workspace.chain.last().map_or(&[], |link| {
            self.legalizer.rules.parameters(link.decision.rule)
        })
    }

    /// One of those; empty if it is not there.
    pub(crate) fn parameter(&self, index: usize) -> &'a str {
        self.parameters().get(index).map_or("", String::as_str)
    }

    /// The same as a number.
    pub(crate) fn number<T: std::str::FromStr>(&self, index: usize) -> Option<T> {
        self.parameter(index).parse().ok()
    }

    /// Whether `reg` was made while legalizing, and is none of the input's.
    pub(super) fn is_new(&self, reg: Reg) -> bool {
        reg.index() >= self.input_regs
    }

    /// The type of a value.
    #[inline]
    pub fn ty(&self, reg: Reg) -> Ty {
        self.function.ty(reg)
    }

    /// A new register, for an operation to define.
    #[inline]
    pub fn reg(&mut self, ty: Ty) -> Reg {
        let reg = self.function.add_reg(ty);
        self.workspace.values.add(reg);
        reg
    }

    /// A new register of a class. `ty` may be [`Ty::NONE`].
    pub fn reg_in_class(&mut self, ty: Ty, class: impl Into<Name>) -> Reg {
        let reg = self.reg(ty);
        self.pin(reg, ty, class);
        reg
    }

    /// A copy of `value` in `class`. A value that came from a register of that class with no type is used as it came.
    pub(crate) fn enter_class(&mut self, value: Reg, class: impl Into<Name>) -> Reg {
        let class = class.into();
        let value = self.materialize(value);
        let function = &*self.function;
        let source = |reg: Reg, name: &str| {
            let def = self.definition(reg);
            function.arg(def.filter(|&def| function.opcode_name(def) == name)?, 0)
        };
        let is_untyped =
            |&reg: &Reg| function.ty(reg).is_none() && function.reg(reg).class == class;
        if let Some(untyped) = source(value, "COPY").filter(is_untyped) {
            // A fence only drops the type.
            return source(untyped, "ARITH_FENCE").unwrap_or(untyped);
        }
        // The selector finds the class of a copy from its type.
        self.copy_into(class, value)
    }

    /// Gives a type and a class (none if empty) to a register that is materialized, or that is still to be defined.
    pub(crate) fn pin(&mut self, reg: Reg, ty: Ty, class: impl Into<Name>) {
        self.workspace
            .undo
            .regs
            .push((reg, self.function.regs[reg]));
        self.function.regs[reg].ty = ty;
        self.function.regs[reg].class = class.into();
        self.workspace.values[reg].pinned = true;
        if let Some(def) = self.workspace.values[reg].def.expand() {
            self.function.insts[def].set(mir::State::AsGiven, false);
        }
    }

    /// The operand for a global, a stack object or another symbol.
    pub(crate) fn symbol_operand(&mut self, symbol: impl Into<crate::mir::Symbol>) -> Operand {
        self.function.add_symbol(symbol)
    }

    /// A memory operand, for an operation to take.
    pub(crate) fn add_mem(&mut self, mem: MemData) -> Mem {
        self.function.add_mem(mem)
    }

    /// The mask of a shuffle. A negative lane is undefined.
    pub(crate) fn mask_operand(&mut self, lanes: &[i32]) -> Operand {
        Operand::Mask(self.function.add_mask(lanes))
    }

    /// Makes `value` the result `def`. They have one type.
    pub fn define(&mut self, def: Reg, value: Reg) {
        if self.ty(def) != self.ty(value) {
            return self.refuse_definition(def, value);
        }
        if self.workspace.values[def].pinned {
            let value = self.materialize(value);
            self.push(InstData::new(Opcode::Copy), &[def.into()], &[value.into()]);
        } else {
            let same = self.resolve(value);
            self.workspace.values[def] = Value {
                state: State::Ready,
                same,
                real: None.into(),
                ..Value::pending(def)
            };
        }
    }

    #[cold]
    fn refuse_definition(&mut self, def: Reg, value: Reg) {
        self.workspace.values[def].state = State::Ready;
        self.refuse(&format!(
            "the action gives a `{}` for a result of type `{}`",
            self.ty(value),
            self.ty(def)
        ));
    }

    /// Makes `value` the first result of `op`.
    pub fn finish(&mut self, op: &Op, value: Reg) {
        self.define(op.def(0), value);
    }

    /// Makes `values` the results of `op`.
    pub(crate) fn finish_all(&mut self, op: &Op, values: impl IntoIterator<Item = Reg>) {
        for (&def, value) in op.defs.iter().zip(values) {
            self.define(def, value);
        }
    }

    /// The register that stands for `reg`.
    #[inline]
    pub(super) fn resolve(&mut self, reg: Reg) -> Reg {
        let value = &mut self.workspace.values[reg];
        match value.state {
            State::Ready => return value.same,
            // Used before its definition, as in an unreachable block: the name is out, so it must stay.
            State::Pending => value.pinned = true,
            State::Consumed => {
                self.refuse("the condition of a control-flow intrinsic may feed only its branch")
            }
        }
        reg
    }

    /// The emitted instruction that defines `reg`, if that is materialized.
    pub(crate) fn definition(&self, reg: Reg) -> Option<Inst> {
        let values = &self.workspace.values;
        values[values[values[reg].same].real.expand()?].def.expand()
    }

    /// The opcode of that instruction.
    pub(crate) fn maker(&self, reg: Reg) -> Option<Opcode> {
        Some(self.function.opcode(self.definition(reg)?))
    }

    /// Emits an operation with one result.
    pub fn op(&mut self, opcode: Opcode, ty: Ty, args: &[Reg]) -> Reg {
        self.op_with(opcode, Flags::NONE, ty, args)
    }

    /// Emits an operation with flags and one result.
    pub fn op_with(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        ty: Ty,
        args: &[impl Copy + Into<Operand>],
    ) -> Reg {
        let [result] = self.op_many(opcode, flags, [ty], args);
        result
    }

    /// Emits an operation with any number of results.
    pub fn op_many<const N: usize>(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        types: [Ty; N],
        args: &[impl Copy + Into<Operand>],
    ) -> [Reg; N] {
        let (op, defs) = self.make_op(opcode, flags, types, args);
        self.emit(&op);
        defs
    }

    pub(super) fn make_op<const N: usize>(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        types: [Ty; N],
        args: &[impl Copy + Into<Operand>],
    ) -> (Op, [Reg; N]) {
        let defs = types.map(|ty| self.reg(ty));
        let mut op = Op::new(opcode, &defs, &[]).with_flags(flags);
        args.iter().for_each(|&arg| op.args.push(arg.into()));
        (op, defs)
    }

    /// Emits an intrinsic that has no effects and is legal as it stands.
    pub(crate) fn intrinsic<const N: usize>(
        &mut self,
        name: Name,
        types: [Ty; N],
        args: &[impl Copy + Into<Operand>],
    ) -> [Reg; N] {
        let (mut op, defs) = self.make_op(Opcode::Intrinsic, Flags::NONE, types, args);
        op.args.insert(0, Operand::Intrinsic(name));
        self.keep(&op);
        defs
    }

    /// Emits a target's typed opcode that has no effects, so it may be shared or dropped.
    pub(crate) fn target_op<const N: usize>(
        &mut self,
        name: Name,
        types: [Ty; N],
        args: &[Reg],
    ) -> [Reg; N] {
        let (op, defs) = self.make_op(Opcode::Target, Flags::NONE, types, args);
        self.keep_as(&op, name, true);
        defs
    }

    /// Emits any instruction as it is given, `COPY` too. The registers that it reads are materialized.
    pub fn instruction(
        &mut self,
        name: &str,
        flags: Flags,
        defs: &[Operand],
        args: &[Operand],
        mem: Option<Mem>,
    ) -> Inst {
        let name = Name::new(name);
        let mut data = name.opcode().map_or(InstData::target(name), InstData::new);
        if let Some(mem) = mem {
            data.set_mems(mem, 1);
        }
        self.push_as_given(InstData { flags, ..data }, defs, args)
    }

    /// A target's instruction with no result.
    pub(crate) fn effect(&mut self, name: &str, args: &[Operand]) {
        self.instruction(name, Flags::NONE, &[], args, None);
    }

    /// A target's instruction that has no effects, with one result in `class`.
    pub(crate) fn pure(&mut self, name: &str, ty: Ty, class: &str, args: &[Operand]) -> Reg {
        let result = self.reg_in_class(ty, class);
        let inst = self.instruction(name, Flags::NONE, &[result.into()], args, None);
        self.mark_pure(inst);
        result
    }

    /// A target's instruction that reaches memory.
    pub(crate) fn access(
        &mut self,
        name: &str,
        defs: &[Reg],
        args: &[Operand],
        mem: Option<Mem>,
    ) -> Inst {
        let defs: SmallVec<[Operand; 2]> = defs.iter().map(|&def| def.into()).collect();
        self.instruction(name, Flags::NONE, &defs, args, mem)
    }

    /// An intrinsic that the tables have yet to see.
    pub(crate) fn call(&mut self, opcode: Opcode, name: Name, defs: &[Reg], args: &[Operand]) {
        let mut op = Op::new(opcode, defs, args);
        op.args.insert(0, Operand::Intrinsic(name));
        self.emit(&op);
    }

    /// The same with a word as its result.
    pub(crate) fn call_for_word(&mut self, opcode: Opcode, name: Name, args: &[Operand]) -> Reg {
        let result = self.reg(Ty::S32);
        self.call(opcode, name, &[result], args);
        result
    }

    pub(crate) fn push_as_given(
        &mut self,
        data: InstData,
        defs: &[Operand],
        args: &[Operand],
    ) -> Inst {
        let mut args: SmallVec<[Operand; 8]> = args.into();
        for arg in &mut args {
            if let Operand::Reg(reg, marks) = arg
                && !marks.defines()
            {
                *reg = self.materialize(*reg);
            }
        }
        self.push(data, defs, &args)
    }

    /// A `COPY`, as to or from a physical register or one in a class.
    pub fn copy(&mut self, to: impl Into<Operand>, from: impl Into<Operand>) {
        let from = match from.into() {
            Operand::Reg(reg, marks) => Operand::Reg(self.materialize(reg), marks),
            other => other,
        };
        self.push(InstData::new(Opcode::Copy), &[to.into()], &[from]);
    }

    /// A new register with a copy of `from`.
    pub(crate) fn copy_out(&mut self, from: impl Into<Operand>, ty: Ty) -> Reg {
        let value = self.reg(ty);
        self.copy(value, from);
        value
    }

    /// A new register of `class` with a copy of `value`.
    pub(crate) fn copy_into(&mut self, class: impl Into<Name>, value: Reg) -> Reg {
        let copy = self.reg_in_class(self.ty(value), class);
        self.copy(copy, value);
        copy
    }

    /// Lets `inst` be dropped if nothing uses its results.
    pub(crate) fn mark_pure(&mut self, inst: Inst) {
        self.workspace.marks[inst].pure = true;
    }
}
