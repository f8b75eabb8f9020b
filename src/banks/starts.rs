//! Sums that start from a constant vector, in a loop that may be skipped.
//!
//! One PHI starts such a sum, and another after the loop gives the same constant if the loop did not run. Each would
//! have its own moves. One vector, made before the two ways part, serves both, and the host can then give all three one register.

use hashbrown::HashMap;

use super::{Assigned, Assigner};
use crate::mir::{Block, Editor, Inst, Opcode, Reg, Uniformity};

/// An input of a PHI.
#[derive(Clone, Copy)]
struct Input {
    phi: Inst,
    index: usize,
    value: Reg,
    from: Block,
}

/// How many blocks lie at most between the parting and the way around the loop, or copies after the loop.
const MOST_STEPS: usize = 4;

impl Assigner<'_, '_> {
    pub(super) fn share_starts(
        &mut self,
        scalars: &Uniformity,
        phis: &[(Block, Inst, Reg)],
    ) -> Assigned {
        // By the value that the loop hands on.
        let mut starts: HashMap<Reg, Input> = HashMap::new();
        let mut skips = Vec::new();
        for &(block, phi, result) in phis {
            if self.home(result) == self.context.banks.lanes
                && let Some((constant, other)) = self.constant_and_other(phi)
            {
                match scalars.dominates(block, other.from) {
                    true => _ = starts.insert(other.value, constant),
                    false => skips.push((handed_on(self.editor, other.value), constant)),
                }
            }
        }
        let with_start = |(sum, skip): (Reg, Input)| {
            let start = starts.remove(&sum).filter(|it| it.value == skip.value)?;
            Some([start, skip])
        };
        let pairs: Vec<[Input; 2]> = skips.into_iter().filter_map(with_start).collect();
        if pairs.is_empty() {
            return Ok(());
        }
        // The first word of the vector that was made last, by its block and its constant.
        let mut first_words: HashMap<(Block, Reg), Reg> = HashMap::new();
        let predecessors = self.editor.predecessors();
        for [start, skip] in pairs {
            let only_predecessor = |block: &Block| match predecessors[*block][..] {
                [only] => Some(only),
                _ => None,
            };
            let above = std::iter::successors(Some(skip.from), only_predecessor);
            let is_parting = |&block: &Block| scalars.dominates(block, start.from);
            let Some(parting) = above.take(MOST_STEPS).find(is_parting) else {
                continue;
            };
            let Some(mut words) = self.constant_words(start.value) else {
                continue;
            };
            // The host would merge equal vectors. It keeps these apart, as each moves its first word from the one before.
            let (place, key) = (self.editor.end_of(parting), (parting, words[0]));
            words[0] = match first_words.get(&key) {
                Some(&word) => self
                    .context
                    .lanes
                    .latch_word(self.editor, place, word, false),
                None => self.bring(place, words[0], self.context.banks.lanes)?,
            };
            first_words.insert(key, words[0]);
            let vector = self.build_in_lanes(place, self.editor.ty(start.value), &words)?;
            for input in [start, skip] {
                self.editor.set_arg(input.phi, input.index, vector);
            }
        }
        Ok(())
    }

    /// The inputs of a PHI that has two, of which one is a constant vector.
    fn constant_and_other(&self, phi: Inst) -> Option<(Input, Input)> {
        let editor = &*self.editor;
        let input = |(number, (value, from))| Input {
            phi,
            index: 2 * number,
            value,
            from,
        };
        let mut inputs = editor.incoming(phi).enumerate().map(input);
        let (first, second, None) = (inputs.next()?, inputs.next()?, inputs.next()) else {
            return None;
        };
        let is_constant = |(it, _): &(Input, Input)| self.constant_words(it.value).is_some();
        [(first, second), (second, first)]
            .into_iter()
            .find(is_constant)
    }
}

/// The value that `reg` is, before PHIs of one input and latches.
fn handed_on(editor: &Editor, reg: Reg) -> Reg {
    let source = |&reg: &Reg| {
        let maker = editor.definition(reg)?;
        let is_lone_phi = editor.is_phi(maker) && editor.incoming(maker).count() == 1;
        let is_copy = matches!(editor.opcode(maker), Opcode::Copy | Opcode::Freeze);
        editor.arg(maker, 0).filter(|_| is_lone_phi || is_copy)
    };
    let chain = std::iter::successors(Some(reg), source);
    chain.take(1 + MOST_STEPS).last().unwrap_or(reg)
}
