//! How a back end says what its own instructions mean.

use super::{Step, Value, Wave};
use crate::mir::{Function, Inst, Ty};
use crate::rules::Subtarget;

/// The meaning of a target's instructions, intrinsics, calls and registers. Every method has a default, under which
/// what is not generic is opaque: its operands and order are compared, and its results are arbitrary but the same in
/// both functions.
///
/// ```
/// use gmir::mir::Opcode;
/// use gmir::semantics::{Semantics, Step};
///
/// struct Toy;
///
/// impl Semantics for Toy {
///     fn define(&self, step: &Step<'_>) -> bool {
///         if step.name() != "ADD3" {
///             return false;
///         }
///         let ty = step.arg(0).ty();
///         let sum = step.apply(Opcode::Add, ty, &[step.arg(0), step.arg(1)]);
///         step.set_result(0, step.apply(Opcode::Add, ty, &[sum, step.arg(2)]));
///         true
///     }
/// }
/// ```
pub trait Semantics: Send + Sync {
    /// Says what one instruction does, and returns true; or does nothing, and returns false. It is offered every
    /// instruction but PHIs, once, however many inputs are then tried.
    fn define(&self, _step: &Step<'_>) -> bool {
        false
    }

    /// Called before a function's first instruction.
    fn enter(&self, _step: &Step<'_>) {}

    /// The names and sizes in bits of the pieces that make up a physical register, lowest first. Registers overlap
    /// where they share a piece. With `None` the register overlaps no other.
    fn register_units(&self, _name: &str) -> Option<Vec<(String, u32)>> {
        None
    }

    /// A physical register to bring a `ty` into an example function, after `words` of 32 bits have been. With
    /// `is_uniform`, one whose value is the same in every lane.
    fn input_register(&self, words: u32, _ty: Ty, _is_uniform: bool) -> String {
        format!("r{words}")
    }

    /// The stack pointer, if the stack grows down from it. Without one, dynamic allocation is opaque.
    fn stack_pointer(&self) -> Option<&str> {
        None
    }

    /// The size of C's `va_list`. With `None`, a copy of one may have any of the usual sizes.
    fn argument_list_bytes(&self) -> Option<u32> {
        None
    }

    /// A pointer to the same byte in the one address space that stands for all that reach it.
    fn canonical_pointer<'g>(&self, _step: &Step<'g>, pointer: Value<'g>) -> Value<'g> {
        pointer
    }

    /// Whether no other thread can reach this address space, so that an atomic access to it is a plain one.
    fn is_thread_private(&self, _space: u32) -> bool {
        false
    }

    /// For floats of `bits`, an `s2` whose low bit says that denormal inputs are flushed, and whose high bit says that
    /// results are. With `None` the function's attributes decide.
    fn denormal_flushing<'g>(&self, _step: &Step<'g>, _bits: u32) -> Option<Value<'g>> {
        None
    }

    /// On a target that runs lanes in lockstep, how `function` sees them. `subtarget` is the function's own.
    fn wave(&self, _function: &Function, _subtarget: Option<&Subtarget>) -> Option<Wave> {
        None
    }

    /// On a target that runs lanes in lockstep, whether the results of `inst` differ between lanes. With `None` they
    /// do if an operand does.
    fn is_divergent(&self, _function: &Function, _inst: Inst) -> Option<bool> {
        None
    }
}

/// A target of which nothing is known.
#[derive(Clone, Copy, Debug, Default)]
pub struct GenericSemantics;

impl Semantics for GenericSemantics {}
