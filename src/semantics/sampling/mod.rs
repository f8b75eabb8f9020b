//! Chooses inputs that suit how a function uses them: aligned addresses, edge floats, amounts in range.
//!
//! Values are drawn as a run asks for them, so code that a trial does not reach costs nothing. A trial may also start
//! from the [`Sample`] of an earlier one and change a part of it, which is how trials get deep into a function.

mod demands;
mod numbers;

use fastrand::Rng;
use hashbrown::{HashMap, HashSet};

pub(super) use demands::Demands;
use numbers::Drawer;
pub(super) use numbers::Style;

use super::term::{Id, Words, copy_bits};

/// How many of the draws for one input or slot are remembered. A slot is drawn for again in each lane and each loop.
const REMEMBERED_DRAWS: u32 = 8;

/// The choices that made one trial.
pub(super) struct Sample {
    pub style: Style,
    /// By the input or slot, and the number of draws for it that came before.
    values: HashMap<(Id, u32), Words>,
}

/// An earlier trial to start from.
pub(super) struct Mutation<'a> {
    pub sample: &'a Sample,
    /// The leaves that decide a branch that has gone only one way. If there are any, only they are changed.
    pub focus: HashSet<Id>,
}

pub(super) struct Sampler<'a, 'g> {
    demands: &'a Demands<'g>,
    drawer: Drawer<'a>,
    parent: Option<Mutation<'a>>,
    /// The share of the values that may change that are drawn afresh, in percent.
    change: u8,
    values: HashMap<(Id, u32), Words>,
    draws: HashMap<Id, u32>,
    /// The values of demands that span several leaves, by the demand and the number of the draw.
    joint: HashMap<(usize, u32), Option<Words>>,
}

impl<'a, 'g> Sampler<'a, 'g> {
    pub fn new(
        demands: &'a Demands<'g>,
        random: &'a mut Rng,
        style: Style,
        parent: Option<Mutation<'a>>,
    ) -> Self {
        let focused = parent.as_ref().map_or(0, |parent| parent.focus.len());
        let change = match focused {
            0 => [3, 10, 30][random.usize(..3)],
            count => (120 / count).clamp(25, 100) as u8,
        };
        let mut drawer = Drawer::new(random, style, &demands.constants);
        if focused > 0 {
            drawer.nearness = 60;
        }
        Sampler {
            demands,
            change,
            drawer,
            parent,
            values: HashMap::new(),
            draws: HashMap::new(),
            joint: HashMap::new(),
        }
    }

    /// A value for an input or a slot.
    pub fn draw(&mut self, leaf: Id, width: u32) -> Words {
        let count = self.draws.entry(leaf).or_default();
        let turn = *count;
        *count += 1;
        let parent = self.parent.as_ref();
        let inherited = parent.and_then(|parent| parent.sample.values.get(&(leaf, turn)));
        let may_change =
            parent.is_none_or(|parent| parent.focus.is_empty() || parent.focus.contains(&leaf));
        let value = match inherited {
            Some(value) if !may_change || !self.drawer.chance(self.change) => value.clone(),
            _ if turn > 0 && self.drawer.chance(self.drawer.style.repeats) => {
                self.values[&(leaf, 0)].clone()
            }
            _ => self.fresh(leaf, width, turn),
        };
        if turn < REMEMBERED_DRAWS {
            self.values.insert((leaf, turn), value.clone());
        }
        value
    }

    pub fn byte(&mut self) -> u8 {
        self.drawer.random.u8(..)
    }

    pub fn finish(self) -> Sample {
        Sample {
            style: self.drawer.style,
            values: self.values,
        }
    }

    fn fresh(&mut self, leaf: Id, width: u32, turn: u32) -> Words {
        let mut value = self.drawer.integer(width);
        for (index, demand) in self.demands.on(leaf) {
            let mut draw = || self.drawer.draw(demand.hint, demand.width, demand.bias);
            let wanted = match demand.fields.len() {
                1 => draw(),
                _ => self.joint.entry((index, turn)).or_insert_with(draw).clone(),
            };
            let Some(wanted) = wanted else { continue };
            for field in demand.fields.iter().filter(|field| field.leaf == leaf) {
                copy_bits(&mut value, field.to, &wanted, field.from, field.len);
            }
        }
        value
    }
}
