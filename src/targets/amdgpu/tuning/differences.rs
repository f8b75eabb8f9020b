//! Subtracts two singles at once. No generic form is legal, but a packed sum can negate its second source.

use crate::mir::Opcode::*;
use crate::mir::{Editor, Flags, Inst, InstData, Marks, Operand, Reg, Ty, name};
use crate::pipeline::Context;
use crate::targets::amdgpu::Supports;
use crate::targets::amdgpu::uniformity::Uniformity;

const PAIR: Ty = Ty::vector(2, Ty::S32);
/// The source modifiers with which each lane reads its own half, as it is or negated.
const AS_IT_IS: i64 = 8;
const NEGATED: i64 = 11;

pub(super) fn subtract_in_pairs(editor: &mut Editor, context: &Context) {
    if !context.subtarget.supports("packed_fp32_ops") || context.subtarget.supports("gfx12") {
        return;
    }
    let uniformity = Uniformity::shared(editor, context);
    let is_build = |editor: &Editor, inst: Inst| {
        editor.opcode(inst) == BuildVector
            && editor.result_ty(inst).lane() == Ty::S32
            && uniformity.gives_divergent(editor, inst)
    };
    editor.edit_each(is_build, |editor, build| {
        for lane in (0..editor.args(build).len()).step_by(2) {
            subtract_pair(editor, build, lane);
        }
    });
}

/// Where `lane` of `build` and the next are differences of neighbours, so that no word has to move.
fn subtract_pair(editor: &mut Editor, build: Inst, lane: usize) -> Option<()> {
    let results = [editor.arg(build, lane)?, editor.arg(build, lane + 1)?];
    let difference = |result: Reg| editor.defined_by(result, Fsub);
    let [low, high] = [difference(results[0])?, difference(results[1])?];
    let terms = |place: usize| {
        let pair = [editor.arg(low, place)?, editor.arg(high, place)?];
        are_neighbours(editor, pair).then_some(pair)
    };
    let [minuends, subtrahends] = [terms(0)?, terms(1)?];
    if !results.iter().all(|&result| editor.use_count(result) == 1) {
        return None;
    }

    let class = name!("vreg_64_align2");
    let [minuends, subtrahends] = [minuends, subtrahends].map(|pair| {
        let whole = editor.compute(build, BuildVector, PAIR, &pair.map(Operand::from));
        Operand::from(editor.copy_into(build, class, whole))
    });
    let mut args = vec![
        Operand::Imm(AS_IT_IS),
        minuends,
        Operand::Imm(NEGATED),
        subtrahends,
    ];
    // There is no clamp, and the four masks that follow it only repeat the modifiers.
    args.extend([Operand::Imm(0); 5]);
    args.extend([name!("mode"), name!("exec")].map(|it| Operand::Physical(it, Marks::IMPLICIT)));
    let mut data = InstData::target(name!("V_PK_ADD_F32"));
    data.flags = Flags::NOFPEXCEPT;
    let written = editor.reg_in_class(PAIR, class);
    editor.insert(build, data, &[written], &args);
    let whole = editor.compute(build, Copy, PAIR, &[written.into()]);
    editor.insert(build, UnmergeValues, &results, &[whole.into()]);
    editor.remove(low);
    editor.remove(high);
    Some(())
}

/// Whether the words lie in one aligned pair of registers, in this order.
fn are_neighbours(editor: &Editor, words: [Reg; 2]) -> bool {
    let is_pair = |pair: &[Operand]| pair.iter().map(|word| word.reg()).eq(words.map(Some));
    let unmerge = editor.defined_by(words[0], UnmergeValues);
    unmerge.is_some_and(|it| editor.defs(it).chunks(2).any(is_pair))
}
