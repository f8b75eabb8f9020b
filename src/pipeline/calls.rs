//! Library calls for a target that has no Rust of its own: the `calls` line of its rules says how they are made.
//!
//! Every argument and result, floats too, goes in integer registers, lowest word first.

use std::sync::Arc;

use crate::legalize::{Builder, Fill, Op};
use crate::mir::{Flags, Marks, Operand, Reg, Ty};
use crate::rules::Calls;
use crate::semantics::{Semantics, Step, Value};

pub(super) fn library_call(b: &mut Builder, op: &Op) {
    let (Some(calls), [symbol], &[def]) = (b.subtarget().calls(), b.parameters(), op.defs()) else {
        return b.refuse(
            "a library call needs a `calls` line in the rules, and an operation with one result",
        );
    };
    let word = b.subtarget().word();
    let ty = b.ty(def);
    let words: Vec<Reg> = op
        .arg_regs()
        .flat_map(|arg| b.split(arg, word, Fill::Sign))
        .collect();
    let words: Vec<Reg> = words.into_iter().map(|word| b.materialize(word)).collect();
    let Some(results) = calls
        .results
        .get(..ty.bits().div_ceil(word.bits()) as usize)
        .filter(|_| words.len() <= calls.arguments.len())
    else {
        return b.refuse("the arguments and the result of a library call must fit the registers of the `calls` line");
    };
    let mut args = vec![b.text_operand(&format!("&{symbol}"))];
    for (name, value) in calls.arguments.iter().zip(words) {
        let name = b.name(name);
        b.copy(Operand::Physical(name, Marks::NONE), value);
        args.push(Operand::Physical(name, Marks::IMPLICIT));
    }
    let results: Vec<_> = results
        .iter()
        .map(|name| (b.name(name), b.reg(word)))
        .collect();
    args.extend(
        results
            .iter()
            .map(|&(name, _)| Operand::Physical(name, Marks::IMPLICIT_DEF)),
    );
    b.instruction(&calls.opcode, Flags::NONE, &[], &args, None);
    for &(name, value) in &results {
        b.copy(value, Operand::Physical(name, Marks::NONE));
    }
    let result = b.join(
        ty,
        &results.iter().map(|result| result.1).collect::<Vec<_>>(),
    );
    b.finish(op, result);
}

/// The semantics of a target that states none: nothing is known of it but those calls.
pub(super) struct KnownCalls {
    pub calls: Option<Arc<Calls>>,
    pub word: Ty,
}

impl Semantics for KnownCalls {
    fn define(&self, step: &Step<'_>) -> bool {
        let Some((calls, symbol)) = self
            .calls
            .as_ref()
            .filter(|calls| calls.opcode == step.name())
            .zip(step.text(0).strip_prefix('&'))
        else {
            return false;
        };
        let size = self.word.bits();
        let mut registers = calls.arguments.iter();
        let argument = |ty: Ty, _| {
            let words: Vec<Value> = registers
                .by_ref()
                .take(ty.bits().div_ceil(size) as usize)
                .map(|name| step.read_register(name, self.word))
                .collect();
            step.concat(Ty::scalar(size * words.len() as u32), &words)
                .slice(0, ty)
        };
        let Some((result, _)) = step.library_function(symbol, argument) else {
            return false;
        };
        for (at, name) in (0..result.ty().bits())
            .step_by(size as usize)
            .zip(&calls.results)
        {
            step.write_register(
                name,
                result.slice(at, Ty::scalar((result.ty().bits() - at).min(size))),
            );
        }
        true
    }
}
