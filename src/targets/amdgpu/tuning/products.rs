//! Long multiply-adds: `G_AMDGPU_MAD_U64_U32` and its signed twin.

use cranelift_entity::EntitySet;

use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, InstData, NameSet, Operand, Reg, Ty};
use crate::pipeline::Context;

pub(super) static LONG_PRODUCTS: NameSet = NameSet::new(&["G_AMDGPU_MAD_*"]);

pub(super) fn tune(editor: &mut Editor, _: &Context) {
    let products = editor.find_all(|editor, inst| LONG_PRODUCTS.contains(editor.inst(inst).name));
    if products.is_empty() {
        return;
    }
    let joined = joined_sums(editor);
    for product in products {
        take_in_addend(editor, &joined, product);
    }
}

/// Each `G_UADDE` that follows the sum which gives its carry, with nothing between them that reads that sum.
fn joined_sums(editor: &Editor) -> EntitySet<Inst> {
    let mut joined = EntitySet::new();
    for &block in editor.layout() {
        let mut low_sum: Option<[Reg; 2]> = None;
        for &inst in &editor.block(block).insts {
            let reads = |reg: Reg| editor.sources(inst).any(|source| source == reg);
            low_sum = low_sum.filter(|&[sum, _]| editor.is_debug(inst) || !reads(sum));
            match (editor.opcode(inst), editor.defs(inst)) {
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
fn take_in_addend(editor: &mut Editor, joined: &EntitySet<Inst>, product: Inst) -> Option<()> {
    let only_user = |reg: Reg, opcode| {
        let user = editor.users(reg).next()?;
        (editor.use_count(reg) == 1 && editor.opcode(user) == opcode).then_some(user)
    };
    let other_term = |sum: Inst, term: Reg| {
        let terms = [editor.arg(sum, 0)?, editor.arg(sum, 1)?];
        terms.into_iter().find(|&other| other != term)
    };
    let result = |inst: Inst, index: usize| editor.defs(inst).get(index)?.reg();
    let is_unused = |reg: Reg| editor.use_count(reg) == 0;

    let halves = only_user(result(product, 0)?, UnmergeValues)?;
    let &[Operand::Reg(low, _), Operand::Reg(high, _)] = editor.defs(halves) else {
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
    let factors = [editor.args(product)[0], editor.args(product)[1]];
    let data = InstData::target(editor.inst(product).name);

    let addend = editor.compute(high_sum, MergeValues, Ty::S64, &terms.map(Operand::from));
    let [sum, unused] = [Ty::S64, Ty::S1].map(|ty| editor.add_reg(ty));
    editor.insert(
        high_sum,
        data,
        &[sum, unused],
        &[factors[0], factors[1], addend.into()],
    );
    editor.insert(
        high_sum,
        UnmergeValues,
        &[low_result, high_result],
        &[sum.into()],
    );
    for inst in [product, halves, low_sum, high_sum] {
        editor.remove(inst);
    }
    Some(())
}
