//! A function as terms and a few kinds of action: what the interpreter runs and the prover reads.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use super::Value;
use super::float::Format;
use super::term::{Id, Term};
use crate::mir::{Block, Function, Inst, MemData, MemFlags, Opcode, Reg};

/// A part of the address space that is set aside.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Area {
    Code,
    /// The constant pool and jump tables.
    Tables,
    FixedStack,
    Stack,
    /// The stack objects that a pass adds. What an output does there is its own business.
    Added,
}

impl Area {
    /// Narrow pointers have the same plan, on a smaller scale.
    pub fn range(self, pointer_bits: u32) -> Range<u64> {
        let (start, end) = match self {
            Area::Code => (0x3000_0000, 0x4000_0000),
            Area::Tables => (0x4000_0000, 0x5000_0000),
            Area::FixedStack => (0x5000_0000, 0x6000_0000),
            Area::Stack => (0x6000_0000, 0x7000_0000),
            Area::Added => (0x7000_0000, 0x7800_0000),
        };
        let shift = 32u32.saturating_sub(pointer_bits);
        start >> shift..end >> shift
    }
}

/// The addresses that have been handed out in the areas.
#[derive(Clone, Default)]
pub(crate) struct Placement {
    pub addresses: HashMap<String, u64>,
    pub used: HashMap<Area, u64>,
}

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
    /// Its role is [`Role::Before`].
    pub is_input: bool,
    pub has_loop: bool,
    /// The terms that were made in the blocks of loops. Only slots among these are written more than once.
    pub loop_terms: Vec<Range<Id>>,
    /// Empty unless it has stack objects that the input lacks.
    pub added_stack: Range<u64>,
    /// The ids of the input's stack objects that it names.
    pub stack_objects: HashSet<u32>,
    pub placement: Placement,
    /// What the constant pool and the jump tables hold, by address.
    pub tables: BTreeMap<u64, Vec<u8>>,
    /// The addresses at which each lane has its own memory.
    pub private_memory: Range<u64>,
    pub reads_other_lanes: bool,
    /// See [`Wave::has_banks`](super::Wave::has_banks).
    pub has_banks: bool,
    pub has_strict_floats: bool,
    /// It changes a mode or the like, which is a result.
    pub sets_state: bool,
    /// The instructions whose meaning is not known, by name.
    pub unmodelled: BTreeMap<String, Vec<Inst>>,
    /// How its values are used, for choosing inputs.
    pub hints: Vec<(Term<'g>, Hint)>,
    pub constants: Vec<u64>,
    /// How many ways the meaning was free to go; see [`Step::choose`](super::Step::choose).
    pub choices: u32,
    /// Empty unless it is only a [part](super::local::Part) of its function.
    pub pieces: Pieces<'g>,
}

/// What it takes to run each block of a pass's input by itself, with the blocks that the pass has put after it.
#[derive(Default)]
pub(crate) struct Pieces<'g> {
    /// The blocks at which pieces start, each with its position.
    pub heads: hashbrown::HashMap<Block, usize>,
    /// What the PHIs of the second head take from the piece of the first.
    pub edges: BTreeMap<(Block, Block), Vec<Move<'g>>>,
    /// The heads that have PHIs.
    pub joins: hashbrown::HashSet<Block>,
    /// By register, what its users read.
    pub values: Vec<Option<Value<'g>>>,
    /// What the definition of a twin gives, where its users read something else.
    pub cut_off: HashMap<Reg, Value<'g>>,
}

impl<'g> Pieces<'g> {
    pub fn read(&self, reg: Reg) -> Option<Value<'g>> {
        self.values[reg.as_u32() as usize]
    }

    /// What the definition of `reg` gives.
    pub fn computed(&self, reg: Reg) -> Option<Value<'g>> {
        self.cut_off.get(&reg).copied().or_else(|| self.read(reg))
    }
}

impl<'g> Program<'g> {
    pub fn new(function: &'g Function) -> Program<'g> {
        Program {
            function,
            blocks: Vec::new(),
            is_input: false,
            has_loop: false,
            loop_terms: Vec::new(),
            added_stack: 0..0,
            stack_objects: HashSet::new(),
            placement: Placement::default(),
            tables: BTreeMap::new(),
            private_memory: 0..0,
            reads_other_lanes: false,
            has_banks: false,
            has_strict_floats: false,
            sets_state: false,
            unmodelled: BTreeMap::new(),
            hints: Vec::new(),
            constants: Vec::new(),
            choices: 1,
            pieces: Pieces::default(),
        }
    }

    pub fn is_in_pieces(&self) -> bool {
        !self.pieces.heads.is_empty()
    }

    /// Those of the block at which a piece starts.
    pub fn actions_of(&self, head: Block) -> &[Action<'g>] {
        &self.blocks[self.pieces.heads[&head]].1
    }

    /// Those to which no jump leads from the start of a piece.
    pub fn blocks_out_of_reach(&self) -> Vec<Block> {
        let mut is_reached = vec![false; self.blocks.len()];
        let mut lost = Vec::new();
        for (position, (block, actions)) in self.blocks.iter().enumerate() {
            if !is_reached[position] && !self.pieces.heads.contains_key(block) {
                lost.push(*block);
                continue;
            }
            for action in actions {
                if let Action::Jump { to, .. } = action {
                    is_reached[*to] = true;
                }
            }
        }
        lost
    }

    pub fn has_phis(&self, head: Block) -> bool {
        self.pieces.joins.contains(&head)
    }

    /// An address space may be canonicalized by its upper bits, so those do not count.
    pub fn is_added_stack(&self, address: u64) -> bool {
        self.added_stack.contains(&(address & 0xffff_ffff))
    }

    /// The bytes at `address`, if a table holds them all.
    pub fn table_bytes(&self, address: u64, count: u64) -> Option<&[u8]> {
        let (start, bytes) = self.tables.range(..=address).next_back()?;
        bytes
            .get((address - start) as usize..)?
            .get(..count as usize)
    }

    /// Whether the function sets out to do nothing, so that having no result is its whole meaning.
    pub fn is_idle(&self) -> bool {
        let function = self.function;
        let computes = |inst| match function.inst(inst).opcode {
            Opcode::Copy => function.defs(inst).iter().any(|def| def.reg().is_none()),
            opcode => opcode.is_generic() && opcode != Opcode::Br,
        };
        !function.insts().any(computes)
    }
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
    /// A strict float operation, which must be matched if it `counts`.
    Strict {
        inst: Option<Inst>,
        counts: Term<'g>,
        operands: Vec<Term<'g>>,
    },
    Lanes(LaneAction<'g>),
    /// `moves` gives the PHIs of block `to` their values, all at once.
    Jump {
        inst: Option<Inst>,
        condition: Term<'g>,
        to: usize,
        moves: Vec<Move<'g>>,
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

/// What involves more than one lane. Unless it says otherwise, it writes `into` in the running lanes.
pub(crate) enum LaneAction<'g> {
    Ballot {
        bit: Value<'g>,
        into: Value<'g>,
    },
    Gather {
        value: Value<'g>,
        source: Term<'g>,
        otherwise: Value<'g>,
        into: Value<'g>,
    },
    Scatter {
        value: Value<'g>,
        destination: Term<'g>,
        into: Value<'g>,
    },
    /// Each lane saves its own value.
    Latch {
        value: Value<'g>,
        into: Value<'g>,
    },
    /// Every lane gets the value of the first that is running.
    Share {
        value: Value<'g>,
        into: Value<'g>,
    },
    /// Every lane gets the execution mask.
    ReadMask {
        into: Value<'g>,
    },
    /// Every lane gets the execution mask, and then `lanes` are added to it.
    Rejoin {
        inst: Option<Inst>,
        lanes: Value<'g>,
        previous: Value<'g>,
    },
    Switch {
        inst: Option<Inst>,
        mask: Value<'g>,
    },
    /// The lanes in which `stays` is clear are switched off for good.
    Kill {
        stays: Term<'g>,
    },
}

#[derive(Clone)]
pub(crate) struct Move<'g> {
    pub into: Value<'g>,
    pub value: Value<'g>,
    /// Also those that are switched off.
    pub reaches_every_lane: bool,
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
    /// It writes an argument of a call.
    pub is_outgoing: bool,
    /// A library function makes it.
    pub is_library: bool,
    /// A hash of its memory operand.
    pub description: u64,
}

impl Access<'_> {
    pub fn is_invariant(&self) -> bool {
        self.mem.flags.contains(MemFlags::INVARIANT)
    }
}

/// A piece of a physical register, or state such as a mode.
#[derive(Clone)]
pub(crate) struct Variable<'g> {
    pub name: String,
    pub initial: Value<'g>,
    /// A result even if nothing writes it.
    pub is_state: bool,
    /// A wave has only one, so a write also reaches the lanes that are off.
    pub is_shared: bool,
}

/// What a value is used as. Later kinds take precedence; those from `Divisor` on guard against undefined behaviour.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Hint {
    Integer,
    Float(Format),
    /// An x87 or a quad.
    WideFloat,
    /// A small number of either sign.
    Exponent,
    /// Compared with this constant.
    Near(u64),
    /// Now and then a signalling NaN or a denormal. Only those tell whether an operation quiets and flushes.
    NotCanonical(Format),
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
