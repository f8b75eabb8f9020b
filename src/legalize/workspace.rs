//! The legalizer's storage, cleared and reused from one function to the next.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use hashbrown::HashMap;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use super::builder::sharing::SharedInstructions;
use super::control::blocks::OutputBlock;
use super::control::phi::OpenPhi;
use super::control::physical::Hoisted;
use super::memory::extending::Fate;
use super::tables::decisions::Decisions;
use super::tables::trace::Step;
use super::tables::wording::Link;
use super::vector::element::ReadCopy;
use super::view::Slice;
use crate::mir::{
    Block, Cfg, Function, Header, Inst, KnownBits, Marks, Name, Opcode, Reg, RegData, Ty,
};

/// Scratch storage and remembered decisions. Give each thread one, and keep it for all its functions.
#[derive(Default)]
pub struct Workspace {
    /// Set to `Some` to have the decisions for each function recorded.
    pub(crate) trace: Option<Vec<Step>>,
    /// Set to `Some` to have each action but `legal` recorded, with the origin of its input. Unlike a trace, this
    /// leaves the short cuts open.
    pub(crate) applied: Option<Vec<(Option<Inst>, crate::rules::RuleId)>>,
    pub(super) decisions: Decisions,
    pub(super) values: Values,
    pub(super) slices: Vec<Slice>,
    pub(super) known: KnownBits,
    /// Pure instructions in the output, by their operation.
    pub(super) shared: SharedInstructions,
    pub(super) cfg: Arc<Cfg>,
    /// By block index. Entries past the function's blocks are empty, and kept for their capacity.
    pub(super) blocks: Vec<OutputBlock>,
    pub(super) phis: Vec<OpenPhi>,
    /// The legal PHIs that stand for each of `phis`.
    pub(super) phi_parts: Vec<Inst>,
    /// The decisions that led to the operation in hand.
    pub(super) chain: Vec<Link>,
    pub(super) marks: SecondaryMap<Inst, InstMarks>,
    /// The first of the pieces of a type that a custom action made of a register. The others follow it.
    pub(super) pieces: HashMap<(Reg, Ty), Reg>,
    /// What [`Builder::remembered`](super::Builder::remembered) has found.
    pub(super) notes: HashMap<(&'static str, Name), u64>,
    /// The input's copies into physical registers, to be made again after the new loop or call that is in hand.
    pub(super) writes_to_repeat: Vec<Inst>,
    /// The last instruction before such a loop or call. The writes before it have been dealt with.
    pub(super) last_clobber: Option<Inst>,
    /// How far the input's copies from physical registers have been moved up before such a loop or call.
    pub(super) hoisted: Option<Hoisted>,
    pub(super) read_copy: Option<ReadCopy>,
    /// Between functions, every instruction stays.
    pub(super) fates: SecondaryMap<Inst, Fate>,
    /// Empty but while the sweep needs a list.
    pub(super) worklist: Vec<Inst>,
    /// By the index of an instruction, once the output is whole.
    pub(super) liveness: Vec<Liveness>,
    pub(super) undo: Undo,
}

#[derive(Clone, Copy, Default)]
pub(super) struct InstMarks {
    /// An input instruction that is dead, or that a lowering has dealt with ahead of its turn.
    pub skipped: bool,
    /// A target instruction that its lowering declared free of effects.
    pub pure: bool,
    /// A copy into a physical register that repeats one of the input's.
    pub is_repeat: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Liveness {
    /// The backward search has yet to reach it, and knows of no use.
    Unknown,
    /// The search has passed it, and knows of no use.
    Dead,
    Live,
}

/// What lowerings changed in place, as it was before.
#[derive(Default)]
pub(super) struct Undo {
    pub regs: Vec<(Reg, RegData)>,
    /// With the entry block's live-ins.
    pub header: Option<(Header, usize)>,
}

/// What the output holds for one register. Once it is ready, it is one of three things:
///
/// | It is | `same` | `view` | `real` | `def` |
/// |---|---|---|---|---|
/// | Emitted | Itself | Empty, or for a kept artifact the bits that it moved | Itself | Its instruction |
/// | A view | Itself | Its slices | None until it is materialized | None |
/// | Another name for one of those | That one | Empty | None | None |
///
/// While it is pending, `real` is itself too: a use that comes before the definition reads it by its own name.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub state: State,
    /// Must be defined under its own name.
    pub pinned: bool,
    /// It has taken the name of one of the input's registers.
    pub is_renamed: bool,
    /// A constant that is to be written as a float.
    pub is_float: bool,
    /// Its emitted instruction is a constant or an undefined value, so it can be seen through with no view.
    pub is_literal: bool,
    /// A vector in which each lane is all ones or all zeros.
    pub is_lane_mask: bool,
    /// The register that stands for this one; that register stands for itself.
    pub same: Reg,
    /// An emitted register with this value and type.
    pub real: PackedOption<Reg>,
    /// For a constant's view, which is made anew wherever it cannot be shared: the register of its last use.
    pub last_constant: PackedOption<Reg>,
    /// The emitted instruction that defines this very register.
    pub def: PackedOption<Inst>,
    /// The block of the definition; it dominates every use.
    pub home: PackedOption<Block>,
    /// The input instruction that led to it.
    pub origin: PackedOption<Inst>,
    /// A range of the slice pool; empty for a register that nothing can see through.
    pub view: (u32, u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    /// Its definition is still to come.
    Pending,
    Ready,
    /// A condition that went into a target's branch, and has no register.
    Consumed,
}

impl Value {
    pub fn pending(reg: Reg) -> Value {
        Value {
            state: State::Pending,
            pinned: false,
            is_renamed: false,
            is_float: false,
            is_literal: false,
            is_lane_mask: false,
            same: reg,
            real: reg.into(),
            last_constant: None.into(),
            def: None.into(),
            home: None.into(),
            origin: None.into(),
            view: (0, 0),
        }
    }

    /// Notes that `inst` defines `reg`, whose value this is.
    #[inline]
    pub fn set_emitted(&mut self, reg: Reg, inst: Inst, opcode: Opcode, home: PackedOption<Block>) {
        self.state = State::Ready;
        self.real = reg.into();
        self.def = inst.into();
        self.home = home;
        self.is_literal = matches!(
            opcode,
            Opcode::Constant | Opcode::Fconstant | Opcode::ImplicitDef
        );
    }

    /// Whether an operand that reads `reg`, whose value this is, can stay as it stands. A kill cannot: seeing through a
    /// value may make its sources live longer.
    #[inline(always)]
    pub fn is_readable_as(&self, reg: Reg, marks: Marks) -> bool {
        self.state == State::Ready && self.real == reg.into() && !marks.contains(Marks::KILLED)
    }

    #[inline]
    pub fn has_view(&self) -> bool {
        self.view.0 != self.view.1
    }
}

/// One value for each register of the function.
#[derive(Default)]
pub(super) struct Values(Vec<Value>);

impl Values {
    pub fn as_slice(&self) -> &[Value] {
        &self.0
    }

    /// Covers a register that was just added, with no class.
    #[inline]
    pub fn add(&mut self, reg: Reg) {
        debug_assert_eq!(self.0.len(), reg.index());
        self.0.push(Value::pending(reg));
    }

    /// As [`add`](Self::add), with what is known of it.
    #[inline]
    pub fn push(&mut self, value: Value) {
        debug_assert_eq!(self.0.len(), value.same.index());
        self.0.push(value);
    }

    /// Covers the registers that were added to `function` since the last call.
    pub fn catch_up(&mut self, function: &Function) {
        let known = self.0.len();
        self.0.extend(
            function.regs.values().as_slice()[known..]
                .iter()
                .zip(known..)
                .map(|(data, index)| Value {
                    pinned: data.in_header || !data.class.is_none(),
                    ..Value::pending(Reg::new(index))
                }),
        );
    }
}

impl Index<Reg> for Values {
    type Output = Value;
    fn index(&self, reg: Reg) -> &Value {
        &self.0[reg.index()]
    }
}

impl IndexMut<Reg> for Values {
    fn index_mut(&mut self, reg: Reg) -> &mut Value {
        &mut self.0[reg.index()]
    }
}

impl Workspace {
    pub(crate) fn tracing() -> Workspace {
        Workspace {
            trace: Some(Vec::new()),
            ..Workspace::default()
        }
    }

    pub(crate) fn free_storage(&mut self) {
        let old = std::mem::take(self);
        (self.trace, self.applied, self.decisions) = (old.trace, old.applied, old.decisions);
    }

    pub(super) fn reset(&mut self, function: &Function) {
        self.values.0.clear();
        self.values.catch_up(function);
        self.slices.clear();
        self.known.clear();
        self.shared.clear(function.reg_count() / 2);
        self.phis.clear();
        self.phi_parts.clear();
        self.chain.clear();
        self.marks.clear();
        self.marks.resize(function.insts.len());
        self.notes.clear();
        self.pieces.clear();
        self.writes_to_repeat.clear();
        self.last_clobber = None;
        self.hoisted = None;
        self.read_copy = None;
        self.undo.regs.clear();
        self.undo.header = None;
        if let Some(trace) = &mut self.trace {
            trace.clear();
        }
        if let Some(applied) = &mut self.applied {
            applied.clear();
        }
        let mut follower = None;
        for &block in function.layout.iter().rev() {
            self.start_block(block, block);
            self.blocks[block.index()].follower = follower.replace(block).into();
        }
    }
}
