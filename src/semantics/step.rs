//! The interface through which an instruction's meaning is stated.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;

use hashbrown::HashMap;

use super::local::Part;
use super::meaning::{self, Operation};
use super::program::{Action, Hint, Program, Role, Variable};
use super::term::{Callee, Graph, Id, Term, mix};
use super::wave::WaveState;
use super::{Semantics, Value};
use crate::mir::{
    Block, Function, Inst, Marks, Module, Opcode, Operand, Ordering, Reg, Symbol, Ty,
};
use crate::rules::Subtarget;

/// The width given to the result of an opaque instruction whose register has no type.
const UNTYPED_BITS: u32 = 128;

/// One instruction, as its meaning is being stated. Nothing is computed here: values are formulas, which are later
/// evaluated on many inputs or handed to a solver. Operands that are missing or of the wrong size make the verdict
/// `unknown`; they never panic.
pub struct Step<'g> {
    pub(crate) graph: &'g Graph,
    pub(crate) role: Role,
    pub(super) module: &'g Module,
    pub(super) function: &'g Function,
    pub(super) target: &'g dyn Semantics,
    pub(super) subtarget: Option<&'g Subtarget>,
    pub(super) inst: Cell<Option<Inst>>,
    pub(super) choice: u32,
    /// Each `G_IMPLICIT_DEF` is one byte, repeated; the same in both functions.
    pub(super) fills_undefined: bool,
    /// The other function of the pair.
    pub(super) other: Option<&'g Function>,
    /// For a pass's output, the program of its input.
    pub(super) before: Option<&'g Program<'g>>,
    /// `None` if all of the function is translated.
    pub(super) part: Option<Part<'g>>,
    pub(super) state: RefCell<State<'g>>,
}

pub(super) struct State<'g> {
    pub program: Program<'g>,
    pub values: Vec<Option<Value<'g>>>,
    /// Those of the current block.
    pub actions: Vec<Action<'g>>,
    pub variables: Vec<Variable<'g>>,
    pub variable_index: HashMap<String, usize>,
    /// What variables are known to hold, within the current block.
    pub held: HashMap<usize, Value<'g>>,
    /// The registers written since the start of the block or the last call, with the size of each value.
    pub written: HashMap<String, Ty>,
    /// The arguments that have been put on the stack in that time, by offset.
    pub outgoing: BTreeMap<i64, Value<'g>>,
    pub block: Option<Block>,
    /// The current instruction's position in it.
    pub position: usize,
    pub is_in_loop: bool,
    /// The first term that was made after the block's PHIs.
    pub first_term_of_block: Id,
    pub wave: Option<WaveState<'g>>,
    /// Set during a call of a library function, to the ordering of its accesses.
    pub library_ordering: Option<Ordering>,
    pub remembered: HashMap<TypeId, Rc<dyn Any>>,
    /// Nothing has run before the current block.
    pub at_entry: bool,
    /// No store so far can have left undefined bits, or poison, in memory.
    pub memory_is_clean: [bool; 2],
    pub refusal: Option<String>,
    /// Each physical register that the function names has its variables.
    pub knows_all_registers: bool,
}

impl State<'_> {
    pub fn forget_arguments(&mut self) {
        self.written.clear();
        self.outgoing.clear();
    }
}

impl<'g> Step<'g> {
    /// The module of both functions.
    pub(crate) fn module(&self) -> &'g Module {
        self.module
    }

    /// The function that the instruction is in.
    pub(crate) fn function(&self) -> &'g Function {
        self.function
    }

    /// The function's subtarget, if the validator or interpreter was given one.
    pub(crate) fn subtarget(&self) -> Option<&'g Subtarget> {
        self.subtarget
    }

    /// `None` in [`Semantics::enter`].
    pub(crate) fn inst(&self) -> Option<Inst> {
        self.inst.get()
    }

    /// [`Opcode::Target`] for an instruction that is not generic.
    pub fn opcode(&self) -> Opcode {
        self.inst()
            .map_or(Opcode::Target, |inst| self.function.inst(inst).opcode)
    }

    /// The name of the intrinsic, or else of the opcode.
    pub fn name(&self) -> &'g str {
        self.inst()
            .map_or("", |it| self.function.operation_name(it))
    }

    /// The operands after the opcode, without an intrinsic's name.
    pub fn operands(&self) -> &'g [Operand] {
        match self.inst().map_or(&[][..], |inst| self.function.args(inst)) {
            [Operand::Intrinsic(_), rest @ ..] => rest,
            all => all,
        }
    }

    /// The value of one of the [`operands`](Self::operands). A bare number is an `s64`.
    pub fn arg(&self, index: usize) -> Value<'g> {
        let value = self
            .operands()
            .get(index)
            .and_then(|&operand| self.read(operand));
        value.unwrap_or_else(|| self.graph.mistyped(self.constant(Ty::S32, 0)))
    }

    /// The number that is one of the [`operands`](Self::operands).
    pub fn immediate(&self, index: usize) -> i64 {
        self.operands()
            .get(index)
            .and_then(|operand| operand.imm())
            .unwrap_or_else(|| self.graph.mistyped(0))
    }

    /// The operand at `index`, if it is a symbol such as `@f` or `&memcpy`.
    pub(crate) fn symbol(&self, index: usize) -> Option<Symbol> {
        self.function.symbol(*self.operands().get(index)?)
    }

    /// Whether that operand is a symbol with this target flag.
    pub(crate) fn has_target_flag(&self, index: usize, flag: &str) -> bool {
        self.symbol(index)
            .is_some_and(|symbol| symbol.has_flag(flag))
    }

    /// The string of the metadata node at `index`.
    pub(crate) fn metadata_string(&self, index: usize) -> Option<&'g str> {
        self.module.metadata_string(*self.operands().get(index)?)
    }

    /// [`Ty::NONE`] for a register that has only a class.
    pub fn result_ty(&self, index: usize) -> Ty {
        self.results()
            .get(index)
            .and_then(|result| result.reg())
            .map_or(Ty::NONE, |reg| self.function.ty(reg))
    }

    /// A value narrower than the result leaves the upper bits undefined; a wider one is truncated.
    pub fn set_result(&self, index: usize, value: Value<'g>) {
        match self.results().get(index) {
            Some(&result) => self.write(result, value, true),
            None => self.graph.mistyped(()),
        }
    }

    /// The low bits of `value`; in a vector, in each lane.
    pub fn constant(&self, ty: Ty, value: u64) -> Value<'g> {
        self.concat(
            ty,
            &vec![Value::defined(self.graph.int(ty.lane_bits(), value)); ty.lanes() as usize],
        )
    }

    /// A value that may be anything, but is not poison.
    pub fn undefined(&self, ty: Ty) -> Value<'g> {
        let width = ty.bits().max(1);
        let value = match self.role {
            Role::After => Value::defined(self.graph.arbitrary(width)),
            _ => Value {
                undef: self.graph.ones(width),
                ..Value::defined(self.graph.zero(width))
            },
        };
        if ty.bits() == 0 {
            value
        } else {
            value.cast(ty)
        }
    }

    /// The bits of `parts`, the first lowest.
    pub fn concat(&self, ty: Ty, parts: &[Value<'g>]) -> Value<'g> {
        self.join(parts).cast(ty)
    }

    /// The first result, of type `ty`, of a generic instruction that has no effects.
    pub fn apply(&self, operation: impl Into<Operation>, ty: Ty, args: &[Value<'g>]) -> Value<'g> {
        let results = meaning::pure(self, operation.into(), &[ty, ty.with_lane(Ty::S32)], args);
        results.map_or_else(
            || self.graph.mistyped(self.undefined(ty)),
            |results| results[0],
        )
    }

    /// Both results of a generic instruction that has two.
    pub(crate) fn apply_to_two(
        &self,
        operation: impl Into<Operation>,
        types: [Ty; 2],
        args: &[Value<'g>],
    ) -> [Value<'g>; 2] {
        match meaning::pure(self, operation.into(), &types, args).as_deref() {
            Some(&[first, second]) => [first, second],
            _ => self.graph.mistyped(types.map(|ty| self.undefined(ty))),
        }
    }

    /// Some function of `args`, the same one wherever `name` is the same.
    pub(crate) fn opaque(&self, name: &str, ty: Ty, args: &[Value<'g>]) -> Value<'g> {
        let key = name.bytes().fold(0, |key, byte| mix(key, byte.into()));
        let terms: Vec<Term<'g>> = args
            .iter()
            .map(|arg| arg.bits)
            .chain([self.noise()])
            .collect();
        let bits = self.graph.call(Callee::Opaque(key), ty.bits(), &terms);
        // Were a pointer's low bits arbitrary, every access through it would be misaligned.
        let bits = if ty.is_pointer() {
            bits.lshr(bits.like(10)).shl(bits.like(8))
        } else {
            bits
        };
        self.derived(bits, args).cast(ty)
    }

    /// An effect that both functions must have, in the same order and with the same operands and memory. Returns a
    /// value of each type in `results`.
    pub(crate) fn observe(&self, name: &str, args: &[Value<'g>], results: &[Ty]) -> Vec<Value<'g>> {
        let slots: Vec<Term<'g>> = results
            .iter()
            .map(|ty| self.graph.slot(ty.bits()))
            .collect();
        let values = slots
            .iter()
            .zip(results)
            .map(|(&slot, &ty)| Value::defined(slot).cast(ty))
            .collect();
        self.emit(Action::Event {
            name: name.to_owned(),
            operands: args
                .iter()
                .map(|&arg| self.with_padding_open(arg))
                .collect(),
            results: slots,
        });
        values
    }

    /// A value that the function is given, such as the address of `@x`.
    pub(crate) fn input(&self, name: &str, ty: Ty) -> Value<'g> {
        Value::defined(self.graph.input(name, ty.bits())).cast(ty)
    }

    /// Behaviour is undefined unless the low bit of `condition` is set. `reason` says what is wrong if it is not.
    pub(crate) fn require(&self, condition: Value<'g>, reason: &'static str) {
        let condition = condition.low(1);
        self.require_term(condition.bits & !condition.unknown(), reason);
    }

    /// Says that the instruction is wrong wherever it is reached. `reason` follows it in the message.
    pub(crate) fn reject(&self, reason: &'static str) {
        self.require_term(self.graph.bool(false), reason);
    }

    /// Goes to `block` if the low bit of `condition` is set.
    #[doc(hidden)]
    pub fn branch_if(&self, condition: Value<'g>, block: Block) {
        let condition = condition.low(1);
        self.require_term(
            !condition.unknown(),
            "branches on an undefined or poison value",
        );
        let pending = self
            .state
            .borrow_mut()
            .wave
            .as_mut()
            .and_then(|wave| wave.pending.take());
        pending.into_iter().for_each(|switch| self.emit(switch));
        self.emit(Action::Jump {
            inst: self.inst(),
            condition: condition.bits,
            to: block.as_u32() as usize,
            moves: Vec::new(),
        });
    }

    /// Ends the function as a return does.
    pub(crate) fn finish(&self) {
        self.emit(Action::Stop { returns: true });
    }

    /// Ends the function as a trap does: registers no longer matter.
    pub(crate) fn abort(&self) {
        self.emit(Action::Stop { returns: false });
    }

    /// Makes the verdict `unknown`.
    pub(crate) fn refuse(&self, reason: &str) {
        self.state
            .borrow_mut()
            .refusal
            .get_or_insert_with(|| reason.to_owned());
    }

    /// A number below `count`, where a pass is free to pick, as among layouts. An output is right if any choice fits.
    pub(crate) fn choose(&self, count: u32) -> u32 {
        let choices = &mut self.program().choices;
        *choices = count.max(*choices);
        self.choice % count.max(1)
    }

    /// What `compute` gives, worked out only once for the function. There is one such value of each type.
    pub(crate) fn remembered<T: 'static>(&self, compute: impl FnOnce() -> T) -> Rc<T> {
        let known = self
            .state
            .borrow()
            .remembered
            .get(&TypeId::of::<T>())
            .cloned();
        known
            .and_then(|known| known.downcast().ok())
            .unwrap_or_else(|| {
                let value = Rc::new(compute());
                self.state
                    .borrow_mut()
                    .remembered
                    .insert(TypeId::of::<T>(), value.clone());
                value
            })
    }

    /// Gives the instruction the meaning of one of which nothing is known: an effect, with all its operands.
    pub(crate) fn observe_operands(&self) {
        meaning::opaque(self);
    }
}

impl<'g> Step<'g> {
    pub(crate) fn results(&self) -> &'g [Operand] {
        self.inst().map_or(&[], |inst| self.function.defs(inst))
    }

    /// That of address space 0. The rules know it even where no data layout is stated.
    pub(crate) fn pointer_ty(&self) -> Ty {
        let described = self.subtarget.map(|subtarget| subtarget.pointer_bits(0));
        Ty::pointer(0, described.unwrap_or_else(|| self.module.pointer_bits(0)))
    }

    /// Whether both functions of the pair have been legalized.
    pub(crate) fn is_after_legalization(&self) -> bool {
        let mut functions = self.other.into_iter().chain([self.function]);
        functions.all(|function| function.header().legalized)
    }

    pub(crate) fn is_big_endian(&self) -> bool {
        self.module.is_big_endian() || self.subtarget.is_some_and(Subtarget::is_big_endian)
    }

    pub(super) fn program(&self) -> RefMut<'_, Program<'g>> {
        RefMut::map(self.state.borrow_mut(), |state| &mut state.program)
    }

    /// Asks for inputs that make `value` an address of that alignment.
    pub(crate) fn hint_address(&self, value: Value<'g>, align: u64) {
        self.hint(value, Hint::Address { align, residue: 0 });
    }

    pub(crate) fn hint(&self, value: Value<'g>, hint: Hint) {
        if self.role != Role::After && !value.bits.op.is_constant() {
            self.program().hints.push((value.bits, hint));
        }
    }

    /// Asks for inputs that put one side of a comparison near the other, if that is a constant.
    pub(crate) fn hint_near(&self, x: Value<'g>, y: Value<'g>) {
        for (value, other) in [(x, y), (y, x)] {
            if let Some(constant) = other.as_constant() {
                self.hint(value, Hint::Near(constant));
            }
        }
    }

    /// The instructions of the block that come after this one.
    pub(crate) fn following(&self) -> &'g [Inst] {
        let state = self.state.borrow();
        let insts = state
            .block
            .map_or(&[][..], |block| &self.function.block(block).insts);
        insts.get(state.position + 1..).unwrap_or_default()
    }

    /// Decides whatever approximate and opaque functions leave open, once for each trial.
    pub(crate) fn noise(&self) -> Term<'g> {
        if self.role == Role::Alone {
            self.graph.zero(64)
        } else {
            self.graph.input(NOISE, 64)
        }
    }

    pub(super) fn emit(&self, action: Action<'g>) {
        self.state.borrow_mut().actions.push(action);
    }

    pub(crate) fn require_term(&self, holds: Term<'g>, reason: &'static str) {
        if !holds.is_ones() {
            self.emit(Action::Require {
                holds,
                inst: self.inst(),
                reason,
            });
        }
    }

    pub(crate) fn join(&self, parts: &[Value<'g>]) -> Value<'g> {
        Value::join(self.graph, parts)
    }

    /// Truncates, or extends with undefined bits. A type without a size changes nothing.
    pub(crate) fn resize(&self, value: Value<'g>, ty: Ty) -> Value<'g> {
        match ty.bits() {
            0 => value,
            bits if bits <= value.width() => value.slice(0, ty),
            bits => self.concat(
                ty,
                &[value, self.undefined(Ty::scalar(bits - value.width()))],
            ),
        }
    }

    /// `None` for an operand that has no value.
    pub(crate) fn read(&self, operand: Operand) -> Option<Value<'g>> {
        let graph = self.graph;
        Some(match operand {
            Operand::Reg(reg, marks) => self.read_virtual(reg, marks),
            Operand::Physical(name, _) => match name.as_str() {
                "noreg" => return None,
                name => self.read_register(name, Ty::NONE),
            },
            Operand::Imm(value) => Value::defined(graph.int(64, value as u64)),
            Operand::Int { bits, value } => Value::defined(graph.int(64, value as u64).sext(bits)),
            Operand::WideInt { bits, value } => {
                Value::defined(graph.words(bits, self.function.int_words(bits, value)))
            }
            Operand::Float { format, bits } => Value::defined(graph.int(format.bits(), bits)),
            _ => return None,
        })
    }

    pub(super) fn read_virtual(&self, reg: Reg, marks: Marks) -> Value<'g> {
        let known = self.state.borrow().values[reg.as_u32() as usize]
            .filter(|_| !marks.contains(Marks::UNDEF));
        let value = known.unwrap_or_else(|| self.undefined(self.width_of(reg)));
        match self.function.subregister(marks) {
            Some(name) => {
                let unmodelled = format!("the subregister {name}");
                self.program().unmodelled.entry(unmodelled).or_default();
                self.opaque(name.as_str(), Ty::scalar(value.width()), &[value])
            }
            None => value,
        }
    }

    /// The type of `reg`, or a stand-in if it has none.
    pub(super) fn width_of(&self, reg: Reg) -> Ty {
        Some(self.function.ty(reg))
            .filter(|ty| ty.bits() != 0)
            .unwrap_or(Ty::scalar(UNTYPED_BITS))
    }

    pub(super) fn write(&self, operand: Operand, value: Value<'g>, is_result: bool) {
        match operand {
            Operand::Reg(reg, _) => {
                let value = self.resize(value, self.function.ty(reg));
                let value = self.stored_in(self.storage(reg), value);
                if self.state.borrow_mut().values[reg.as_u32() as usize]
                    .replace(value)
                    .is_some()
                {
                    self.refuse("a virtual register is defined more than once");
                }
            }
            Operand::Physical(name, _) => self.set_register(name.as_str(), value, is_result),
            _ => self.graph.mistyped(()),
        }
    }

    /// A value for an action to write, with room for undefined bits and for poison if `masks` asks for it.
    pub(super) fn slots(&self, ty: Ty, masks: [bool; 2]) -> Value<'g> {
        let mask = |needed| {
            if needed {
                self.graph.slot(ty.bits())
            } else {
                self.graph.zero(ty.bits())
            }
        };
        let undef = mask(masks[0] && self.role != Role::After);
        Value {
            ty,
            bits: self.graph.slot(ty.bits()),
            undef,
            poison: mask(masks[1]),
        }
    }
}

/// The name of the input that, if set, takes away the freedom to regroup floats. That freedom leaves little defined, but a
/// pass seldom uses it, and an output that is right without it is right with it.
pub(super) const AS_WRITTEN: &str = "as written";

/// The name of the input behind [`Step::noise`].
pub(super) const NOISE: &str = "noise";
