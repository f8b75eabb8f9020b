//! Calls of the runtime library, made as the target's `calls` declaration says.
//!
//! All that a call needs is computed before its sequence opens, so no sequence is ever nested in another.

pub(super) mod abi_repairs;
pub(super) mod call_sequences;
pub(super) mod frame;
pub(super) mod thread_locals;

use smallvec::SmallVec;

use super::view::Regs;
use super::{Builder, Fill, Op};
use crate::mir::{
    Base, Flags, InstData, Marks, MemData, MemFlags, Name, Opcode, Operand, Reg, Symbol, Ty,
    is_listed, name,
};
use crate::rules::Query;
use crate::rules::convention::{Convention, FramePseudo, Passing};

/// The functions that C has return their first argument.
const RETURN_FIRST_ARGUMENT: [&str; 3] = ["memcpy", "memmove", "memset"];
/// No scalar needs more alignment in memory.
const MAX_ALIGN: u32 = 16;

#[derive(Clone, Copy)]
pub(super) struct Argument {
    pub value: Reg,
    pub is_float: bool,
}

impl Argument {
    fn address(value: Reg) -> Argument {
        let is_float = false;
        Argument { value, is_float }
    }
}

/// Where the arguments of one call go. Every value is materialized.
#[derive(Default)]
struct Assignment {
    in_registers: SmallVec<[(Name, Reg); 8]>,
    /// With the offset from the stack pointer.
    on_stack: SmallVec<[(u32, Reg); 4]>,
    integers_used: usize,
    floats_used: usize,
    stack_bytes: u32,
}

/// The action `libcall "NAME"`. A result after the first comes back through a pointer that follows the arguments.
pub(super) fn library_call(b: &mut Builder, op: &Op, query: &Query) {
    if let Some(own_action) = b.legalizer.libcall {
        return own_action(b, op);
    }
    let template = b.parameter(0);
    let argument = |(place, value)| Argument {
        value,
        is_float: op.opcode.takes_float(place),
    };
    let mut arguments: SmallVec<[Argument; 4]> = op.arg_regs().enumerate().map(argument).collect();
    let mut through_memory = SmallVec::<[(Reg, Reg, MemData); 1]>::new();
    for &def in op.defs.iter().skip(1) {
        let (address, mem) = b.stack_temporary_for(b.ty(def));
        arguments.push(Argument::address(address));
        through_memory.push((def, address, mem));
    }
    let result = op
        .defs
        .first()
        .map(|&def| (b.ty(def), op.opcode.gives_float()));
    if let Some(value) = b.call_library(template, &query.types, &arguments, result) {
        b.finish(op, value);
    }
    for (def, address, mem) in through_memory {
        let value = b.load(
            Opcode::Load,
            mem.ty,
            address,
            mem.with_flags(MemFlags::LOAD),
        );
        b.define(def, value);
    }
}

impl<'a> Builder<'a> {
    /// Calls the function that `template` names at `types`. `result` is its type, and whether it is a float.
    pub(super) fn call_library(
        &mut self,
        template: &str,
        types: &[Ty; 3],
        arguments: &[Argument],
        result: Option<(Ty, bool)>,
    ) -> Option<Reg> {
        let outcome = self.try_call(template, types, arguments, result);
        outcome.unwrap_or_else(|reason| {
            self.refuse(reason);
            result.map(|(ty, _)| self.undefined(ty))
        })
    }

    fn try_call(
        &mut self,
        template: &str,
        types: &[Ty; 3],
        arguments: &[Argument],
        result: Option<(Ty, bool)>,
    ) -> Result<Option<Reg>, &'static str> {
        let rules = &*self.legalizer.rules;
        let convention = rules
            .convention(self.subtarget)
            .ok_or("a library call needs a `calls` declaration in the rules")?;
        let name = self
            .subtarget
            .library_function(template, types)
            .ok_or("the library has no function for these types")?;
        // A C library may define a function by the builtin of its name, where SelectionDAG needs no call for that.
        if *name == *self.function.name() {
            return Err("the operation would become a call of the function that it stands in");
        }
        if self.is_in_call {
            return Err("a library call cannot be made among the arguments of another call");
        }
        let keeps_floats = !is_listed(&convention.soft_floats, &name);
        let returned = result.map(|(ty, is_float)| {
            let is_float = is_float && keeps_floats;
            (ty, rules.passing(convention, self.subtarget, ty, is_float))
        });
        let mut assignment = Assignment {
            stack_bytes: convention.stack.map_or(0, |stack| stack.start),
            ..Assignment::default()
        };
        let mut result_place = None;
        if let Some((ty, _)) = returned.filter(|(_, passing)| passing.is_by_address) {
            let (address, mem) = self.stack_temporary_for(ty);
            self.assign(convention, &mut assignment, Argument::address(address))?;
            result_place = Some((address, mem));
        }
        for &Argument { value, is_float } in arguments {
            let is_float = is_float && keeps_floats;
            self.assign(convention, &mut assignment, Argument { value, is_float })?;
        }
        let results = match returned.filter(|_| result_place.is_none()) {
            Some((ty, passing)) => self.result_registers(ty, passing)?,
            None => Vec::new(),
        };
        self.call_sequence(convention, &name, &assignment, &results)?;
        Ok(returned.map(|(ty, _)| match result_place {
            Some((address, mem)) => {
                self.load(Opcode::Load, ty, address, mem.with_flags(MemFlags::LOAD))
            }
            None => {
                let parts = self.in_memory_order(results.iter().map(|result| result.1).collect());
                self.join(ty, &parts)
            }
        }))
    }

    /// Registers take the words of a value in the order that memory does.
    fn in_memory_order(&self, mut parts: Regs) -> Regs {
        if self.is_big_endian {
            parts.reverse();
        }
        parts
    }

    fn assign(
        &mut self,
        convention: &'a Convention,
        assignment: &mut Assignment,
        argument: Argument,
    ) -> Result<(), &'static str> {
        let Argument { value, is_float } = argument;
        let passing =
            self.legalizer
                .rules
                .passing(convention, self.subtarget, self.ty(value), is_float);
        if passing.is_by_address && !self.ty(value).is_pointer() {
            let (address, mem) = self.stack_temporary_for(self.ty(value));
            self.store(value, address, mem.with_flags(MemFlags::STORE));
            return self.assign(convention, assignment, Argument::address(address));
        }
        if let Some(floats) = passing.registers.filter(|line| line.are_leading) {
            let follows_integer = assignment.in_registers.len() > assignment.floats_used;
            if follows_integer || assignment.floats_used == floats.arguments.len() {
                let is_float = false;
                return self.assign(convention, assignment, Argument { value, is_float });
            }
            let words = self.ty(value).bits().div_ceil(self.subtarget.word().bits()) as usize;
            assignment.integers_used = assignment.integers_used.next_multiple_of(words) + words;
        }
        let first_register = passing.registers.and_then(|line| line.arguments.first());
        let spare_bits = passing.carrier.bits().saturating_sub(self.ty(value).bits());
        let is_boxed = first_register.is_some_and(|name| convention.nan_boxed.contains(name));
        let value = match is_boxed && spare_bits > 0 {
            true => (self.draft().whole(value).ones(spare_bits)).finish(passing.carrier),
            false => value,
        };
        let mut parts: Regs = match passing.is_in_memory {
            true => [value].into_iter().collect(),
            false => self.parts(
                value,
                passing.carrier,
                if passing.is_sign_extended {
                    Fill::Sign
                } else {
                    Fill::Any
                },
            ),
        };
        for part in &mut parts {
            *part = self.materialize(*part);
        }
        let mut parts = self.in_memory_order(parts);
        if let Some(registers) = passing.registers.filter(|_| !passing.is_in_memory) {
            let used = if registers.are_for_floats {
                &mut assignment.floats_used
            } else {
                &mut assignment.integers_used
            };
            if convention.has_even_pairs && parts.len() == 2 {
                *used = used.next_multiple_of(2);
            }
            let free = registers.arguments.get(*used..).unwrap_or_default();
            if free.len() >= parts.len() || convention.stack.is_some_and(|stack| stack.splits) {
                let count = free.len().min(parts.len());
                assignment
                    .in_registers
                    .extend(free.iter().copied().zip(parts.drain(..count)));
                *used += count;
            }
        }
        if parts.is_empty() {
            return Ok(());
        }
        let stack = convention
            .stack
            .ok_or("the arguments do not fit the registers, and `calls` has no `stack` line")?;
        let bytes = |b: &Self, part: Reg| {
            b.ty(part)
                .bits()
                .div_ceil(8)
                .next_power_of_two()
                .max(stack.slot)
        };
        let total: u32 = parts.iter().map(|&part| bytes(self, part)).sum();
        assignment.stack_bytes = assignment
            .stack_bytes
            .next_multiple_of(total.next_power_of_two().min(MAX_ALIGN));
        for part in parts {
            assignment.on_stack.push((assignment.stack_bytes, part));
            assignment.stack_bytes += bytes(self, part);
        }
        Ok(())
    }

    /// Each physical register that brings a part of the result, with a new register to take that.
    fn result_registers(
        &mut self,
        ty: Ty,
        passing: Passing<'a>,
    ) -> Result<Vec<(Name, Reg)>, &'static str> {
        let count = ty.bits().div_ceil(passing.carrier.bits()) as usize;
        let names = passing
            .registers
            .and_then(|registers| registers.results.get(..count));
        let names = names.ok_or(
            "the result does not fit the registers, and `calls` does not return it `by_address`",
        )?;
        Ok(names
            .iter()
            .map(|&name| (name, self.reg(passing.carrier)))
            .collect())
    }

    fn call_sequence(
        &mut self,
        convention: &Convention,
        name: &str,
        assignment: &Assignment,
        results: &[(Name, Reg)],
    ) -> Result<(), &'static str> {
        let stack_align = self.subtarget.stack().map_or(1, |stack| stack.align);
        let frame_bytes = u64::from(assignment.stack_bytes).next_multiple_of(stack_align);
        self.free_physical_registers();
        self.frame_pseudo(convention.before.as_ref(), frame_bytes);
        if !assignment.on_stack.is_empty() {
            convention
                .before
                .as_ref()
                .ok_or("arguments on the stack need a `before` line in `calls`")?;
            self.store_stack_arguments(&assignment.on_stack)?;
        }
        let features = self.subtarget.features();
        let flag = convention.symbol_flag.get(features).copied();
        let callee = Symbol::external(name).with_flags(flag.unwrap_or_default());
        let with_first = convention.kept_with_first.get(features);
        // MIR writes the mask of a call that keeps no register as an empty custom one.
        let mask = with_first
            .filter(|_| RETURN_FIRST_ARGUMENT.contains(&name))
            .or(convention.kept.get(features))
            .map_or(name!("CustomRegMask()"), |&mask| mask);
        let callee = self.function.add_symbol(callee);
        let mut operands: Vec<Operand> = match &convention.operands[..] {
            [] => vec![callee],
            stated => stated.iter().map(|it| it.unwrap_or(callee)).collect(),
        };
        operands.push(Operand::RegisterMask(mask));
        if let Some(call) = self.legalizer.rules.instruction_named(convention.opcode) {
            operands.extend(&call.implicit);
        }
        for &(register, value) in &assignment.in_registers {
            self.copy(Operand::register(register), value);
            operands.push(Operand::Physical(register, Marks::IMPLICIT));
        }
        for &(register, _) in results {
            operands.push(Operand::Physical(register, Marks::IMPLICIT_DEF));
        }
        self.push_as_given(InstData::target(convention.opcode), &[], &operands);
        for &(register, value) in results {
            self.copy(value, Operand::register(register));
        }
        self.frame_pseudo(convention.after.as_ref(), frame_bytes);
        self.note_call();
        Ok(())
    }

    /// Tells the frame that the function is no leaf, so that it saves its return address and aligns its stack.
    pub(super) fn note_call(&mut self) {
        let frame = self.function.frame();
        if !(frame.has_calls && frame.adjusts_stack) {
            self.edit_header(|function| {
                function.frame_mut().has_calls = true;
                function.frame_mut().adjusts_stack = true;
            });
        }
    }

    fn store_stack_arguments(&mut self, arguments: &[(u32, Reg)]) -> Result<(), &'static str> {
        let stack = self
            .subtarget
            .stack()
            .ok_or("arguments on the stack need a `stack_pointer` in the rules")?;
        let top = self.copy_out(Operand::register(&stack.pointer), self.default_pointer());
        for &(offset, value) in arguments {
            let mut mem = MemData::new(MemFlags::STORE, self.ty(value), stack.align, 0);
            mem.base = Base::CallStack;
            mem.offset = offset.into();
            let address = self.offset(top, offset.into());
            self.store(value, address, mem);
        }
        Ok(())
    }

    pub(super) fn frame_pseudo(&mut self, pseudo: Option<&FramePseudo>, bytes: u64) {
        let Some(pseudo) = pseudo else { return };
        let mut operands: Vec<Operand> = pseudo
            .operands
            .iter()
            .map(|stated| stated.unwrap_or(Operand::Imm(bytes as i64)))
            .collect();
        if let Some(declared) = self.legalizer.rules.instruction_named(pseudo.opcode) {
            operands.extend(&declared.implicit);
        }
        self.push_as_given(InstData::target(pseudo.opcode), &[], &operands);
    }

    /// A pointer into address space 0.
    pub(super) fn default_pointer(&self) -> Ty {
        Ty::pointer(0, self.subtarget.pointer_bits(0))
    }

    /// The address of a new stack object, and an access to its start that has yet to be given a kind and a type.
    pub(super) fn stack_temporary(&mut self, bytes: u32, align: u32) -> (Reg, MemData) {
        let object =
            self.edit_header(|function| function.add_stack_object(bytes.into(), align.into()));
        let address = self.op_with(
            Opcode::FrameIndex,
            Flags::NONE,
            self.default_pointer(),
            &[object],
        );
        let mut mem = MemData::new(MemFlags::NONE, Ty::NONE, align.into(), 0);
        let symbol = self.function.symbol(object);
        mem.base = symbol.and_then(Base::of_object).unwrap_or_default();
        (address, mem)
    }

    /// As [`stack_temporary`](Self::stack_temporary), with room for a `ty`, which is the type of the access.
    pub(super) fn stack_temporary_for(&mut self, ty: Ty) -> (Reg, MemData) {
        let bytes = ty.bits().div_ceil(8).next_power_of_two();
        let stack_align = self
            .subtarget
            .stack()
            .map_or(MAX_ALIGN, |stack| stack.align as u32);
        let (address, mem) = self.stack_temporary(bytes, bytes.min(stack_align));
        (address, MemData { ty, ..mem })
    }
}
