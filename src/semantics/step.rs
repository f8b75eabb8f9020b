//! The interface through which an instruction's meaning is stated.

use std::cell::{Cell, RefCell};

use hashbrown::{HashMap, HashSet};

use super::meaning::{self, Operation};
use super::program::{Action, Hint, Program, Role, Variable};
use super::term::{Callee, Graph, Id, Term, mix};
use super::{Semantics, Value};
use crate::mir::{Block, Function, Inst, Marks, Module, Opcode, Operand, Reg, Ty};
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
    /// The stack objects of the function that this one was made from.
    pub(super) inherited_objects: Option<Vec<&'g str>>,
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
    /// Nothing has run before the current block.
    pub at_entry: bool,
    /// No store so far can have left undefined bits, or poison, in memory.
    pub memory_is_clean: [bool; 2],
    /// By the base and offset of the address.
    pub constant_memory: Vec<(Id, u64, Value<'g>)>,
    pub refusal: Option<String>,
    /// Each physical register that the function names has its variables.
    pub knows_all_registers: bool,
}

impl<'g> Step<'g> {
    pub fn module(&self) -> &'g Module {
        self.module
    }

    pub fn function(&self) -> &'g Function {
        self.function
    }

    /// The function's subtarget, if the validator or interpreter was given one.
    pub fn subtarget(&self) -> Option<&'g Subtarget> {
        self.subtarget
    }

    /// `None` in [`Semantics::enter`].
    pub fn inst(&self) -> Option<Inst> {
        self.inst.get()
    }

    pub fn opcode(&self) -> Opcode {
        self.inst()
            .map_or(Opcode::Target, |inst| self.function.inst(inst).opcode)
    }

    /// The name of the intrinsic, or else of the opcode.
    pub fn name(&self) -> &'g str {
        let function = self.function;
        self.inst().map_or("", |inst| {
            function
                .intrinsic(inst)
                .unwrap_or_else(|| function.opcode_name(inst))
        })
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

    pub fn immediate(&self, index: usize) -> i64 {
        self.operands()
            .get(index)
            .and_then(|operand| operand.imm())
            .unwrap_or_else(|| self.graph.mistyped(0))
    }

    /// An operand that is kept as text, such as `@f` or `&memcpy`; empty for any other.
    pub fn text(&self, index: usize) -> &'g str {
        if let Some(&Operand::Text(text)) = self.operands().get(index) {
            self.function.text(text)
        } else {
            ""
        }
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
    pub fn apply_to_two(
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
    pub fn opaque(&self, name: &str, ty: Ty, args: &[Value<'g>]) -> Value<'g> {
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
    pub fn observe(&self, name: &str, args: &[Value<'g>], results: &[Ty]) -> Vec<Value<'g>> {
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
            operands: args.to_vec(),
            results: slots,
        });
        values
    }

    /// A value that the function is given, such as the address of `@x`.
    pub fn input(&self, name: &str, ty: Ty) -> Value<'g> {
        Value::defined(self.graph.input(name, ty.bits())).cast(ty)
    }

    /// Behaviour is undefined unless the low bit of `condition` is set. `reason` says what is wrong if it is not.
    pub fn require(&self, condition: Value<'g>, reason: &'static str) {
        let condition = condition.low(1);
        self.require_term(condition.bits & !condition.unknown(), reason);
    }

    /// Goes to `block` if the low bit of `condition` is set.
    pub fn branch_if(&self, condition: Value<'g>, block: Block) {
        let condition = condition.low(1);
        self.require_term(
            !condition.unknown(),
            "branches on an undefined or poison value",
        );
        self.emit(Action::Jump {
            condition: condition.bits,
            to: block.as_u32() as usize,
            moves: Vec::new(),
        });
    }

    /// Ends the function as a return does.
    pub fn finish(&self) {
        self.emit(Action::Stop { returns: true });
    }

    /// Ends the function as a trap does: registers no longer matter.
    pub fn abort(&self) {
        self.emit(Action::Stop { returns: false });
    }

    /// Makes the verdict `unknown`.
    pub fn refuse(&self, reason: &str) {
        self.state
            .borrow_mut()
            .refusal
            .get_or_insert_with(|| reason.to_owned());
    }

    /// A number below `count`, where a pass is free to pick, as among layouts. An output is right if any choice fits.
    pub fn choose(&self, count: u32) -> u32 {
        let choices = &mut self.state.borrow_mut().program.choices;
        *choices = count.max(*choices);
        self.choice % count.max(1)
    }

    /// The low bits of a physical register, named without its `$`. With [`Ty::NONE`], all of it.
    pub fn read_register(&self, name: &str, ty: Ty) -> Value<'g> {
        let parts: Vec<Value<'g>> = self
            .units(name)
            .into_iter()
            .map(|unit| self.get(unit))
            .collect();
        self.resize(self.join(&parts), ty)
    }

    /// As [`read_register`](Self::read_register), but what it held when the function was entered.
    pub fn initial_register(&self, name: &str, ty: Ty) -> Value<'g> {
        let units = self.units(name);
        let parts: Vec<Value<'g>> = units
            .into_iter()
            .map(|unit| self.state.borrow().variables[unit].initial)
            .collect();
        self.resize(self.join(&parts), ty)
    }

    pub fn write_register(&self, name: &str, value: Value<'g>) {
        self.set_register(name, value, true);
    }

    /// What a call does: leaves every physical register undefined, but for `kept` and the pieces that they are made of.
    /// Read the arguments before, and write the results after. [`state`](Self::state) is left alone.
    pub fn clobber_registers_except(&self, kept: &[impl AsRef<str>]) {
        self.learn_all_registers();
        let kept: Vec<String> = kept
            .iter()
            .flat_map(|name| self.unit_names(name.as_ref()))
            .collect();
        let count = self.state.borrow().variables.len();
        for index in 0..count {
            let variable = self.state.borrow().variables[index].clone();
            let is_kept = kept
                .iter()
                .any(|name| variable.name.strip_prefix('$') == Some(name));
            if !variable.is_state && !is_kept {
                self.set(index, self.undefined(variable.initial.ty), false);
            }
        }
    }

    /// State beside the registers, such as a mode. Both functions must leave it the same.
    pub fn state(&self, name: &str, initial: impl FnOnce() -> Value<'g>) -> Value<'g> {
        self.get(self.variable(name, true, initial))
    }

    /// Changes what [`state`](Self::state) has been asked for.
    pub fn set_state(&self, name: &str, value: Value<'g>) {
        self.set(self.variable(name, true, || value), value, true);
    }

    /// Gives the instruction the meaning of one of which nothing is known: an effect, with all its operands.
    pub fn observe_operands(&self) {
        meaning::opaque(self);
    }
}

impl<'g> Step<'g> {
    pub(crate) fn results(&self) -> &'g [Operand] {
        self.inst().map_or(&[], |inst| self.function.defs(inst))
    }

    pub(crate) fn hint(&self, value: Value<'g>, hint: Hint) {
        if self.role != Role::After && !value.bits.op.is_constant() {
            self.state
                .borrow_mut()
                .program
                .hints
                .push((value.bits, hint));
        }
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
        match parts {
            [] => self.graph.mistyped(Value::defined(self.graph.zero(1))),
            [only] => *only,
            _ => self
                .join(&parts[..parts.len() / 2])
                .zip(self.join(&parts[parts.len() / 2..]), Term::concat),
        }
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
            Operand::Physical(name, _) => match self.function.text(name) {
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
            Some(name) => self.opaque(name, Ty::scalar(value.width()), &[value]),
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
                if self.state.borrow_mut().values[reg.as_u32() as usize]
                    .replace(value)
                    .is_some()
                {
                    self.refuse("a virtual register is defined more than once");
                }
            }
            Operand::Physical(name, _) => {
                self.set_register(self.function.text(name), value, is_result)
            }
            _ => self.graph.mistyped(()),
        }
    }

    fn set_register(&self, name: &str, value: Value<'g>, is_result: bool) {
        let units = self.units(name);
        let value = self.resize(value, self.size_of_units(&units));
        let mut offset = 0;
        for unit in units {
            let ty = self.size_of_units(&[unit]);
            self.set(unit, value.slice(offset, ty), is_result);
            offset += ty.bits();
        }
    }

    pub(super) fn size_of_units(&self, units: &[usize]) -> Ty {
        let state = self.state.borrow();
        Ty::scalar(
            units
                .iter()
                .map(|&unit| state.variables[unit].initial.width())
                .sum(),
        )
    }

    pub(super) fn units(&self, name: &str) -> Vec<usize> {
        let unit = |name: &str, bits: &dyn Fn() -> u32| {
            let name = format!("${name}");
            self.variable(&name, false, || self.input(&name, Ty::scalar(bits())))
        };
        match self.target.register_units(name) {
            Some(units) => units
                .iter()
                .map(|(name, bits)| unit(name, &|| *bits))
                .collect(),
            None => vec![unit(name, &|| self.widest_copy(name).unwrap_or(64))],
        }
    }

    fn unit_names(&self, register: &str) -> Vec<String> {
        match self.target.register_units(register) {
            Some(units) => units.into_iter().map(|(name, _)| name).collect(),
            None => vec![register.to_owned()],
        }
    }

    /// Variables are made as they are met, but a call also clobbers those that are first met after it.
    fn learn_all_registers(&self) {
        if std::mem::replace(&mut self.state.borrow_mut().knows_all_registers, true) {
            return;
        }
        let function = self.function;
        let mut seen: HashSet<&str> = HashSet::from(["noreg"]);
        for &operand in function.insts().flat_map(|inst| function.operands(inst)) {
            if let Operand::Physical(name, _) = operand
                && seen.insert(function.text(name))
            {
                self.units(function.text(name));
            }
        }
    }

    /// The size of a register that the target does not describe, going by the values copied to and from it.
    fn widest_copy(&self, name: &str) -> Option<u32> {
        let function = self.function;
        let copies = function
            .insts()
            .filter(|&inst| function.inst(inst).opcode == Opcode::Copy);
        let widths = copies.filter_map(|inst| match *function.operands(inst) {
            [Operand::Reg(reg, _), Operand::Physical(text, _)]
            | [Operand::Physical(text, _), Operand::Reg(reg, _)] => {
                (function.text(text) == name).then(|| function.ty(reg).bits())
            }
            _ => None,
        });
        widths.max().filter(|&bits| bits != 0)
    }

    fn variable(&self, name: &str, is_state: bool, initial: impl FnOnce() -> Value<'g>) -> usize {
        if let Some(&index) = self.state.borrow().variable_index.get(name) {
            return index;
        }
        let variable = Variable {
            name: name.to_owned(),
            initial: initial(),
            is_state,
        };
        let state = &mut *self.state.borrow_mut();
        state
            .variable_index
            .insert(name.to_owned(), state.variables.len());
        state.variables.push(variable);
        state.variables.len() - 1
    }

    fn get(&self, variable: usize) -> Value<'g> {
        let state = &mut *self.state.borrow_mut();
        let Variable {
            initial, is_state, ..
        } = state.variables[variable];
        *state.held.entry(variable).or_insert_with(|| {
            if state.at_entry {
                return initial;
            }
            let into = self.slots(initial.ty, [!is_state; 2]);
            state.actions.push(Action::Get { variable, into });
            into
        })
    }

    fn set(&self, variable: usize, value: Value<'g>, is_result: bool) {
        let ty = self.state.borrow().variables[variable].initial.ty;
        let value = self.resize(value, ty);
        self.state.borrow_mut().held.insert(variable, value);
        self.emit(Action::Set {
            variable,
            value,
            is_result,
        });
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

/// The name of the input behind [`Step::noise`].
pub(super) const NOISE: &str = "noise";
