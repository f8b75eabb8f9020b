//! A function as terms and a few kinds of action: what the interpreter runs and the prover reads.

use std::ops::Range;

use super::Value;
use super::float::Format;
use super::term::Term;
use crate::mir::{Block, Function, Inst, MemData, Reg};

/// Where the stack objects that a pass adds are placed. What an output does there is its own business.
pub(crate) const SCRATCH: Range<u64> = 0x7000_0000..0x7800_0000;

/// The side of a comparison that a function stands on. Each errs toward accepting a right output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A pass's input. Whatever it leaves open is masked, and poison spreads over a lane as it does in LLVM.
    Before,
    /// A pass's output. Whatever it leaves open takes arbitrary values, and poison spreads only as bits do.
    After,
    /// Run for its own sake. Undefined bits are masked, and inexact operations give the nearest result.
    Alone,
}

pub(crate) struct Program<'g> {
    pub function: &'g Function,
    /// The reachable blocks, in reverse post-order.
    pub blocks: Vec<(Block, Vec<Action<'g>>)>,
    pub has_loop: bool,
    pub uses_scratch: bool,
    /// The stack objects that it names.
    pub stack_objects: Vec<&'g str>,
    /// How its values are used, for choosing inputs.
    pub hints: Vec<(Term<'g>, Hint)>,
    pub constants: Vec<u64>,
    /// How many ways the meaning was free to go; see [`Step::choose`](super::Step::choose).
    pub choices: u32,
}

/// Values that an action writes are made of slots, and of zeros for masks that are known to be clear.
pub(crate) enum Action<'g> {
    /// Behaviour is undefined unless `holds`.
    Require {
        holds: Term<'g>,
        inst: Option<Inst>,
        reason: &'static str,
    },
    Load {
        access: Box<Access<'g>>,
        into: Value<'g>,
    },
    Store {
        access: Box<Access<'g>>,
        value: Value<'g>,
    },
    /// Copies `length` bytes, or with no source repeats `byte`.
    Transfer {
        to: Box<Access<'g>>,
        from: Option<Box<Access<'g>>>,
        byte: Value<'g>,
        length: Term<'g>,
    },
    Get {
        variable: usize,
        into: Value<'g>,
    },
    Set {
        variable: usize,
        value: Value<'g>,
        is_result: bool,
    },
    /// The variable was compared as an operand, and is no result any more.
    Release {
        variable: usize,
    },
    /// Something opaque that the world can see.
    Event {
        name: String,
        operands: Vec<Value<'g>>,
        results: Vec<Term<'g>>,
    },
    /// `moves` gives the PHIs of block `to` their values, all at once.
    Jump {
        condition: Term<'g>,
        to: usize,
        moves: Vec<(Value<'g>, Value<'g>)>,
    },
    /// Registers are results only after a return.
    Stop {
        returns: bool,
    },
    Trace {
        inst: Inst,
        results: Vec<(Reg, Value<'g>)>,
    },
}

#[derive(Clone)]
pub(crate) struct Access<'g> {
    pub inst: Option<Inst>,
    /// The canonical address space, and the address in it.
    pub space: u32,
    pub address: Term<'g>,
    /// The address space of the pointer as it was given.
    pub pointer_space: u32,
    pub pointer: Term<'g>,
    pub mem: MemData,
    /// Half of an atomic read and write.
    pub is_update: bool,
}

/// A piece of a physical register, or state such as a mode.
#[derive(Clone)]
pub(crate) struct Variable<'g> {
    pub name: String,
    pub initial: Value<'g>,
    /// A result even if nothing writes it.
    pub is_state: bool,
}

/// What a value is used as. Later kinds take precedence; those from `Divisor` on guard against undefined behaviour.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Hint {
    Integer,
    Float(Format),
    /// A small number of either sign.
    Exponent,
    /// A shift amount or an index, mostly below the bound.
    Below(u64),
    Divisor,
    AtMost(u64),
    SignExtended(u32),
    /// Added to an address.
    Offset {
        align: u64,
    },
    Address {
        align: u64,
        residue: u64,
    },
}
