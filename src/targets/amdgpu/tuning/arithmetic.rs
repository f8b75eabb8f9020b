//! Takes a short product from a long one, wherever in the block that stands.

use hashbrown::HashMap;

use super::products::LONG_PRODUCTS;
use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, InstData, Operand, Reg, Ty};
use crate::pipeline::Context;
use crate::targets::amdgpu::uniformity::Uniformity;

pub(super) fn share_products(editor: &mut Editor, context: &Context) {
    let uniformity = Uniformity::shared(editor, context);
    // The long products of the block in hand, by their factors, each with its place in the block.
    let mut products: HashMap<[Reg; 2], (usize, Inst)> = HashMap::new();
    for block in editor.layout().to_vec() {
        products.clear();
        for (place, &inst) in editor.block(block).insts.iter().enumerate() {
            if let Some(factors) = long_product(editor, inst) {
                products.entry(factors).or_insert((place, inst));
            }
        }
        if products.is_empty() {
            continue;
        }
        for place in 0..editor.block(block).insts.len() {
            let inst = editor.block(block).insts[place];
            let is_vector_word =
                |def: Reg| editor.ty(def) == Ty::S32 && !uniformity.is_uniform(def);
            if editor.opcode(inst) == Mul && editor.result(inst).is_some_and(is_vector_word) {
                take_lower_half(editor, (place, inst), &mut products);
            }
        }
    }
}

fn factors(editor: &Editor, inst: Inst) -> Option<[Reg; 2]> {
    let mut factors = [editor.arg(inst, 0)?, editor.arg(inst, 1)?];
    factors.sort_unstable();
    Some(factors)
}

/// The factors, if `inst` gives their 64-bit product and adds nothing to it.
fn long_product(editor: &Editor, inst: Inst) -> Option<[Reg; 2]> {
    if !LONG_PRODUCTS.contains(editor.inst(inst).name) {
        return None;
    }
    let addend = editor.constant(editor.arg(inst, 2)?)?;
    factors(editor, inst).filter(|_| addend == 0)
}

/// A short product is the lower half of the long product of the same factors, which moves up to it if it stood later.
fn take_lower_half(
    editor: &mut Editor,
    (place, mul): (usize, Inst),
    products: &mut HashMap<[Reg; 2], (usize, Inst)>,
) -> Option<()> {
    let [x, y] = factors(editor, mul)?;
    let (long_place, long) = products.get_mut(&[x, y])?;
    let &[Operand::Reg(product, _), Operand::Reg(carry, _)] = editor.defs(*long) else {
        return None;
    };
    if *long_place > place {
        let zero = editor.int(mul, Ty::S64, 0);
        let data = InstData::target(editor.inst(*long).name);
        editor.insert(
            mul,
            data,
            &[product, carry],
            &[x.into(), y.into(), zero.into()],
        );
        editor.remove(*long);
        *long_place = place;
    }
    editor.replace(mul, Trunc, &[product.into()]);
    Some(())
}
