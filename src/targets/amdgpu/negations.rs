//! Float negations and magnitudes that LLVM 22's selector would fold wrongly.
//!
//! Machine IR does not tell floats from integers, and the selector turns a `G_FNEG` or `G_FABS` behind a source into a
//! modifier wherever the encoding has room. An instruction that reads an integer there ignores the modifier, or takes it
//! for another. And of two negations of a pair's lower lane, one on each side of a `G_BUILD_VECTOR`, the selector keeps
//! one. Such an operation becomes logic on the sign bit. That costs nothing, as its bits are needed anyway.

use cranelift_entity::EntitySet;

use super::editor::Editor;
use crate::mir::Opcode::*;
use crate::mir::{Function, Inst, InstData, Operand, Reg, Ty};

const PAIR: Ty = Ty::vector(2, Ty::S16);

/// The beginnings of the names of intrinsics whose modifiers are all for floats, after `llvm.amdgcn.`.
const INTRINSICS_ON_FLOATS: &[&str] = &[
    "rcp",
    "rsq",
    "sqrt",
    "exp2",
    "log",
    "sin",
    "cos",
    "tanh",
    "fract",
    "frexp.",
    "div.",
    "fmul.",
    "fma",
    "fdot2",
    "cube",
    "class",
    "fcmp",
    "cvt.pkrtz",
    "cvt.pknorm.",
    "interp.",
    "wmma.",
    "swmmac.",
];

const TARGET_ON_FLOATS: &[&str] = &[
    "G_AMDGPU_FMED3",
    "G_AMDGPU_FMIN_LEGACY",
    "G_AMDGPU_FMAX_LEGACY",
    "G_AMDGPU_RCP_IFLAG",
];

pub(super) fn keep_from_folding(function: &mut Function) {
    if !function.insts().any(|inst| changes_sign(function, inst)) {
        return;
    }
    let mut editor = Editor::new(function);
    let mut worklist: Vec<Reg> = Vec::new();
    for inst in editor.function.insts() {
        let sources = sources_without_modifiers(&editor, inst);
        worklist.extend(sources.iter().filter_map(|source| source.reg()));
    }
    let mut seen = EntitySet::new();
    let mut exposed = Vec::new();
    // The search passes more than the selector does, as LLVM's combiner may yet take away what lies between.
    while let Some(reg) = worklist.pop() {
        let Some(maker) = editor.definition(reg).filter(|&it| seen.insert(it)) else {
            continue;
        };
        if changes_sign(editor.function, maker) {
            exposed.push(maker);
        } else if !may_hand_on_bits(editor.function, maker) {
            continue;
        }
        let args = editor.function.args(maker).iter();
        worklist.extend(args.filter_map(|arg| arg.reg()));
    }
    for inst in exposed {
        change_sign_by_logic(&mut editor, inst);
    }
    editor.finish();
}

fn changes_sign(function: &Function, inst: Inst) -> bool {
    matches!(function.inst(inst).opcode, Fneg | Fabs)
}

/// The operands of `inst` that are not known to take modifiers rightly.
fn sources_without_modifiers<'e>(editor: &'e Editor, inst: Inst) -> &'e [Operand] {
    let function = &*editor.function;
    let args = function.args(inst);
    let is_safe = match function.inst(inst).opcode {
        Copy | Phi | Freeze | Select | Store | Bitcast | Trunc | Anyext => true,
        MergeValues | UnmergeValues | BuildVector | BuildVectorTrunc | ConcatVectors => true,
        // This is how an upper half is reached.
        Lshr => function
            .results(inst)
            .all(|def| function.ty(def) == Ty::S32),
        Fldexp | StrictFldexp => return args.get(1..).unwrap_or_default(),
        Fneg => {
            let source = editor.arg(inst, 0).and_then(|it| editor.definition(it));
            !source.is_some_and(|it| matches!(function.inst(it).opcode, BuildVector | Bitcast))
        }
        _ if function.is_debug(inst) => true,
        Target => TARGET_ON_FLOATS.contains(&function.opcode_name(inst)),
        opcode => match function.intrinsic(inst) {
            Some(name) => {
                let name = name.trim_start_matches("llvm.amdgcn.");
                INTRINSICS_ON_FLOATS
                    .iter()
                    .any(|start| name.starts_with(start))
            }
            None => opcode.takes_float(0),
        },
    };
    if is_safe { &[] } else { args }
}

fn may_hand_on_bits(function: &Function, inst: Inst) -> bool {
    let opcode = function.inst(inst).opcode;
    opcode.is_pure()
        && !opcode.takes_float(0)
        && !matches!(opcode, Intrinsic | Icmp | Sitofp | Uitofp)
}

fn change_sign_by_logic(editor: &mut Editor, inst: Inst) -> Option<()> {
    let result = editor.result(inst)?;
    let value = editor.arg(inst, 0)?;
    let ty = editor.function.ty(result);
    let signs: i64 = match ty {
        PAIR => (0x8000_8000_u32 as i32).into(),
        Ty::S16 | Ty::S32 | Ty::S64 => -1 << (ty.bits() - 1),
        _ => return None,
    };
    let (logic, mask) = match editor.function.inst(inst).opcode {
        Fneg => (Xor, signs),
        _ => (And, !signs),
    };
    let bits = Operand::int(ty.bits(), mask);
    let mut mask = editor.compute(inst, Constant, ty.as_scalar(), &[bits]);
    if ty == PAIR {
        mask = editor.compute(inst, Bitcast, PAIR, &[mask.into()]);
    }
    editor.insert(
        inst,
        InstData::new(logic),
        &[result],
        &[value.into(), mask.into()],
    );
    editor.remove(inst);
    Some(())
}
