//! Finds the products of the four bytes of two words in a sum, whatever its order, and makes them one dot product.

use hashbrown::HashMap;

use super::SHORT_PRODUCTS;
use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, Operand, Reg, Ty, name};

/// Which instructions a processor has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Signs {
    /// One for two signed words, and one for two unsigned.
    Alike,
    /// One that is told of each word.
    Mixed,
}

/// A word whose bytes are read, and whether they are signed.
type Bytes = (Reg, bool);

pub(super) fn gather(editor: &mut Editor, signs: Signs) {
    if !(editor.insts()).any(|inst| byte_product(editor, inst).is_some()) {
        return;
    }
    let is_last_sum = |editor: &Editor, inst: Inst| {
        let goes_on = |sum: Reg| {
            let mut users = editor.users(sum);
            users.any(|user| editor.opcode(user) == Add && is_inner_sum(editor, sum, user))
        };
        editor.opcode(inst) == Add
            && editor.result_ty(inst) == Ty::S32
            && !editor.result(inst).is_some_and(goes_on)
    };
    editor.edit_each(is_last_sum, |editor, sum| gather_in(editor, sum, signs));
}

/// Whether `value` is a sum that only `user` reads, in its own block.
fn is_inner_sum(editor: &Editor, value: Reg, user: Inst) -> bool {
    let sum = editor.defined_by(value, Add);
    editor.use_count(value) == 1 && sum.is_some_and(|sum| editor.home(sum) == editor.home(user))
}

fn terms(editor: &Editor, sum: Inst) -> Vec<Reg> {
    let mut terms = Vec::new();
    let mut waiting: Vec<Reg> = editor.sources(sum).collect();
    while let Some(value) = waiting.pop() {
        let inner = editor.definition(value);
        match inner.filter(|_| is_inner_sum(editor, value, sum)) {
            Some(inner) => waiting.extend(editor.sources(inner)),
            None => terms.push(value),
        }
    }
    terms.reverse();
    terms
}

fn gather_in(editor: &mut Editor, sum: Inst, signs: Signs) -> Option<()> {
    let mut terms: Vec<Option<Reg>> = terms(editor, sum).into_iter().map(Some).collect();
    // For two words, the term that has the product of each byte.
    let mut found: HashMap<[Bytes; 2], [Option<usize>; 4]> = HashMap::new();
    let mut pairs = Vec::new();
    for place in 0..terms.len() {
        let maker = terms[place].filter(|&it| editor.use_count(it) == 1);
        let product = maker.and_then(|it| byte_product(editor, editor.definition(it)?));
        let is_known = |([x, y], _): &([Bytes; 2], _)| signs == Signs::Mixed || x.1 == y.1;
        let Some((words, byte)) = product.filter(is_known) else {
            continue;
        };
        let places = found.entry(words).or_default();
        places[byte] = Some(place);
        if places.iter().all(Option::is_some) {
            for place in std::mem::take(places).into_iter().flatten() {
                terms[place] = None;
            }
            pairs.push(words);
        }
    }
    pairs.first()?;

    let mut others = terms.into_iter().flatten();
    let mut total = others.next().unwrap_or_else(|| editor.int(sum, Ty::S32, 0));
    for term in others {
        total = editor.compute(sum, Add, Ty::S32, &[total.into(), term.into()]);
    }
    for [x, y] in pairs {
        let flag = |is_set: bool| Operand::Imm(-i64::from(is_set));
        let (intrinsic, factors) = match (signs, x.1) {
            (Signs::Alike, true) => (name!("llvm.amdgcn.sdot4"), vec![x.0.into(), y.0.into()]),
            (Signs::Alike, false) => (name!("llvm.amdgcn.udot4"), vec![x.0.into(), y.0.into()]),
            (Signs::Mixed, _) => (
                name!("llvm.amdgcn.sudot4"),
                vec![flag(x.1), x.0.into(), flag(y.1), y.0.into()],
            ),
        };
        let clamps = flag(false);
        let args = [
            &[Operand::Intrinsic(intrinsic)],
            &factors[..],
            &[total.into(), clamps],
        ];
        total = editor.compute(sum, Intrinsic, Ty::S32, &args.concat());
    }
    editor.replace(sum, Copy, &[total.into()]);
    Some(())
}

/// The two words, and the number of the byte, if `inst` multiplies the same byte of both.
fn byte_product(editor: &Editor, inst: Inst) -> Option<([Bytes; 2], usize)> {
    let intrinsic = editor.intrinsic_name(inst);
    if editor.opcode(inst) != Mul && !SHORT_PRODUCTS.contains(intrinsic) {
        return None;
    }
    let mut factors = editor.sources(inst).map(|factor| byte(editor, factor));
    let [(x, x_byte), (y, y_byte)] = [factors.next()??, factors.next()??];
    // The unsigned product takes a negative byte for a large number.
    let keeps_signs = intrinsic != name!("llvm.amdgcn.mul.u24") || !x.1 && !y.1;
    let is_word = editor.result_ty(inst) == Ty::S32;
    (x_byte == y_byte && keeps_signs && is_word).then_some(([x.min(y), x.max(y)], x_byte))
}

/// The word that `value` is a byte of, and the number of that byte.
fn byte(editor: &Editor, value: Reg) -> Option<(Bytes, usize)> {
    let maker = editor.definition(value)?;
    let word = editor
        .arg(maker, 0)
        .filter(|&it| editor.ty(it) == Ty::S32)?;
    let number = |index: usize| match *editor.args(maker).get(index)? {
        Operand::Reg(reg, _) => editor.constant(reg),
        bare => bare.imm(),
    };
    let opcode = editor.opcode(maker);
    let first_bit = match (opcode, number(1)?) {
        (SextInreg, 8) | (And, 255) => 0,
        (Ashr | Lshr, 24) => 24,
        (Sbfx | Ubfx, at @ (0 | 8 | 16 | 24)) if number(2) == Some(8) => at,
        _ => return None,
    };
    let is_signed = matches!(opcode, SextInreg | Ashr | Sbfx);
    Some(((word, is_signed), first_bit as usize / 8))
}
