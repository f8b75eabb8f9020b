//! Subtracts two singles at once. No generic form is legal, but a packed sum can negate its second source.

use crate::mir::Opcode::*;
use crate::mir::{Flags, Function, Inst, InstData, Marks, Name, Operand, Reg, Ty, Users, name};
use crate::rules::Subtarget;
use crate::targets::amdgpu::Supports;
use crate::targets::amdgpu::editor::Editor;
use crate::targets::amdgpu::uniformity::Uniformity;

const PAIR: Ty = Ty::vector(2, Ty::S32);
const PAIR_CLASS: &str = "vreg_64_align2";
/// The source modifiers with which each lane reads its own half, as it is or negated.
const AS_IT_IS: i64 = 8;
const NEGATED: i64 = 11;

pub(super) fn subtract_in_pairs(
    function: &mut Function,
    subtarget: &Subtarget,
    uniformity: &Uniformity,
) {
    if !subtarget.supports("packed_fp32_ops") || subtarget.supports("gfx12") {
        return;
    }
    let is_divergent_words =
        |def: Reg| function.ty(def).lane() == Ty::S32 && !uniformity.is_uniform(def);
    let is_build = |&inst: &Inst| {
        let result = || function.defs(inst)[0].reg();
        function.inst(inst).opcode == BuildVector && result().is_some_and(is_divergent_words)
    };
    let builds: Vec<Inst> = function.insts().filter(is_build).collect();
    if builds.is_empty() {
        return;
    }
    let users = Users::of(function);
    let mut editor = Editor::new(function);
    for build in builds {
        for lane in (0..editor.function.args(build).len()).step_by(2) {
            subtract_pair(&mut editor, &users, build, lane);
        }
    }
    editor.finish();
}

/// Where `lane` of `build` and the next are differences of neighbours, so that no word has to move.
fn subtract_pair(editor: &mut Editor, users: &Users, build: Inst, lane: usize) -> Option<()> {
    let results = [editor.arg(build, lane)?, editor.arg(build, lane + 1)?];
    let difference = |result: Reg| editor.defined_by(result, Fsub);
    let [low, high] = [difference(results[0])?, difference(results[1])?];
    let terms = |place: usize| {
        let pair = [editor.arg(low, place)?, editor.arg(high, place)?];
        are_neighbours(editor, pair).then_some(pair)
    };
    let [minuends, subtrahends] = [terms(0)?, terms(1)?];
    if !results.iter().all(|&result| users.has_one(result)) {
        return None;
    }

    let [minuends, subtrahends] = [minuends, subtrahends].map(|pair| {
        let whole = editor.compute(build, BuildVector, PAIR, &pair.map(Operand::from));
        Operand::from(editor.copy_into(build, PAIR_CLASS, whole))
    });
    let mut args = vec![
        Operand::Imm(AS_IT_IS),
        minuends,
        Operand::Imm(NEGATED),
        subtrahends,
    ];
    // There is no clamp, and the four masks that follow it only repeat the modifiers.
    args.extend([Operand::Imm(0); 5]);
    for name in ["mode", "exec"] {
        let name = Name::new(name);
        args.push(Operand::Physical(name, Marks::IMPLICIT));
    }
    let mut data = InstData::new(Target);
    data.name = name!("V_PK_ADD_F32");
    data.flags = Flags::NOFPEXCEPT;
    let written = editor.reg_in_class(PAIR, PAIR_CLASS);
    editor.insert(build, data, &[written], &args);
    let whole = editor.compute(build, Copy, PAIR, &[written.into()]);
    let unmerge = InstData::new(UnmergeValues);
    editor.insert(build, unmerge, &results, &[whole.into()]);
    editor.remove(low);
    editor.remove(high);
    Some(())
}

/// Whether the words lie in one aligned pair of registers, in this order.
fn are_neighbours(editor: &Editor, words: [Reg; 2]) -> bool {
    let is_pair = |pair: &[Operand]| pair.iter().map(|word| word.reg()).eq(words.map(Some));
    let unmerge = editor.defined_by(words[0], UnmergeValues);
    unmerge.is_some_and(|it| editor.function.defs(it).chunks(2).any(is_pair))
}
