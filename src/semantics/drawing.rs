//! The inputs of a graph, and values for them.

use super::Wave;
use super::inputs::{Inputs, LaneInputs};
use super::machine::Machine;
use super::sampling::Sampler;
use super::step::AS_WRITTEN;
use super::term::{Graph, Id, Term};
use super::wave::LANE_INDEX;

/// What drawing one value costs, in the units of [`Machine::work`].
const WORK_PER_DRAW: u64 = 30;

#[derive(Default)]
pub(super) struct Leaves<'g> {
    /// Those that all lanes share.
    shared: Vec<Term<'g>>,
    /// Those that each lane has to itself.
    per_lane: Vec<Term<'g>>,
    lane_index: Option<Id>,
    /// See [`AS_WRITTEN`].
    as_written: Option<Id>,
    has_wave: bool,
}

impl<'g> Leaves<'g> {
    pub fn new(graph: &'g Graph, wave: Option<&Wave>) -> Leaves<'g> {
        let mut leaves = Leaves {
            has_wave: wave.is_some(),
            ..Leaves::default()
        };
        for term in graph.inputs() {
            match (term.input_name().as_deref(), wave) {
                (Some(AS_WRITTEN), _) => leaves.as_written = Some(term.id),
                (Some(LANE_INDEX), Some(_)) => leaves.lane_index = Some(term.id),
                (Some(name), Some(wave)) if wave.is_lane_input(name) => leaves.per_lane.push(term),
                _ => leaves.shared.push(term),
            }
        }
        leaves
    }

    /// Whether some float operation is free to be regrouped.
    pub fn may_regroup(&self) -> bool {
        self.as_written.is_some()
    }

    /// Returns whether that takes away any freedom.
    pub fn set_as_written(&self, inputs: &mut Inputs, is_as_written: bool) -> bool {
        let value = [is_as_written.into()].into_iter().collect();
        inputs.terms.extend(self.as_written.map(|id| (id, value)));
        is_as_written && self.may_regroup()
    }

    /// In a wave, `mask` names the lanes that run.
    pub fn draw(&self, sampler: &mut Sampler, mask: u64, machine: &mut Machine) -> Inputs {
        let mut draw = |terms: &[Term]| {
            machine.work += WORK_PER_DRAW * terms.len() as u64;
            let terms = terms.iter();
            terms
                .map(|term| (term.id, sampler.draw(term.id, term.width)))
                .collect()
        };
        let mut inputs = Inputs {
            terms: draw(&self.shared),
            ..Inputs::default()
        };
        for index in (0..64).filter(|index| self.has_wave && mask >> index & 1 != 0) {
            inputs.lanes.push(LaneInputs {
                terms: draw(&self.per_lane),
                ..LaneInputs::new(index, self.lane_index)
            });
        }
        inputs
    }
}
