//! The banks of PHIs, which are settled before the walk, and the copies of their inputs, which are made after it.
//!
//! No mask passes through a PHI: a mask is written for all lanes at once, so each input would take three instructions
//! to merge. The lanes keep such a truth value in a word, where an input takes one instruction, or none if it is another
//! such PHI, and the execution mask does the merging.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Assigned, Assigner};
use crate::mir::{Block, Editor, Inst, Opcode, Operand, Predecessors, Reg, Ty, Uniformity};

impl Assigner<'_, '_> {
    pub(super) fn place_phis(&mut self, scalars: &Uniformity) {
        let banks = self.context.banks;
        let mut truths = Vec::new();
        for (block, phi, result) in phis(self.editor) {
            let free = match scalars.is_uniform(result) {
                true => banks.shared,
                false => banks.lanes,
            };
            let bank = self.tables.pinned(self.editor, result).unwrap_or(free);
            if self.editor.ty(result) == Ty::S1 && bank != banks.shared {
                truths.push((block, phi, result));
            } else {
                self.homes[result] = Some(bank);
            }
        }
        self.keep_in_words(&truths);
    }

    fn keep_in_words(&mut self, truths: &[(Block, Inst, Reg)]) {
        if truths.is_empty() {
            return;
        }
        let ty = self.context.subtarget.word();
        // A PHI may read a later one, so all get their new registers first.
        let mut words: HashMap<Reg, Reg> = HashMap::new();
        for &(block, phi, truth) in truths {
            let word = self.editor.add_reg(ty);
            self.homes[word] = Some(self.context.banks.lanes);
            words.insert(truth, word);
            self.editor.set_result(phi, word);
            let test = self.truth_of_word(self.editor.start_of(block), word);
            if let Some(comparison) = self.editor.definition(test) {
                self.editor.set_result(comparison, truth);
            }
        }
        let editor = &mut *self.editor;
        let mut constants = Constants::of(editor, truths.iter().map(|&(_, phi, _)| phi));
        let lanes = self.context.banks.all[self.context.banks.lanes].name;
        for &(_, phi, _) in truths {
            let inputs: SmallVec<[(Reg, Block); 4]> = editor.incoming(phi).collect();
            for (index, (input, from)) in inputs.into_iter().enumerate() {
                let end = editor.end_of(from);
                let word = if let Some(&word) = words.get(&input) {
                    word
                } else if let Some(value) = editor.constant(input) {
                    let (home, word) = constants.entry(from, value != 0);
                    *word.get_or_insert_with(|| {
                        let word = editor.int(editor.end_of(home), ty, value & 1);
                        editor.set_class(word, lanes);
                        word
                    })
                } else if editor.defined_by(input, Opcode::ImplicitDef).is_some() {
                    editor.compute(end, Opcode::ImplicitDef, ty, &[])
                } else {
                    editor.compute(end, Opcode::Zext, ty, &[input.into()])
                };
                editor.set_arg(phi, 2 * index, word);
            }
        }
        editor.commit();
    }

    /// Brings each input into the bank of its PHI, at the end of the block that it comes from.
    pub(super) fn bring_phi_inputs(&mut self, scalars: &Uniformity) -> Assigned {
        let phis = phis(self.editor);
        self.share_starts(scalars, &phis)?;
        for (_, phi, result) in phis {
            let bank = self.home(result);
            for index in (0..self.editor.args(phi).len()).step_by(2) {
                let from = self
                    .editor
                    .args(phi)
                    .get(index + 1)
                    .and_then(|it| it.block());
                let Some((input, from)) = self.editor.arg(phi, index).zip(from) else {
                    continue;
                };
                let brought = self.bring(self.editor.end_of(from), input, bank)?;
                if brought != input {
                    self.editor.set_arg(phi, index, brought);
                }
            }
        }
        Ok(())
    }
}

/// Each with its block and its result.
fn phis(editor: &Editor) -> Vec<(Block, Inst, Reg)> {
    let of_block = |&block: &Block| {
        let with_result = move |phi| Some((block, phi, editor.result(phi)?));
        editor.phis(block).filter_map(with_result)
    };
    editor.layout().iter().flat_map(of_block).collect()
}

/// The constant inputs of PHIs of truth values. Nested branches each hand on the same one, and the outermost can make
/// it for all.
struct Constants {
    /// By the block at whose end it is needed, and its value. `None` until it is made.
    words: HashMap<(Block, bool), Option<Reg>>,
    predecessors: Predecessors,
}

impl Constants {
    /// Branches that nest deeper make the constant again.
    const MOST_SHARED: usize = 8;

    fn of(editor: &Editor, phis: impl Iterator<Item = Inst>) -> Constants {
        let need = |pair: &[Operand]| {
            let is_set = editor.constant(pair[0].reg()?)? != 0;
            Some(((pair[1].block()?, is_set), None))
        };
        let inputs = phis.flat_map(|phi| editor.args(phi).chunks_exact(2));
        Constants {
            words: inputs.filter_map(need).collect(),
            predecessors: editor.predecessors(),
        }
    }

    /// The block that makes the constant for the end of `block`, and its register there.
    fn entry(&mut self, block: Block, is_set: bool) -> (Block, &mut Option<Reg>) {
        let outer = |block: &Block| {
            let [only] = self.predecessors[*block][..] else {
                return None;
            };
            self.words.contains_key(&(only, is_set)).then_some(only)
        };
        let chain = std::iter::successors(Some(block), outer).take(Self::MOST_SHARED);
        let home = chain.last().unwrap_or(block);
        (home, self.words.entry((home, is_set)).or_default())
    }
}
