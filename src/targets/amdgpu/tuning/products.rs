//! Long multiply-adds: `G_AMDGPU_MAD_U64_U32` and its signed twin.

use cranelift_entity::EntitySet;

use crate::mir::Opcode::*;
use crate::mir::{Function, Inst, InstData, Operand, Reg, Ty, Users};
use crate::targets::amdgpu::editor::Editor;

pub(super) fn tune(function: &mut Function) {
    let is_product = |&inst: &Inst| function.opcode_name(inst).starts_with("G_AMDGPU_MAD_");
    let products: Vec<Inst> = function.insts().filter(is_product).collect();
    if products.is_empty() {
        return;
    }
    let mut editor = Editor::new(function);
    for &product in &products {
        hide_class_of_factor(&mut editor, product);
    }
    editor.finish();

    let users = Users::of(function);
    let joined = joined_sums(function);
    let mut editor = Editor::new(function);
    for product in products {
        take_in_addend(&mut editor, &users, &joined, product);
    }
    editor.finish();
}

/// LLVM takes a product for scalar if its first factor has a class, and then cannot select it. It sees through a copy,
/// but not through a freeze.
fn hide_class_of_factor(editor: &mut Editor, product: Inst) -> Option<()> {
    let factor = editor.arg(product, 0)?;
    let copied = |&reg: &Reg| editor.arg(editor.defined_by(reg, Copy)?, 0);
    let has_class = |reg: Reg| !editor.function.reg(reg).class.is_none();
    if !std::iter::successors(Some(factor), copied)
        .take(8)
        .any(has_class)
    {
        return None;
    }
    let frozen = editor.compute(product, Freeze, Ty::S32, &[factor.into()]);
    editor.set_arg(product, 0, frozen);
    Some(())
}

/// Each `G_UADDE` that follows the sum which gives its carry, with nothing between them that reads that sum.
fn joined_sums(function: &Function) -> EntitySet<Inst> {
    let mut joined = EntitySet::new();
    for &block in function.layout() {
        let mut low_sum: Option<[Reg; 2]> = None;
        for &inst in &function.block(block).insts {
            let reads = |reg: Reg| function.args(inst).iter().any(|arg| arg.reg() == Some(reg));
            low_sum = low_sum.filter(|&[sum, _]| function.is_debug(inst) || !reads(sum));
            match (function.inst(inst).opcode, function.defs(inst)) {
                (Uaddo, &[Operand::Reg(sum, _), Operand::Reg(carry, _)]) => {
                    low_sum = Some([sum, carry])
                }
                (Uadde, _) if low_sum.is_some_and(|[_, carry]| reads(carry)) => {
                    joined.insert(inst);
                }
                _ => {}
            }
        }
    }
    joined
}

/// A product with nothing added, whose halves go only into one 64-bit sum, adds the other term itself.
fn take_in_addend(
    editor: &mut Editor,
    users: &Users,
    joined: &EntitySet<Inst>,
    product: Inst,
) -> Option<()> {
    let function = &*editor.function;
    let only_user = |reg: Reg, opcode| {
        let user = users.iter(reg).next().filter(|_| users.has_one(reg))?;
        (function.inst(user).opcode == opcode && !editor.is_removed(user)).then_some(user)
    };
    let other_term = |sum: Inst, term: Reg| {
        let terms = [editor.arg(sum, 0)?, editor.arg(sum, 1)?];
        terms.into_iter().find(|&other| other != term)
    };
    let result = |inst: Inst, index: usize| function.defs(inst).get(index)?.reg();
    let is_unused = |reg: Reg| users.iter(reg).next().is_none();

    let halves = only_user(result(product, 0)?, UnmergeValues)?;
    let &[Operand::Reg(low, _), Operand::Reg(high, _)] = function.defs(halves) else {
        return None;
    };
    let low_sum = only_user(low, Uaddo)?;
    let high_sum = only_user(high, Uadde)?;
    let low_result = result(low_sum, 0)?;
    let high_result = result(high_sum, 0)?;
    let is_one_sum = only_user(result(low_sum, 1)?, Uadde)? == high_sum
        && is_unused(result(high_sum, 1)?)
        && is_unused(result(product, 1)?);
    if !is_one_sum || editor.constant(editor.arg(product, 2)?)? != 0 || !joined.contains(high_sum) {
        return None;
    }
    let terms = [other_term(low_sum, low)?, other_term(high_sum, high)?];
    let factors = [function.args(product)[0], function.args(product)[1]];
    let mut data = InstData::new(Target);
    data.name = function.inst(product).name;

    let addend = editor.compute(high_sum, MergeValues, Ty::S64, &terms.map(Operand::from));
    let [sum, unused] = [Ty::S64, Ty::S1].map(|ty| editor.function.add_reg(ty));
    editor.insert(
        high_sum,
        data,
        &[sum, unused],
        &[factors[0], factors[1], addend.into()],
    );
    editor.insert(
        high_sum,
        InstData::new(UnmergeValues),
        &[low_result, high_result],
        &[sum.into()],
    );
    for inst in [product, halves, low_sum, high_sum] {
        editor.remove(inst);
    }
    Some(())
}
