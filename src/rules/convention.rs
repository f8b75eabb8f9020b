//! How a target calls its runtime library, as its `calls` declaration says.
//!
//! This is only the description. The legalizer makes calls from it, and the validator reads them back with code of its own.

use serde::{Deserialize, Serialize};

use super::expr::Expr;
use super::features::PerSubtarget;
use super::{Query, Rules, Span, Subtarget, TableId};
use crate::mir::{Name, Operand, Ty};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Convention {
    /// Where it is declared.
    pub span: Span,
    pub opcode: Name,
    /// Those before the mask. `None` stands for the callee, which is the only one if there are none.
    pub operands: Vec<Option<Operand>>,
    /// The target flag on the callee's name.
    pub symbol_flag: PerSubtarget<Name>,
    /// LLVM's name for the mask of the registers that a call keeps. Without one, a call keeps none.
    pub kept: PerSubtarget<Name>,
    /// The same for the functions that give back their first argument, in the register that brought it.
    pub kept_with_first: PerSubtarget<Name>,
    pub before: Option<FramePseudo>,
    pub after: Option<FramePseudo>,
    /// The jump that a call can become, with its operands after the callee.
    pub tail: Option<FramePseudo>,
    /// The return that must follow such a call.
    pub return_opcode: Option<Name>,
    /// The first whose condition holds takes a value.
    pub registers: Vec<Registers>,
    /// Without it, every argument must fit the registers.
    pub stack: Option<StackArguments>,
    /// Each is a condition on the value's type, as `t0`.
    pub in_memory: Option<Expr>,
    pub by_address: Option<Expr>,
    pub sign_extended: Option<Expr>,
    /// It stands on one line. It then promises no function but those that the target's own rules name, and every value
    /// that is narrower than its register is sign-extended, floats too.
    pub is_short_form: bool,
    /// A value of two words starts at an even register.
    pub has_even_pairs: bool,
    /// The functions that take and give floats as integers. A trailing `*` makes a prefix.
    pub soft_floats: Vec<String>,
    /// The registers in which a narrower float has ones above it.
    pub nan_boxed: Vec<Name>,
    /// The variable that the stack protector reads, where LLVM has no expansion for `LOAD_STACK_GUARD`.
    pub stack_guard: Option<String>,
}

/// An instruction that opens or closes a call sequence.
#[derive(Serialize, Deserialize)]
pub(crate) struct FramePseudo {
    pub opcode: Name,
    /// `None` stands for the bytes of stack that the arguments take.
    pub operands: Vec<Option<Operand>>,
}

/// An `integers` or `floats` line.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Registers {
    pub are_for_floats: bool,
    pub arguments: Vec<Name>,
    pub results: Vec<Name>,
    /// The type in which a float is copied to and from its register.
    pub carrier: Option<Expr>,
    /// They take only the floats before the first integer, and each uses up the integer registers that it would fill.
    pub are_leading: bool,
    pub condition: Option<Expr>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct StackArguments {
    /// Each argument takes a multiple of this many bytes.
    pub slot: u32,
    /// The offset of the first. Every call keeps the bytes before it free for the callee.
    pub start: u32,
    /// A value may lie partly in the last registers and partly on the stack.
    pub splits: bool,
}

/// What the convention says of one argument or result.
#[derive(Clone, Copy)]
pub(crate) struct Passing<'r> {
    pub registers: Option<&'r Registers>,
    /// The type that each register holds.
    pub carrier: Ty,
    /// As an argument, it goes on the stack though registers are free.
    pub is_in_memory: bool,
    /// It lies in the caller's frame, and its address is passed.
    pub is_by_address: bool,
    pub is_sign_extended: bool,
}

impl Rules {
    pub(crate) fn convention(&self, subtarget: &Subtarget) -> Option<&Convention> {
        self.conventions.get(subtarget.features())
    }

    /// How a value of `ty` is passed. A float for which no `floats` line holds is passed as an integer.
    pub(crate) fn passing<'r>(
        &self,
        convention: &'r Convention,
        subtarget: &Subtarget,
        ty: Ty,
        is_float: bool,
    ) -> Passing<'r> {
        let query = Query::new(TableId::EMPTY, &[ty]);
        let scope = self.scope(subtarget.features(), &query);
        let holds =
            |condition: Option<Expr>| condition.is_some_and(|it| scope.truth(it) == Some(true));
        let first_of = |are_for_floats: bool| {
            let mut lines = convention
                .registers
                .iter()
                .filter(|it| it.are_for_floats == are_for_floats);
            lines.find(|line| line.condition.is_none() || holds(line.condition))
        };
        let floats = first_of(true).filter(|_| is_float);
        let carrier = match floats {
            Some(floats) => floats.carrier.and_then(|it| scope.ty(it)).unwrap_or(ty),
            None if ty.is_pointer() && ty.bits() == subtarget.word().bits() => ty,
            None => subtarget.word(),
        };
        Passing {
            registers: floats.or_else(|| first_of(false)),
            carrier,
            is_in_memory: holds(convention.in_memory),
            is_by_address: holds(convention.by_address),
            is_sign_extended: convention.is_short_form
                || !is_float && holds(convention.sign_extended),
        }
    }
}
