//! Savings that go through an instruction with two results, which a rewrite rule can neither make nor share.

use hashbrown::HashMap;

use crate::mir::Opcode::*;
use crate::mir::{Function, Inst, InstData, Operand, Reg, Ty};
use crate::targets::amdgpu::editor::Editor;
use crate::targets::amdgpu::uniformity::Uniformity;

pub(super) fn use_second_results(function: &mut Function, uniformity: &Uniformity) {
    let mut editor = Editor::new(function);
    // The long products of the block in hand, by their factors, each with its place in the block.
    let mut products: HashMap<[Reg; 2], (usize, Inst)> = HashMap::new();
    for block in editor.function.layout().to_vec() {
        let insts = editor.function.block(block).insts.clone();
        products.clear();
        for (place, &inst) in insts.iter().enumerate() {
            if let Some(factors) = long_product(&editor, inst) {
                products.entry(factors).or_insert((place, inst));
            }
        }
        for (place, &inst) in insts.iter().enumerate() {
            let is_vector_word =
                |def: Reg| editor.function.ty(def) == Ty::S32 && !uniformity.is_uniform(def);
            if !editor.result(inst).is_some_and(is_vector_word) {
                continue;
            }
            match editor.function.inst(inst).opcode {
                Add => add_as_carry(&mut editor, inst),
                Mul => take_lower_half(&mut editor, (place, inst), &mut products),
                _ => None,
            };
        }
    }
    editor.finish();
}

/// `x + zext(c)` is `x + 0` with the carry `c`, and `x + sext(c)` is `x - 0` with that borrow.
fn add_as_carry(editor: &mut Editor, add: Inst) -> Option<()> {
    let with_truth = |[word, extended]: [usize; 2]| {
        let extension = editor.definition(editor.arg(add, extended)?)?;
        let opcode = match editor.function.inst(extension).opcode {
            Zext => Uadde,
            Sext => Usube,
            _ => return None,
        };
        let truth = editor
            .arg(extension, 0)
            .filter(|&truth| editor.function.ty(truth) == Ty::S1)?;
        // Only these leave their truth in a lane mask, where a carry must be.
        let is_mask = matches!(
            editor.function.inst(editor.definition(truth)?).opcode,
            Icmp | Fcmp | Uaddo | Usubo | Uadde | Usube
        );
        is_mask.then_some((opcode, editor.arg(add, word)?, truth))
    };
    let (opcode, word, truth) = [[0, 1], [1, 0]].into_iter().find_map(with_truth)?;
    let sum = editor.result(add)?;
    let unused = editor.function.add_reg(Ty::S1);
    let zero = editor.compute(add, Constant, Ty::S32, &[Operand::int(32, 0)]);
    editor.insert(
        add,
        InstData::new(opcode),
        &[sum, unused],
        &[word.into(), zero.into(), truth.into()],
    );
    editor.remove(add);
    Some(())
}

fn factors(editor: &Editor, inst: Inst) -> Option<[Reg; 2]> {
    let mut factors = [editor.arg(inst, 0)?, editor.arg(inst, 1)?];
    factors.sort_unstable();
    Some(factors)
}

/// The factors, if `inst` gives their 64-bit product and adds nothing to it.
fn long_product(editor: &Editor, inst: Inst) -> Option<[Reg; 2]> {
    if !editor
        .function
        .opcode_name(inst)
        .starts_with("G_AMDGPU_MAD_")
    {
        return None;
    }
    let addend = editor.defined_by(editor.arg(inst, 2)?, Constant)?;
    factors(editor, inst).filter(|_| editor.function.args(addend)[0].imm() == Some(0))
}

/// A short product is the lower half of the long product of the same factors, which moves up to it if it stood later.
fn take_lower_half(
    editor: &mut Editor,
    (place, mul): (usize, Inst),
    products: &mut HashMap<[Reg; 2], (usize, Inst)>,
) -> Option<()> {
    let [x, y] = factors(editor, mul)?;
    let (long_place, long) = products.get_mut(&[x, y])?;
    let &[Operand::Reg(product, _), Operand::Reg(carry, _)] = editor.function.defs(*long) else {
        return None;
    };
    let short = editor.result(mul)?;
    if *long_place > place {
        let zero = editor.compute(mul, Constant, Ty::S64, &[Operand::int(64, 0)]);
        let mut data = InstData::new(Target);
        data.name = editor.function.inst(*long).name;
        editor.insert(
            mul,
            data,
            &[product, carry],
            &[x.into(), y.into(), zero.into()],
        );
        editor.remove(*long);
        *long_place = place;
    }
    editor.insert(mul, InstData::new(Trunc), &[short], &[product.into()]);
    editor.remove(mul);
    Some(())
}
