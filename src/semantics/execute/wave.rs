//! The execution mask, and values that pass between lanes.

use super::{Ending, Executor, Exit};
use crate::mir::{Inst, Ty};
use crate::semantics::Value;
use crate::semantics::number::Number;
use crate::semantics::program::{Action, LaneAction};
use crate::semantics::term::Term;

impl<'p, 'g> Executor<'_, '_, 'p, 'g> {
    pub(super) fn across_lanes(&mut self, action: &LaneAction<'g>) -> Result<(), Exit> {
        self.machine.work += 4 * self.run.lanes.len() as u64;
        match *action {
            LaneAction::Ballot { bit, into } => self.ballot(bit, into),
            LaneAction::Gather {
                value,
                source,
                otherwise,
                into,
            } => self.gather(value, source, otherwise, into),
            LaneAction::Scatter {
                value,
                destination,
                into,
            } => self.scatter(value, destination, into),
            LaneAction::Latch { value, into } => {
                let values = self.in_running_lanes(value);
                self.give_running_lanes(into, values);
            }
            LaneAction::Share { value, into } => {
                self.select(self.leader);
                let number = self.number(value);
                self.give_every_lane(into, &number);
            }
            LaneAction::ReadMask { into } => self.give_mask(into),
            LaneAction::Rejoin {
                inst,
                lanes,
                previous,
            } => {
                self.give_mask(previous);
                let lanes = self.defined_mask(inst, lanes)?;
                self.set_mask(self.run.mask | lanes);
            }
            LaneAction::Switch { inst, mask } => {
                let mask = self.defined_mask(inst, mask)?;
                self.set_mask(mask);
            }
            LaneAction::Kill { stays } => return self.kill(stays),
        }
        Ok(())
    }

    fn kill(&mut self, stays: Term<'g>) -> Result<(), Exit> {
        let answers = self.in_running_lanes(Value::defined(stays));
        for (index, stays) in self.running_indices().into_iter().zip(answers) {
            self.killed |= u64::from(stays.parts[0][0] == 0) << index;
        }
        if self.killed == self.inputs.mask() {
            return Err(Exit::End(Ending::Trapped));
        }
        self.set_mask(self.run.mask);
        Ok(())
    }

    /// Whether the last lanes that ran were killed. No branch skips what follows, so the wave runs on with none.
    pub(super) fn is_idling(&self) -> bool {
        self.running.is_empty() && self.killed >> self.run.lanes[self.leader].index & 1 != 0
    }

    /// The scalar unit reads though no lane runs. A killed lane stands in for it, and leaves no trace.
    pub(super) fn idle(&mut self, action: &'p Action<'g>) -> Result<(), Exit> {
        self.select(self.leader);
        let touches = self.run.lanes[self.leader].touches.len();
        self.act(action)?;
        self.run.lanes[self.leader].touches.truncate(touches);
        Ok(())
    }

    fn running_indices(&self) -> Vec<u32> {
        self.running
            .iter()
            .map(|&lane| self.run.lanes[usize::from(lane)].index)
            .collect()
    }

    fn give_running_lanes(&mut self, into: Value<'g>, values: impl IntoIterator<Item = Number>) {
        for (&lane, value) in self.running.iter().zip(values) {
            self.machine.select(lane.into());
            value.assign(into, self.machine);
        }
    }

    fn give_every_lane(&mut self, into: Value<'g>, number: &Number) {
        for lane in 0..self.run.lanes.len() {
            self.select(lane);
            number.assign(into, self.machine);
        }
    }

    fn give_mask(&mut self, into: Value<'g>) {
        let mask = Number::defined(Ty::S64, [self.run.mask].into_iter().collect());
        self.give_every_lane(into, &mask);
    }

    fn ballot(&mut self, bit: Value<'g>, into: Value<'g>) {
        let mut mask = Number::defined(Ty::S64, [0].into_iter().collect());
        for (index, bit) in self
            .running_indices()
            .into_iter()
            .zip(self.in_running_lanes(bit))
        {
            for (all, own) in mask.parts.iter_mut().zip(&bit.parts) {
                all[0] |= own[0] << index;
            }
        }
        self.give_running_lanes(into, std::iter::repeat(mask));
    }

    /// For each running lane, the position among the running lanes of the one whose index it has in `index`.
    fn named_lanes(&mut self, index: Term<'g>) -> Vec<Option<usize>> {
        let running = self.running_indices();
        let named = self.in_running_lanes(Value::defined(index));
        let position = |named: &Number| running.binary_search(&(named.parts[0][0] as u32)).ok();
        named.iter().map(position).collect()
    }

    fn gather(
        &mut self,
        value: Value<'g>,
        source: Term<'g>,
        otherwise: Value<'g>,
        into: Value<'g>,
    ) {
        let offered = self.in_running_lanes(value);
        let mut results = self.in_running_lanes(otherwise);
        for (result, source) in results.iter_mut().zip(self.named_lanes(source)) {
            if let Some(source) = source {
                *result = offered[source].clone();
            }
        }
        self.give_running_lanes(into, results);
    }

    fn scatter(&mut self, value: Value<'g>, destination: Term<'g>, into: Value<'g>) {
        let offered = self.in_running_lanes(value);
        let mut results = self.in_running_lanes(Value::defined(value.bits.like(0)));
        for (value, destination) in offered.into_iter().zip(self.named_lanes(destination)) {
            if let Some(destination) = destination {
                results[destination] = value;
            }
        }
        self.give_running_lanes(into, results);
    }

    fn defined_mask(&mut self, inst: Option<Inst>, mask: Value<'g>) -> Result<u64, Exit> {
        self.select(self.leader);
        let [bits, undef, poison] = self.number(mask).parts.map(|part| part[0]);
        match undef | poison {
            0 => Ok(bits),
            _ => Err(Exit::undefined(
                inst,
                "switches lanes by an undefined or poison mask",
            )),
        }
    }

    fn set_mask(&mut self, mut mask: u64) {
        mask &= !self.killed;
        // A piece is given masks at random, and those name lanes that nothing runs.
        if self.program.is_in_pieces() {
            mask &= self.inputs.mask();
        }
        let old = std::mem::replace(&mut self.run.mask, mask);
        self.running.clear();
        for lane in 0..self.run.lanes.len() {
            let bit = 1 << self.run.lanes[lane].index;
            match (old & bit != 0, mask & bit != 0) {
                (true, false) => self.run.lanes[lane].left_at = self.position,
                (false, true) => self.wake(lane),
                _ => {}
            }
            if mask & bit != 0 {
                self.running.push(lane as u8);
            }
        }
        self.leader = self
            .running
            .first()
            .map_or(self.leader, |&lane| lane.into());
    }

    /// To a lane that is switched on again, it is as if it came straight from the block in which it was switched off.
    /// So the PHIs here take their values for that edge.
    fn wake(&mut self, lane: usize) {
        let left_at = self.run.lanes[lane].left_at;
        if left_at == self.position {
            return;
        }
        let actions = &self.program.blocks[left_at.block].1;
        let edge = actions.iter().rev().find_map(|action| match action {
            Action::Jump { to, moves, .. } if *to == self.position.block => Some(moves),
            _ => None,
        });
        self.select(lane);
        self.move_all(
            edge.into_iter()
                .flatten()
                .filter(|it| !it.reaches_every_lane),
        );
    }
}
