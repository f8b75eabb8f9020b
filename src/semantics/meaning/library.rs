//! What the functions of the C and compiler runtime libraries do. [`routines`](super::routines) reads their names.

use super::memory::combine;
use super::routines::{Behaviour, Layout, Routine, Signature};
use crate::mir::Opcode::{self, *};
use crate::mir::{Ordering, Predicate, Ty};
use crate::rules::Subtarget;
use crate::semantics::program::Role;
use crate::semantics::{Step, Value};

/// The operations that have a strict form.
const STRICT: [Opcode; 8] = [Fadd, Fsub, Fmul, Fdiv, Frem, Fma, Fsqrt, Fldexp];

impl<'g> Step<'g> {
    /// The arguments and result of a function such as `__divti3`, `sinf`, `memcpy` or `__atomic_fetch_add_4`; `None`
    /// for one that is not known.
    pub(crate) fn library_signature(&self, symbol: &str) -> Option<Signature> {
        self.routine(symbol).map(|routine| routine.signature)
    }

    /// Does what a function with a [`library_signature`](Self::library_signature) does, to memory too, and gives its
    /// result if it has one. Bits of an argument beyond its type are ignored.
    pub(crate) fn call_library(&self, symbol: &str, arguments: &[Value<'g>]) -> Option<Value<'g>> {
        let routine = self.routine(symbol);
        let Some(routine) = routine.filter(|it| it.signature.arguments.len() == arguments.len())
        else {
            return self.graph.mistyped(None);
        };
        let types = routine.signature.arguments.iter().map(|passed| passed.ty);
        let args: Vec<Value> = types
            .zip(arguments)
            .map(|(ty, &arg)| self.resize(arg, ty))
            .collect();
        self.state.borrow_mut().library_ordering = Some(ordering(&routine, &args));
        let result = perform(self, &routine, &args);
        self.state.borrow_mut().library_ordering = None;
        Some(result.cast(routine.signature.result?.ty))
    }

    fn routine(&self, symbol: &str) -> Option<Routine> {
        let long_double = self.subtarget.and_then(Subtarget::long_double);
        let layout = Layout {
            pointer: self.pointer_ty(),
            long_double: Ty::scalar(long_double.map_or(128, |format| format.bits())),
        };
        let subtarget = self.subtarget.into_iter();
        let mut renamed = subtarget.flat_map(Subtarget::renamed_functions);
        let usual = renamed.find(|(_, own)| own == symbol);
        layout.routine(usual.map_or(symbol, |(usual, _)| usual))
    }
}

fn ordering(routine: &Routine, args: &[Value]) -> Ordering {
    let Some(index) = routine.ordering_argument else {
        return routine.ordering;
    };
    // By C's `memory_order`.
    match args[index].as_constant() {
        Some(1 | 2) => Ordering::Acquire,
        Some(3) => Ordering::Release,
        Some(4) => Ordering::AcqRel,
        Some(5) => Ordering::SeqCst,
        _ => Ordering::Monotonic,
    }
}

/// For a function with no result, what this returns means nothing.
fn perform<'g>(step: &Step<'g>, routine: &Routine, args: &[Value<'g>]) -> Value<'g> {
    let ty = routine.signature.result.map_or(Ty::S1, |result| result.ty);
    let first = args[0];
    let holds = |predicate: Predicate| step.apply(predicate, Ty::S1, &args[..2]);
    let update = |address, operand, opcode| {
        step.update_memory(address, operand, |old, it| combine(step, opcode, old, it))
    };
    let swap = || step.compare_and_swap(first, args[1], args[2]);
    match routine.behaviour {
        Behaviour::Pure(opcode) => {
            if step.role == Role::After && STRICT.contains(&opcode) {
                step.strict_effect(if opcode == Fldexp { &args[..1] } else { args });
            }
            step.apply(opcode, ty, args)
        }
        Behaviour::Compare { if_unordered } => {
            let outcomes = [
                (Predicate::Olt, -1),
                (Predicate::Ogt, 1),
                (Predicate::Uno, if_unordered),
            ];
            let row =
                |rest, (test, number): (_, i64)| step.constant_if(holds(test), number as u64, rest);
            outcomes.into_iter().fold(step.constant(ty, 0), row)
        }
        Behaviour::Unordered => step.apply(Zext, ty, &[holds(Predicate::Uno)]),
        Behaviour::Parity => step.apply(Zext, ty, &[step.apply(Ctpop, ty, args).low(1)]),
        Behaviour::FirstSet => {
            let position = step.apply(Cttz, ty, args).bits + step.graph.int(ty.bits(), 1);
            step.derived(first.bits.none().ite(position.like(0), position), args)
        }
        Behaviour::SecondByAddress(opcode, second_ty) => {
            let (address, operands) = (args[args.len() - 1], &args[..args.len() - 1]);
            let [result, second] = step.apply_to_two(opcode, [ty, second_ty], operands);
            step.store(address, second);
            result
        }
        Behaviour::SineAndCosine => {
            step.store(args[1], step.apply(Fsin, first.ty, &[first]));
            step.store(args[2], step.apply(Fcos, first.ty, &[first]));
            first
        }
        Behaviour::Copy => {
            step.require_apart(first, args[1], args[2]);
            step.copy_memory(first, args[1], args[2]);
            first
        }
        Behaviour::Move => {
            step.copy_memory(first, args[1], args[2]);
            first
        }
        Behaviour::Fill => {
            step.fill_memory(first, args[1], args[2]);
            first
        }
        Behaviour::Zero => {
            step.fill_memory(first, step.constant(Ty::S8, 0), args[1]);
            first
        }
        Behaviour::Load => step.load(first, ty),
        Behaviour::Store => {
            step.store(first, args[1]);
            first
        }
        Behaviour::FetchAndApply(opcode) => update(first, args[1], opcode),
        Behaviour::ApplyAndFetch(opcode) => {
            combine(step, opcode, update(first, args[1], opcode), args[1])
        }
        Behaviour::CompareExchange => {
            let (old, is_same) =
                step.compare_and_swap(first, step.load(args[1], args[2].ty), args[2]);
            step.store(args[1], old);
            step.apply(Zext, ty, &[is_same])
        }
        Behaviour::SwapForValue => swap().0,
        Behaviour::SwapForSuccess => step.apply(Zext, ty, &[swap().1]),
        Behaviour::OutlinedSwap => step.compare_and_swap(args[2], first, args[1]).0,
        Behaviour::OutlinedApply(opcode) => update(args[1], first, opcode),
        Behaviour::OutlinedClear => update(args[1], first.with_bits(!first.bits), AtomicrmwAnd),
    }
}
