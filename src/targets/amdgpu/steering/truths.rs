//! Keeps the flags that PHIs carry in vector registers. The uniform ones have become words after the legalizer.
//!
//! LLVM turns each input of such an `s1` PHI into three instructions that merge lane masks, even where the input is a
//! constant, as the structurizer's are. In a vector register an input takes one instruction, or none if it is another
//! such PHI, and the execution mask does the merging.
//!
//! All such PHIs must go: LLVM may take one that stayed for uniform, and then cannot select it with a mask as its input.

use hashbrown::HashMap;

use super::flag_phis;
use crate::mir::Opcode::*;
use crate::mir::{Block, Editor, Inst, Marks, Operand, Predicate, Reg, Ty, name};

/// Returns whether there was any.
pub(in crate::targets::amdgpu) fn keep_in_words(editor: &mut Editor) -> bool {
    let flags = flag_phis(editor);
    if flags.is_empty() {
        return false;
    }
    // A PHI may read a later one, so all get their new registers first.
    let mut words: HashMap<Reg, Reg> = HashMap::new();
    for &(block, phi, flag) in &flags {
        let word = editor.add_reg(Ty::S32);
        words.insert(flag, word);
        editor.set_result(phi, word);
        let start = editor.start_of(block);
        let zero = editor.int(start, Ty::S32, 0);
        // LLVM's combiner would turn a test for inequality into a truncation, which takes a mask first.
        let args = [Predicate::Ugt.into(), word.into(), zero.into()];
        editor.insert(start, Icmp, &[flag], &args);
    }
    let mut constants = Constants::of(editor, flags.iter().map(|&(_, phi, _)| phi));
    for &(_, phi, _) in &flags {
        let inputs: Vec<(Reg, Block)> = editor.incoming(phi).collect();
        for (index, (input, from)) in inputs.into_iter().enumerate() {
            let word = match (words.get(&input), editor.constant(input)) {
                (Some(&word), _) => word,
                (None, Some(_)) => constants.word(editor, input, from),
                (None, None) => as_word(editor, input, from),
            };
            editor.set_arg(phi, 2 * index, word);
        }
    }
    editor.commit();
    true
}

/// The constant inputs of the flags. Nested branches each hand on the same one, and the outermost can make it for all.
struct Constants {
    /// By the block at whose end it is needed, and its value. `None` until it is made.
    words: HashMap<(Block, bool), Option<Reg>>,
    /// `None` for a block with several predecessors.
    predecessors: HashMap<Block, Option<Block>>,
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
        let mut predecessors = HashMap::new();
        for &block in editor.layout() {
            for edge in &editor.block(block).successors {
                let entry = predecessors.entry(edge.block);
                entry.and_modify(|only| *only = None).or_insert(Some(block));
            }
        }
        Constants {
            words: inputs.filter_map(need).collect(),
            predecessors,
        }
    }

    /// The constant `truth`, for the end of `block`.
    fn word(&mut self, editor: &mut Editor, truth: Reg, block: Block) -> Reg {
        let is_set = editor.constant(truth) != Some(0);
        let outer = |block: &Block| {
            let only = (*self.predecessors.get(block)?)?;
            self.words.contains_key(&(only, is_set)).then_some(only)
        };
        let chain = std::iter::successors(Some(block), outer).take(Self::MOST_SHARED);
        let home = chain.last().unwrap_or(block);
        let word = self.words.entry((home, is_set)).or_default();
        *word.get_or_insert_with(|| as_word(editor, truth, home))
    }
}

/// `truth` as 0 or 1, at the end of `block`. With the class, a constant goes straight into a vector register.
fn as_word(editor: &mut Editor, truth: Reg, block: Block) -> Reg {
    let end = editor.end_of(block);
    let number = match editor.constant(truth) {
        Some(value) => editor.int(end, Ty::S32, value & 1),
        None if editor.defined_by(truth, ImplicitDef).is_some() => {
            editor.compute(end, ImplicitDef, Ty::S32, &[])
        }
        None => editor.compute(end, Zext, Ty::S32, &[truth.into()]),
    };
    let word = editor.reg_in_class(Ty::S32, name!("vgpr_32"));
    let mut args = vec![number.into()];
    if !editor.is_constant(truth) {
        // Else LLVM may read a scalar `number` in its place, even after a loop that has overwritten it.
        args.push(Operand::Physical(name!("exec"), Marks::IMPLICIT));
    }
    editor.insert(end, Copy, &[word], &args);
    word
}
