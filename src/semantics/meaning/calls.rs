//! Library calls, under any convention. The call's own operands say where things are. Its arguments are in the registers
//! that it reads, in order, and then on the stack. Its result is in the registers that it defines and that are then
//! copied. A value of more than two words may lie in a stack object, whose address is passed in its place.

use std::collections::VecDeque;

use super::routines::Passed;
use crate::mir::{Function, Inst, Opcode, Operand, SymbolKind, Ty};
use crate::semantics::program::Area;
use crate::semantics::{Step, Value};

/// Whether `inst` says which registers it keeps, as every call must.
pub(in crate::semantics) fn has_register_mask(function: &Function, inst: Inst) -> bool {
    let is_mask = |operand: &Operand| matches!(operand, Operand::RegisterMask(_));
    function.args(inst).iter().any(is_mask)
}

/// The name of the external symbol that `inst` names, if it names one.
pub(in crate::semantics) fn external_symbol(function: &Function, inst: Inst) -> Option<String> {
    let args = function.args(inst).iter();
    let mut symbols = args.filter_map(|&arg| function.symbol(arg));
    let symbol = symbols.find(|symbol| symbol.kind == SymbolKind::External)?;
    Some(symbol.plain_name().into_owned())
}

/// False unless `inst` calls a known function, with registers that fit its signature.
pub(super) fn define(step: &Step, inst: Inst) -> bool {
    let function = step.function;
    // Other instructions may name a function only to take its address.
    let passes_registers = function.args(inst).iter().any(|arg| matches!(arg, Operand::Physical(name, _) if step.written_value(name.as_str()).is_some()));
    let is_call =
        has_register_mask(function, inst) || passes_registers && function.defs(inst).is_empty();
    is_call && library_call(step, inst).is_some()
}

fn library_call(step: &Step, inst: Inst) -> Option<()> {
    let function = step.function;
    let symbol = external_symbol(function, inst)?;
    let signature = step.library_signature(&symbol)?;
    let mut read = Vec::new();
    let mut defined = Vec::new();
    for &operand in function.args(inst) {
        match operand {
            Operand::Physical(name, marks) if marks.defines() => defined.push(name.as_str()),
            Operand::Physical(name, _) => read.push(name.as_str()),
            _ => {}
        }
    }
    let following = step.following();
    // A tail call leaves its result where it says nothing of.
    following.first()?;
    // What the function has not just written is the stack pointer, or the like.
    let (passed, kept): (Vec<&str>, Vec<&str>) = read
        .into_iter()
        .partition(|name| step.written_value(name).is_some() && step.stack_pointer() != Some(name));
    let mut passed = Arguments {
        registers: passed
            .iter()
            .filter_map(|name| step.written_value(name))
            .collect(),
        stack: step.state.borrow().outgoing.values().copied().collect(),
    };
    let result_address = signature
        .result
        .and_then(|result| passed.take_address(step, result));
    let arguments = signature
        .arguments
        .iter()
        .map(|&argument| passed.take(step, argument));
    let arguments: Vec<Value> = arguments.collect::<Option<_>>()?;
    defined.retain(|&name| step.stack_pointer() != Some(name));
    let copied = copied_registers(function, following, &defined);
    let bits = signature.result.map_or(0, |result| result.ty.bits());
    let results = with_unused_parts(&copied, &defined, bits).unwrap_or(copied);
    let result_bits: u32 = results.iter().map(|result| result.1.bits()).sum();
    let has_room = signature
        .result
        .is_none_or(|result| result.ty.bits() <= result_bits);
    if !passed.registers.is_empty() || !has_room && !results.is_empty() {
        return None;
    }
    if !has_register_mask(function, inst) {
        step.reject("has no register mask, so LLVM takes the callee to keep every register");
    }
    let result = step.call_library(&symbol, &arguments);
    if let Some((address, value)) = result_address.zip(result) {
        step.store(address, value);
    }
    step.clobber_registers_except(&kept);
    if let Some((value, passed)) = result.zip(signature.result).filter(|_| has_room) {
        let whole = widened(step, value, passed, Ty::scalar(result_bits));
        let mut offset = 0;
        for (name, ty) in in_significance_order(step, results) {
            step.set_register(name, whole.slice(offset, ty), false);
            offset += ty.bits();
        }
    }
    Some(())
}

/// What a call has been given, and no argument has taken yet.
struct Arguments<'g> {
    registers: VecDeque<Value<'g>>,
    stack: VecDeque<Value<'g>>,
}

impl<'g> Arguments<'g> {
    fn take(&mut self, step: &Step<'g>, argument: Passed) -> Option<Value<'g>> {
        if let Some(address) = self.take_address(step, argument) {
            return Some(step.load(address, argument.ty));
        }
        // No register passes an x87 float.
        let is_in_memory = argument.ty.bits() == 80;
        let mut parts = Vec::new();
        let mut bits = 0;
        while bits < argument.ty.bits() {
            let part = match is_in_memory || self.registers.is_empty() {
                true => self.stack.pop_front()?,
                false => self.registers.pop_front()?,
            };
            bits += part.width();
            parts.push(part);
        }
        Some(step.join(&in_significance_order(step, parts)))
    }

    /// The next value, if it is the address of a stack object that stands for `value`.
    fn take_address(&mut self, step: &Step<'g>, value: Passed) -> Option<Value<'g>> {
        let pointer = step.pointer_ty();
        let queue = if self.registers.is_empty() {
            &mut self.stack
        } else {
            &mut self.registers
        };
        let address = queue.front()?.as_constant()?;
        let objects =
            Area::Stack.range(pointer.bits()).start..Area::Added.range(pointer.bits()).end;
        if value.ty.bits() <= 2 * pointer.bits() || !objects.contains(&address) {
            return None;
        }
        queue.pop_front();
        Some(step.constant(pointer, address))
    }
}

/// The parts of a value, least significant first, from the order of their registers.
fn in_significance_order<T>(step: &Step, mut parts: Vec<T>) -> Vec<T> {
    if step.is_big_endian() {
        parts.reverse();
    }
    parts
}

/// Conventions that extend a result extend it by its type; the others leave those bits unread.
fn widened<'g>(step: &Step<'g>, value: Value<'g>, passed: Passed, ty: Ty) -> Value<'g> {
    let is_signed = passed.is_signed || passed.ty.bits() == 32;
    match passed.is_float {
        true => step.resize(value, ty),
        false => value.map(|bits| bits.extend(ty.bits(), is_signed)),
    }
}

/// The registers of a result of `bits`, if only some of them are copied: the last run of `defined` that has those.
fn with_unused_parts<'f>(
    copied: &[(&'f str, Ty)],
    defined: &[&'f str],
    bits: u32,
) -> Option<Vec<(&'f str, Ty)>> {
    let ty = copied.first()?.1;
    let count = bits.div_ceil(ty.bits()) as usize;
    if count <= copied.len() {
        return None;
    }
    let run = defined
        .windows(count)
        .rfind(|run| copied.iter().all(|copy| run.contains(&copy.0)))?;
    Some(run.iter().map(|&name| (name, ty)).collect())
}

/// Those of `defined` that are copied before the next call, each with the type of its copy.
fn copied_registers<'f>(
    function: &'f Function,
    following: &[Inst],
    defined: &[&'f str],
) -> Vec<(&'f str, Ty)> {
    let before_next_call = following
        .iter()
        .take_while(|&&inst| !has_register_mask(function, inst));
    let copies: Vec<(&str, Ty)> = before_next_call
        .filter(|&&inst| function.opcode(inst) == Opcode::Copy)
        .filter_map(|&inst| match *function.operands(inst) {
            [Operand::Reg(reg, _), Operand::Physical(name, _)] => {
                Some((name.as_str(), function.ty(reg)))
            }
            _ => None,
        })
        .collect();
    let copy_of = |name: &&str| {
        copies
            .iter()
            .find(|copy| copy.0 == *name && copy.1.bits() != 0)
    };
    defined.iter().filter_map(copy_of).copied().collect()
}
