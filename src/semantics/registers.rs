//! Physical registers and state. Each piece of a register, and each part of the state, is a variable of the program.

use hashbrown::{HashMap, HashSet};

use super::program::{Action, Variable};
use super::{Step, Value};
use crate::mir::{Function, Opcode, Operand, Ty};

impl<'g> Step<'g> {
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
    pub(crate) fn initial_register(&self, name: &str, ty: Ty) -> Value<'g> {
        let units = self.units(name);
        let parts: Vec<Value<'g>> = units
            .into_iter()
            .map(|unit| self.state.borrow().variables[unit].initial)
            .collect();
        self.resize(self.join(&parts), ty)
    }

    /// A value narrower than the register leaves its upper bits undefined.
    pub fn write_register(&self, name: &str, value: Value<'g>) {
        self.set_register(name, value, true);
    }

    /// Defines a `G_READ_REGISTER` or `G_WRITE_REGISTER` of one of `registers`, each after the name that programs use.
    pub(crate) fn access_named_register(&self, registers: &[(&str, &str)]) -> bool {
        use crate::mir::Opcode::{ReadRegister, WriteRegister};
        let named = registers
            .iter()
            .find(|it| self.metadata_string(0) == Some(it.0));
        match (self.opcode(), named) {
            (ReadRegister, Some(row)) => {
                self.set_result(0, self.read_register(row.1, self.result_ty(0)))
            }
            (WriteRegister, Some(row)) => self.write_register(row.1, self.arg(1)),
            _ => return false,
        }
        true
    }

    /// For a register that only carries a value to the next instructions, and that two functions may leave unequal.
    pub(crate) fn write_scratch(&self, name: &str, value: Value<'g>) {
        self.set_register(name, value, false);
    }

    /// What a call does: leaves every physical register undefined, but for `kept` and the pieces that they are made of.
    /// Read the arguments before, and write the results after. [`state`](Self::state) is left alone.
    pub(crate) fn clobber_registers_except(&self, kept: &[impl AsRef<str>]) {
        self.learn_all_registers();
        self.state.borrow_mut().forget_arguments();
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
    pub(crate) fn state(&self, name: &str, initial: impl FnOnce() -> Value<'g>) -> Value<'g> {
        self.get(self.variable(name, true, initial))
    }

    /// Changes what [`state`](Self::state) has been asked for.
    pub(crate) fn set_state(&self, name: &str, value: Value<'g>) {
        self.state.borrow_mut().program.sets_state = true;
        // A wave has one state.
        let value = self.in_first_lane(value);
        self.set(self.variable(name, true, || value), value, true);
    }

    pub(super) fn set_register(&self, name: &str, value: Value<'g>, is_result: bool) {
        let units = self.units(name);
        let written = Ty::scalar(value.width().min(self.size_of_units(&units).bits()));
        if is_result {
            self.state
                .borrow_mut()
                .written
                .insert(name.to_owned(), written);
        }
        let value = self.with_padding_open(self.resize(value, self.size_of_units(&units)));
        let mut offset = 0;
        for unit in units {
            let ty = self.size_of_units(&[unit]);
            let variable = self.state.borrow().variables[unit].name.clone();
            self.set(
                unit,
                self.stored_in_unit(&variable, value.slice(offset, ty)),
                is_result,
            );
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
                && seen.insert(name.as_str())
            {
                self.units(name.as_str());
            }
        }
    }

    /// The size of a register that the target does not describe, going by the values that either function copies to and
    /// from it.
    fn widest_copy(&self, name: &str) -> Option<u32> {
        let widths = self.remembered(|| CopyWidths::of(self.function, self.other));
        widths.0.get(name).copied().filter(|&bits| bits != 0)
    }

    /// What has been written to a register since the start of the block or the last call.
    pub(super) fn written_value(&self, name: &str) -> Option<Value<'g>> {
        let ty = *self.state.borrow().written.get(name)?;
        Some(self.read_register(name, ty))
    }

    fn variable(&self, name: &str, is_state: bool, initial: impl FnOnce() -> Value<'g>) -> usize {
        if let Some(&index) = self.state.borrow().variable_index.get(name) {
            return index;
        }
        let initial = initial();
        let state = &mut *self.state.borrow_mut();
        let wave = state.wave.as_ref().map(|it| it.wave);
        let variable = Variable {
            name: name.to_owned(),
            initial,
            is_state,
            is_shared: !is_state && wave.is_some_and(|it| !(it.is_per_lane)(name)),
        };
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
}

/// The widest value that is copied to or from each physical register.
struct CopyWidths(HashMap<String, u32>);

impl CopyWidths {
    fn of(function: &Function, other: Option<&Function>) -> CopyWidths {
        let mut widths: HashMap<String, u32> = HashMap::new();
        for function in other.into_iter().chain([function]) {
            for inst in function
                .insts()
                .filter(|&inst| function.inst(inst).opcode == Opcode::Copy)
            {
                if let [Operand::Reg(reg, _), Operand::Physical(name, _)]
                | [Operand::Physical(name, _), Operand::Reg(reg, _)] = *function.operands(inst)
                {
                    let widest = widths.entry_ref(name.as_str()).or_default();
                    *widest = function.ty(reg).bits().max(*widest);
                }
            }
        }
        CopyWidths(widths)
    }
}
