//! Float negations and magnitudes that LLVM 22's selector would fold wrongly.
//!
//! Machine IR does not tell floats from integers, and the selector turns a `G_FNEG` or `G_FABS` behind a source into a
//! modifier wherever the encoding has room. An instruction that reads an integer there ignores the modifier, or takes it
//! for another. And of two negations of a pair's lower lane, one on each side of a `G_BUILD_VECTOR`, the selector keeps
//! one. Such an operation becomes logic on the sign bit. That costs nothing, as its bits are needed anyway.

use cranelift_entity::EntitySet;

use crate::mir::Opcode::*;
use crate::mir::{Editor, Inst, NameSet, Operand, Reg, Ty};

const PAIR: Ty = Ty::vector(2, Ty::S16);

/// Intrinsics whose modifiers are all for floats.
#[rustfmt::skip]
static INTRINSICS_ON_FLOATS: NameSet = NameSet::after("llvm.amdgcn.", &[
    "rcp*", "rsq*", "sqrt*", "exp2*", "log*", "sin*", "cos*", "tanh*", "fract*", "frexp.*",
    "div.*", "fmul.*", "fma*", "fdot2*", "cube*", "class*", "fcmp*",
    "cvt.pkrtz*", "cvt.pknorm.*", "interp.*", "wmma.*", "swmmac.*",
]);

static TARGET_ON_FLOATS: NameSet = NameSet::after(
    "G_AMDGPU_",
    &["FMED3", "FMIN_LEGACY", "FMAX_LEGACY", "RCP_IFLAG"],
);

pub(super) fn keep_from_folding(editor: &mut Editor) {
    if !editor.insts().any(|inst| changes_sign(editor, inst)) {
        return;
    }
    let mut worklist: Vec<Reg> = Vec::with_capacity(editor.reg_count());
    for &block in editor.layout() {
        for &inst in &editor.block(block).insts {
            let sources = sources_without_modifiers(editor, inst);
            worklist.extend(sources.iter().filter_map(|source| source.reg()));
        }
    }
    let mut seen = EntitySet::with_capacity(editor.insts.len());
    let mut exposed = Vec::new();
    // The search passes more than the selector does, as LLVM's combiner may yet take away what lies between.
    while let Some(reg) = worklist.pop() {
        let Some(maker) = editor.definition(reg).filter(|&it| seen.insert(it)) else {
            continue;
        };
        if changes_sign(editor, maker) {
            exposed.push(maker);
        } else if !may_hand_on_bits(editor, maker) {
            continue;
        }
        worklist.extend(editor.sources(maker));
    }
    for inst in exposed {
        change_sign_by_logic(editor, inst);
    }
    editor.commit();
}

fn changes_sign(editor: &Editor, inst: Inst) -> bool {
    matches!(editor.opcode(inst), Fneg | Fabs)
}

/// The operands of `inst` that are not known to take modifiers rightly.
fn sources_without_modifiers<'e>(editor: &'e Editor, inst: Inst) -> &'e [Operand] {
    let args = editor.args(inst);
    let is_safe = match editor.opcode(inst) {
        Copy | Phi | Freeze | Select | Store | Bitcast | Trunc | Anyext => true,
        MergeValues | UnmergeValues | BuildVector | BuildVectorTrunc | ConcatVectors => true,
        // This is how an upper half is reached.
        Lshr => editor.result_ty(inst) == Ty::S32,
        Fldexp | StrictFldexp => return args.get(1..).unwrap_or_default(),
        Fneg => {
            let source = editor.arg(inst, 0).and_then(|it| editor.definition(it));
            !source.is_some_and(|it| matches!(editor.opcode(it), BuildVector | Bitcast))
        }
        _ if editor.is_debug(inst) => true,
        Target => TARGET_ON_FLOATS.contains(editor.inst(inst).name),
        opcode if opcode.is_intrinsic() => {
            INTRINSICS_ON_FLOATS.contains(editor.intrinsic_name(inst))
        }
        opcode => opcode.takes_float(0),
    };
    if is_safe { &[] } else { args }
}

fn may_hand_on_bits(editor: &Editor, inst: Inst) -> bool {
    let opcode = editor.opcode(inst);
    opcode.is_pure()
        && !opcode.takes_float(0)
        && !matches!(opcode, Intrinsic | Icmp | Sitofp | Uitofp)
}

fn change_sign_by_logic(editor: &mut Editor, inst: Inst) -> Option<()> {
    let value = editor.arg(inst, 0)?;
    let ty = editor.result_ty(inst);
    let signs: i64 = match ty {
        PAIR => (0x8000_8000_u32 as i32).into(),
        Ty::S16 | Ty::S32 | Ty::S64 => -1 << (ty.bits() - 1),
        _ => return None,
    };
    let (logic, mask) = match editor.opcode(inst) {
        Fneg => (Xor, signs),
        _ => (And, !signs),
    };
    let mut mask = editor.int(inst, ty.as_scalar(), mask);
    if ty == PAIR {
        mask = editor.compute(inst, Bitcast, PAIR, &[mask.into()]);
    }
    editor.replace(inst, logic, &[value.into(), mask.into()]);
    Some(())
}
