//! The addresses of symbols, and the stack.

use crate::mir::{Opcode, Ty};
use crate::semantics::program::{Hint, SCRATCH};
use crate::semantics::{Step, Value};

const FIXED_OBJECTS: u64 = 0x5000_0000;
const STACK_OBJECTS: u64 = 0x6000_0000;
/// The room for each stack object.
const OBJECT_BYTES: u64 = 1 << 16;

/// False for any other instruction.
pub(super) fn define(step: &Step) -> bool {
    let ty = step.result_ty(0);
    match (step.opcode(), step.target.stack_pointer()) {
        (Opcode::GlobalValue | Opcode::BlockAddr | Opcode::JumpTable | Opcode::ConstantPool, _) => {
            step.set_result(0, step.symbol_address(step.text(0), ty));
        }
        (Opcode::FrameIndex, _) => {
            step.set_result(0, step.constant(ty, stack_object(step, step.text(0))))
        }
        (Opcode::Stacksave, Some(pointer)) => step.set_result(0, step.read_register(pointer, ty)),
        (Opcode::Stackrestore, Some(pointer)) => step.write_register(pointer, step.arg(0)),
        (Opcode::DynStackalloc, Some(pointer)) => {
            let top = step.read_register(pointer, ty);
            let size = step.arg(0);
            step.hint(
                top,
                Hint::Address {
                    align: 16,
                    residue: 0,
                },
            );
            step.hint(size, Hint::Offset { align: 16 });
            let mask = top
                .bits
                .like((step.immediate(1).max(1) as u64).wrapping_neg());
            let start = step.derived(
                (top.bits - size.bits.zext(top.width())) & mask,
                &[top, size],
            );
            step.write_register(pointer, start);
            step.set_result(0, start);
        }
        (Opcode::DynStackalloc, None) => {
            let size = step.arg(0).map(|bits| bits.zext(ty.bits()));
            step.set_result(
                0,
                step.observe(
                    &format!("an allocation at alignment {}", step.immediate(1)),
                    &[size],
                    &[ty],
                )[0],
            );
        }
        _ => return false,
    }
    true
}

/// Objects lie at fixed addresses, by their numbers.
fn stack_object<'g>(step: &Step<'g>, operand: &'g str) -> u64 {
    let mut words = operand.split(['.', ' ']);
    let kind = words.next().unwrap_or("");
    let digits = words.next().unwrap_or("");
    let (Ok(number), Some(name)) = (
        digits.parse::<u64>(),
        operand.get(..kind.len() + 1 + digits.len()),
    ) else {
        return step.graph.mistyped(0);
    };
    if number >= (SCRATCH.end - SCRATCH.start) / OBJECT_BYTES {
        step.refuse("the function has too many stack objects");
        return 0;
    }
    let is_new = step
        .inherited_objects
        .as_ref()
        .is_some_and(|objects| !objects.contains(&name));
    let program = &mut step.state.borrow_mut().program;
    program.stack_objects.push(name);
    program.uses_scratch |= is_new;
    let area = if kind == "%stack" {
        STACK_OBJECTS
    } else {
        FIXED_OBJECTS
    };
    (if is_new { SCRATCH.start } else { area }) + number * OBJECT_BYTES
}

/// The symbol and the offset in an operand such as `target-flags(x) @name + 4`.
pub(crate) fn split_symbol(operand: &str) -> (&str, i64) {
    let unflagged = operand
        .strip_prefix("target-flags(")
        .and_then(|rest| rest.split_once(')'));
    let symbol = unflagged.map_or(operand, |(_, rest)| rest).trim();
    for (separator, sign) in [(" + ", 1), (" - ", -1)] {
        if let Some((name, Ok(offset))) = symbol
            .rsplit_once(separator)
            .map(|(name, digits)| (name, digits.parse::<i64>()))
        {
            return (name, offset.wrapping_mul(sign));
        }
    }
    (symbol, 0)
}

impl<'g> Step<'g> {
    /// The address that an operand such as `@name + 4` or `%const.0` stands for. Target flags are ignored.
    pub fn symbol_address(&self, operand: &str, ty: Ty) -> Value<'g> {
        let (symbol, offset) = split_symbol(operand);
        let global = symbol
            .strip_prefix('@')
            .and_then(|name| self.module.global(name.trim_matches('"')));
        let address = match global.and_then(|global| global.absolute_address) {
            Some(address) => self.constant(ty, address),
            None => self.input(symbol, ty),
        };
        let align = global
            .map_or(1, |global| global.align)
            .clamp(1, 1 << 20)
            .next_power_of_two();
        self.hint(address, Hint::Address { align, residue: 0 });
        address.with_bits(address.bits + self.graph.int(64, offset as u64).sext(ty.bits()))
    }
}
