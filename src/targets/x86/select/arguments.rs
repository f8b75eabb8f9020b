//! A call's arguments on the stack, whose stores LLVM turns into pushes.

use crate::mir::Opcode::*;
use crate::mir::{Block, Editor, Inst, InstData, Operand, Reg, name};
use crate::passes::Context;

use super::{general, general_class, is_in_sse};

/// So many copies and casts are followed from an argument to its load.
const LONGEST_CHAIN: usize = 16;

/// Pushes are far shorter than stores. LLVM makes them only of stores from one copy of the stack pointer, and its translator
/// copies that for each argument.
pub(in crate::targets::x86) fn prepare_pushes(editor: &mut Editor, _: &Context) {
    let mut blocks = Vec::new();
    let mut first_copy: Option<(Inst, Reg)> = None;
    for (start, inst) in before_calls(editor, |it| copy_of_stack_pointer(editor, it).is_some()) {
        let Some(copy) = editor.result(inst) else {
            continue;
        };
        match first_copy {
            Some((same, first)) if same == start => editor.replace_uses(copy, first),
            _ => {
                first_copy = Some((start, copy));
                blocks.extend(editor.home(start));
            }
        }
    }
    blocks.dedup();
    editor.commit();
    for block in blocks {
        end_directly_after_calls(editor, block);
    }
}

/// Nor does LLVM push unless the sequence ends directly after the call. Its translator copies the results first.
fn end_directly_after_calls(editor: &mut Editor, block: Block) {
    let mut call = None;
    for at in 0..editor.block(block).insts.len() {
        let inst = editor.block(block).insts[at];
        if editor.inst(inst).name == name!("ADJCALLSTACKUP64") {
            if let Some(call) = call.take() {
                editor.order_mut(block)[call + 1..=at].rotate_right(1);
            }
        } else if ends_arguments(editor, inst) {
            call = Some(at);
        } else if editor.opcode(inst) == Target {
            // A label that ends the range of an exception handler stays where it is.
            call = None;
        }
    }
}

/// A push may load its value itself. LLVM does that even for a volatile or atomic load, and pushes the last argument first.
/// So a fence stands between such a load and its store. It becomes no machine code.
pub(in crate::targets::x86) fn fence_ordered_arguments(editor: &mut Editor, _: &Context) {
    // The legalizer puts one of these after each such load.
    if !editor.may_have(Freeze) && !editor.may_have(ConstantFoldBarrier) {
        return;
    }
    for (_, store) in before_calls(editor, |it| stores_ordered_load(editor, it)) {
        let Some(value) = editor.arg(store, 0) else {
            continue;
        };
        let ty = editor.ty(value);
        let source = general(editor, store, value);
        let fenced = editor.reg_in_class(ty, general_class(ty));
        editor.insert(
            store,
            InstData::target(name!("ARITH_FENCE")),
            &[fenced],
            &[source],
        );
        editor.set_arg(store, 0, fenced);
    }
}

/// The wanted instructions between the start of a call's sequence and the call, each after that start. Nothing moves the
/// stack pointer there.
fn before_calls(editor: &Editor, is_wanted: impl Fn(Inst) -> bool) -> Vec<(Inst, Inst)> {
    let mut found = Vec::new();
    for &block in editor.layout() {
        let mut sequence = None;
        for &inst in &editor.block(block).insts {
            if editor.inst(inst).name == name!("ADJCALLSTACKDOWN64") {
                sequence = Some(inst);
            } else if let Some(start) = sequence {
                sequence = sequence.filter(|_| !ends_arguments(editor, inst));
                found.extend(is_wanted(inst).then_some((start, inst)));
            }
        }
    }
    found
}

/// A call, or the end of its sequence.
fn ends_arguments(editor: &Editor, inst: Inst) -> bool {
    let is_mask = |operand: &Operand| matches!(operand, Operand::RegisterMask(_));
    editor.inst(inst).name == name!("ADJCALLSTACKUP64")
        || editor.opcode(inst) == Target && editor.args(inst).iter().any(is_mask)
}

fn copy_of_stack_pointer(editor: &Editor, inst: Inst) -> Option<Reg> {
    let reads_it = editor.args(inst) == [Operand::register(name!("rsp"))];
    let is_plain = |&it: &Reg| editor.ty(it).is_pointer() && editor.reg(it).class.is_none();
    let copy = editor.result(inst).filter(is_plain);
    copy.filter(|_| editor.opcode(inst) == Copy && reads_it)
}

/// Only 32 or 64 bits in a general register are pushed.
fn stores_ordered_load(editor: &Editor, inst: Inst) -> bool {
    let is_pushed = |&it: &Reg| {
        let ty = editor.ty(it);
        matches!(ty.bits(), 32 | 64) && !ty.is_vector() && !is_in_sse(editor, it)
    };
    if editor.opcode(inst) != Store || editor.arg(inst, 0).filter(is_pushed).is_none() {
        return false;
    }
    let source = |&it: &Inst| editor.definition(editor.arg(it, 0)?);
    let is_free = |it: &Inst| {
        matches!(
            editor.opcode(*it),
            Copy | Freeze | ConstantFoldBarrier | Trunc | Anyext | Inttoptr | Ptrtoint
        )
    };
    let is_ordered = |it: Inst| {
        let mem = editor.inst(it).mem().map(|it| editor.mem(it));
        mem.is_some_and(|it| it.is_volatile() || it.is_atomic())
    };
    let makers = std::iter::successors(source(&inst), source);
    // A needless fence does no harm.
    let last = makers
        .enumerate()
        .find(|(steps, it)| *steps == LONGEST_CHAIN || !is_free(it));
    last.is_some_and(|(steps, it)| steps == LONGEST_CHAIN || is_ordered(it))
}
