//! Keeps the flags that PHIs carry in vector registers. The uniform ones have become words after the legalizer.
//!
//! LLVM turns each input of such an `s1` PHI into three instructions that merge lane masks, even where the input is a
//! constant, as the structurizer's are. In a vector register an input takes one instruction, or none if it is another
//! such PHI, and the execution mask does the merging.
//!
//! All such PHIs must go: LLVM may take one that stayed for uniform, and then cannot select it with a mask as its input.

use hashbrown::HashMap;

use super::phis;
use crate::mir::Opcode::*;
use crate::mir::{Block, Function, Inst, InstData, Marks, Operand, Predicate, Reg, Ty, name};
use crate::targets::amdgpu::editor::Editor;

/// Returns whether there was any.
pub(in crate::targets::amdgpu) fn keep_in_words(function: &mut Function) -> bool {
    let with_flag = |(block, phi): (Block, Inst)| {
        let flag = function
            .results(phi)
            .find(|&def| function.ty(def) == Ty::S1)?;
        (function.inst(phi).opcode == Phi).then_some((block, phi, flag))
    };
    let flags: Vec<_> = phis(function).into_iter().filter_map(with_flag).collect();
    if flags.is_empty() {
        return false;
    }
    let mut editor = Editor::new(function);
    // A PHI may read a later one, so all get their new registers first.
    let mut words: HashMap<Reg, Reg> = HashMap::new();
    for &(block, phi, flag) in &flags {
        let [word, zero] = [Ty::S32; 2].map(|ty| editor.function.add_reg(ty));
        words.insert(flag, word);
        editor.prepend(
            block,
            InstData::new(Constant),
            &[zero],
            &[Operand::int(32, 0)],
        );
        // LLVM's combiner would turn a test for inequality into a truncation, which takes a mask first.
        let args = [Predicate::Ugt.into(), word.into(), zero.into()];
        editor.prepend(block, InstData::new(Icmp), &[flag], &args);
        editor.function.operands_mut(phi)[0] = word.into();
    }
    let mut constants = Constants::of(&editor, flags.iter().map(|&(_, phi, _)| phi));
    for &(_, phi, _) in &flags {
        for index in (1..editor.function.operands(phi).len()).step_by(2) {
            if let &[Operand::Reg(input, _), Operand::Block(from), ..] =
                &editor.function.operands(phi)[index..]
            {
                let word = match (words.get(&input), editor.constant(input)) {
                    (Some(&word), _) => word,
                    (None, Some(_)) => constants.word(&mut editor, input, from),
                    (None, None) => as_word(&mut editor, input, from),
                };
                editor.function.operands_mut(phi)[index] = word.into();
            }
        }
    }
    editor.finish();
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
        let function = &*editor.function;
        let need = |pair: &[Operand]| {
            let is_set = editor.constant(pair[0].reg()?)? != 0;
            Some(((pair[1].block()?, is_set), None))
        };
        let inputs = phis.flat_map(|phi| function.args(phi).chunks_exact(2));
        let mut predecessors = HashMap::new();
        for &block in function.layout() {
            for edge in &function.block(block).successors {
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
    let number = editor.function.add_reg(Ty::S32);
    match editor.constant(truth) {
        Some(value) => {
            let value = Operand::int(32, value & 1);
            editor.append(block, InstData::new(Constant), &[number], &[value]);
        }
        None if editor.defined_by(truth, ImplicitDef).is_some() => {
            editor.append(block, InstData::new(ImplicitDef), &[number], &[]);
        }
        None => editor.append(block, InstData::new(Zext), &[number], &[truth.into()]),
    }
    let word = editor.reg_in_class(Ty::S32, "vgpr_32");
    let mut args = vec![number.into()];
    if !editor.is_constant(truth) {
        // Else LLVM may read a scalar `number` in its place, even after a loop that has overwritten it.
        args.push(Operand::Physical(name!("exec"), Marks::IMPLICIT));
    }
    editor.append(block, InstData::new(Copy), &[word], &args);
    word
}
