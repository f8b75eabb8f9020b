//! Lanes that run in lockstep, as the meanings of instructions see them.
//!
//! A virtual register has a value in each lane, and a lane that is switched off keeps its own. A [`Storage::Shared`]
//! register has one value for the wave, which also changes under the lanes that are off.

use std::ops::Range;

use hashbrown::HashMap;

use super::program::{Action, LaneAction, Role};
use super::term::{Graph, Id, Op};
use super::{Step, Value};
use crate::mir::{Reg, Ty};

/// The name of the input that holds each lane's own number.
pub(super) const LANE_INDEX: &str = "the lane";

/// How a function sees the lanes of its target.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Wave {
    /// How many lanes there are: from 1 to 64.
    pub lanes: u32,
    /// Whether it can tell a wave from a lone lane. If neither function of a pair can, one lane is run.
    pub is_needed: bool,
    /// Whether `storage` is final. Until it is, a wave whose running lanes were all killed computes on as if one ran.
    pub has_banks: bool,
    /// For each virtual register, by its index. Those past the end are [`Storage::PerLane`].
    pub storage: Vec<Storage>,
    /// Registers that have one value for the wave, though their lanes may want different ones.
    pub doubtful: Vec<Reg>,
    /// Whether a piece of a physical register has a value for each lane.
    pub is_per_lane: fn(&str) -> bool,
    /// The canonical addresses at which each lane has memory of its own.
    pub private_memory: Range<u64>,
}

impl Wave {
    /// That of a function that needs no wave, on a target whose registers are all per lane and whose memory is all shared.
    pub fn new(lanes: u32) -> Wave {
        Wave {
            lanes,
            is_needed: false,
            has_banks: false,
            storage: Vec::new(),
            doubtful: Vec::new(),
            is_per_lane: |_| true,
            private_memory: 0..0,
        }
    }
}

/// Where a virtual register keeps its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// Each lane has a value, which changes only while the lane runs.
    #[default]
    PerLane,
    /// The wave has one value: that of the first running lane.
    Shared,
    /// Each lane has a value, as one bit of a mask, which also changes while the lane is off.
    LaneMask,
    /// Each lane has a value, which becomes zero if the register is written while the lane is off.
    Overwritten,
}

/// What a term depends on.
#[derive(Clone, Copy, Default)]
struct Dependence {
    /// On something that a lane has to itself, and that is stale in a lane that is off.
    on_lane: bool,
    /// On something that a loop may change under a lane that is off.
    on_renewed: bool,
}

/// A [`Wave`], with what has been worked out while a function is translated.
pub(super) struct WaveState<'g> {
    pub wave: &'g Wave,
    /// The slots that are written in every lane.
    wide_slots: HashMap<Id, Dependence>,
    /// By term, as far as it has been needed.
    dependences: Vec<Dependence>,
    /// A change of the mask that waits for the branch that ends the block.
    pub pending: Option<Action<'g>>,
}

impl<'g> WaveState<'g> {
    pub fn new(wave: &'g Wave) -> WaveState<'g> {
        WaveState {
            wave,
            wide_slots: HashMap::new(),
            dependences: Vec::new(),
            pending: None,
        }
    }

    fn dependence(&mut self, graph: &Graph, value: Value) -> Dependence {
        let ids = value.terms().map(|term| term.id);
        for id in self.dependences.len() as Id..=ids.into_iter().max().unwrap_or(0) {
            let term = graph.term(id);
            let found = match term.op {
                Op::Slot(_) => {
                    let per_lane = Dependence {
                        on_lane: true,
                        on_renewed: false,
                    };
                    self.wide_slots.get(&id).copied().unwrap_or(per_lane)
                }
                Op::Input(_) => Dependence {
                    on_lane: term
                        .input_name()
                        .is_some_and(|name| self.wave.is_lane_input(&name)),
                    on_renewed: false,
                },
                _ => self.of_all(&graph.args(id)),
            };
            self.dependences.push(found);
        }
        self.of_all(&ids)
    }

    fn of_all(&self, ids: &[Id]) -> Dependence {
        let all = || ids.iter().map(|&id| self.dependences[id as usize]);
        Dependence {
            on_lane: all().any(|it| it.on_lane),
            on_renewed: all().any(|it| it.on_renewed),
        }
    }
}

impl Wave {
    pub(super) fn is_lane_input(&self, name: &str) -> bool {
        name == LANE_INDEX || name.strip_prefix('$').is_some_and(self.is_per_lane)
    }
}

/// These are for the instructions that make a [`Wave`] needed. Masks are `s64`, whatever the size of the wave.
impl<'g> Step<'g> {
    /// The number of lanes, if a wave is being run and not a lone lane.
    pub(crate) fn wave_size(&self) -> Option<u32> {
        self.state.borrow().wave.as_ref().map(|it| it.wave.lanes)
    }

    /// This lane's number, as an `s32`.
    pub(crate) fn lane_index(&self) -> Value<'g> {
        self.input(LANE_INDEX, Ty::scalar(6))
            .map(|bits| bits.zext(32))
    }

    /// The execution mask.
    pub(crate) fn active_lanes(&self) -> Value<'g> {
        let into = self.wide_slots(Ty::S64, [false; 2], Storage::Shared);
        self.emit(Action::Lanes(LaneAction::ReadMask { into }));
        into
    }

    /// The mask of the running lanes in which the low bit of `condition` is set.
    pub(crate) fn ballot(&self, condition: Value<'g>) -> Value<'g> {
        let bit = condition.low(1);
        let into = self.slots(Ty::S64, bit.open_masks());
        self.emit(Action::Lanes(LaneAction::Ballot { bit, into }));
        into
    }

    /// What `value` is in the lane whose number is `source`, or `otherwise` if no such lane is running.
    pub(crate) fn gather(
        &self,
        value: Value<'g>,
        source: Value<'g>,
        otherwise: Value<'g>,
    ) -> Value<'g> {
        if self.part.is_some() {
            // The one lane stands for all. Which others run is left to chance.
            let is_running = self.opaque(
                "whether the lane runs",
                Ty::S1,
                &[source.map(|it| it.zext(32))],
            );
            return self.select(is_running, value, otherwise.cast(value.ty));
        }
        let into = self.slots(value.ty, [true; 2]);
        self.state.borrow_mut().program.reads_other_lanes = true;
        self.emit(Action::Lanes(LaneAction::Gather {
            value,
            source: source.bits.zext(32),
            otherwise: otherwise.cast(value.ty),
            into,
        }));
        self.depending(into, &[source])
    }

    /// Each running lane sends `value` to the lane whose number is `destination`. A lane gets what the last sender sent,
    /// or else zero.
    pub(crate) fn scatter(&self, value: Value<'g>, destination: Value<'g>) -> Value<'g> {
        self.require_term(
            destination.unknown().none(),
            "names an undefined or poison lane",
        );
        let into = self.slots(value.ty, value.open_masks());
        let destination = destination.bits.zext(32);
        self.state.borrow_mut().program.reads_other_lanes = true;
        self.emit(Action::Lanes(LaneAction::Scatter {
            value,
            destination,
            into,
        }));
        into
    }

    /// What `value` is in the first running lane.
    pub(crate) fn in_first_lane(&self, value: Value<'g>) -> Value<'g> {
        if !self.dependence(value).on_lane {
            return value;
        }
        let into = self.wide_slots(value.ty, value.open_masks(), Storage::Shared);
        self.emit(Action::Lanes(LaneAction::Share { value, into }));
        into
    }

    /// In a pass's input, behaviour is undefined unless the running lanes agree on `value`.
    pub(crate) fn require_uniform(&self, value: Value<'g>) {
        if self.role == Role::Before {
            let agrees = value.bits.eq(self.in_first_lane(value).bits);
            self.require_term(
                agrees,
                "has an operand that must be the same in all lanes, and is not",
            );
        }
    }

    /// Switches off for good the running lanes in which the low bit of `stays` is clear. The wave ends if none is left.
    pub(crate) fn kill_lanes(&self, stays: Value<'g>) {
        // The one lane of a part has to go on.
        if self.part.is_none() {
            let stays = stays.low(1);
            self.require_term(
                !stays.unknown(),
                "kills lanes by an undefined or poison value",
            );
            self.emit(Action::Lanes(LaneAction::Kill { stays: stays.bits }));
        }
    }

    /// Makes `mask` the execution mask.
    pub(crate) fn switch_lanes(&self, mask: Value<'g>) {
        self.emit(self.switch(mask));
    }

    /// Makes `mask` the execution mask when the branch that ends this block is reached.
    pub(crate) fn switch_lanes_at_branch(&self, mask: Value<'g>) {
        let action = self.switch(mask);
        if let Some(wave) = &mut self.state.borrow_mut().wave {
            wave.pending = Some(action);
        }
    }

    /// Switches the lanes of a mask of any size on again, and returns the execution mask from before. That happens at the
    /// start of the block, unless the mask is made later.
    pub(crate) fn rejoin_lanes(&self, lanes: Value<'g>) -> Value<'g> {
        let previous = self.wide_slots(Ty::S64, [false; 2], Storage::Shared);
        let action = Action::Lanes(LaneAction::Rejoin {
            inst: self.inst(),
            lanes: lanes.map(|bits| bits.zext(64)),
            previous,
        });
        let state = &mut *self.state.borrow_mut();
        let is_made_here = lanes.bits.id >= state.first_term_of_block;
        let changes_mask = |action: &Action| {
            matches!(
                action,
                Action::Lanes(LaneAction::Rejoin { .. } | LaneAction::Switch { .. })
            )
        };
        let at = match is_made_here {
            true => state.actions.len(),
            false => state
                .actions
                .iter()
                .rposition(changes_mask)
                .map_or(0, |at| at + 1),
        };
        state.actions.insert(at, action);
        previous
    }

    fn switch(&self, mask: Value<'g>) -> Action<'g> {
        let mask = mask.map(|bits| bits.zext(64));
        Action::Lanes(LaneAction::Switch {
            inst: self.inst(),
            mask,
        })
    }

    fn dependence(&self, value: Value<'g>) -> Dependence {
        let mut state = self.state.borrow_mut();
        // A part of a function is run in one lane.
        let wave = state.wave.as_mut().filter(|_| self.part.is_none());
        wave.map_or_else(Dependence::default, |wave| {
            wave.dependence(self.graph, value)
        })
    }

    pub(super) fn storage(&self, reg: Reg) -> Storage {
        let state = self.state.borrow();
        let storage = state
            .wave
            .as_ref()
            .and_then(|it| it.wave.storage.get(reg.as_u32() as usize));
        storage.copied().unwrap_or_default()
    }

    /// As [`slots`](Self::slots), for an action that writes them as `storage` is written.
    pub(super) fn wide_slots(&self, ty: Ty, masks: [bool; 2], storage: Storage) -> Value<'g> {
        let value = self.slots(ty, masks);
        let state = &mut *self.state.borrow_mut();
        if let Some(wave) = state.wave.as_mut().filter(|_| storage != Storage::PerLane) {
            let dependence = Dependence {
                on_lane: storage == Storage::LaneMask,
                on_renewed: state.is_in_loop,
            };
            wave.wide_slots
                .extend(value.terms().map(|term| (term.id, dependence)));
        }
        value
    }

    /// What a register with this storage holds after `value` is written to it. Formulas are evaluated when they are
    /// needed, so one that a loop may change under a lane that is off has to be saved at once.
    pub(super) fn stored_in(&self, storage: Storage, value: Value<'g>) -> Value<'g> {
        let is_in_loop = self.state.borrow().is_in_loop;
        match storage {
            Storage::Shared => self.in_first_lane(value),
            Storage::Overwritten => {
                let lanes = self.active_lanes().bits;
                let is_running = lanes.lshr(self.lane_index().bits.zext(64)).bit(0);
                self.select(
                    Value::defined(is_running),
                    value,
                    self.constant(value.ty, 0),
                )
            }
            Storage::PerLane if is_in_loop && self.dependence(value).on_renewed => {
                let into = self.slots(value.ty, value.open_masks());
                self.emit(Action::Lanes(LaneAction::Latch { value, into }));
                into
            }
            _ => value,
        }
    }

    /// As [`stored_in`](Self::stored_in), for a piece of a physical register. A run for its own sake shows each lane.
    pub(super) fn stored_in_unit(&self, variable: &str, value: Value<'g>) -> Value<'g> {
        let is_shared = self
            .state
            .borrow()
            .wave
            .as_ref()
            .is_some_and(|it| !it.wave.is_lane_input(variable));
        if is_shared && self.role != Role::Alone {
            self.in_first_lane(value)
        } else {
            value
        }
    }
}
