//! What `custom NAME` can name in AMDGPU's rules, and the actions that need no file of their own.

use super::control_flow::{self, DivergentBranches};
use super::{
    apertures, buffers, divide, environment, float, globals, images, inputs, integer, lanes, rays,
    stack, transcendental, traps, work_groups,
};
use crate::legalize::actions;
use crate::legalize::{Builder, Named, Op};
use crate::mir::Opcode::{self, *};
use crate::mir::{Reg, Ty};

const INTRINSICS: &[Opcode] = &[
    Intrinsic,
    IntrinsicWSideEffects,
    IntrinsicConvergent,
    IntrinsicConvergentWSideEffects,
];

pub(super) const ALL: &[Named] = actions! {
    "divergent_if", INTRINSICS, control_flow::divergent_if;
    "divergent_loop", INTRINSICS, control_flow::divergent_loop;
    "update_by_divergent_loop", Opcode::ATOMIC_UPDATES, |b, op| b.update_by_swapping(op, &DivergentBranches);
    "expand_block_divergently", Opcode::BLOCK_OPERATIONS, |b, op| b.expand_block(op, &DivergentBranches);
    "swap_with_packed_operands", &[AtomicCmpxchg], swap_with_packed_operands;
    "divide_by_reciprocal", &[Udiv, Urem, Udivrem], divide::divide_by_reciprocal;
    "divide_signed", &[Sdiv, Srem, Sdivrem], divide::divide_signed;
    "multiply_by_mad", &[Mul], integer::multiply_by_mad;
    "pack_by_truncation", &[BuildVectorTrunc], integer::pack_by_truncation;
    "count_by_find_bit", &[Ctlz, Cttz], integer::count_by_find_bit;
    "divide_floats", &[Fdiv], float::divide;
    "divide_fast", INTRINSICS, float::divide_fast;
    "square_root", &[Fsqrt], float::square_root;
    "median", INTRINSICS, float::median;
    "clamped_inverse_root", INTRINSICS, float::clamped_inverse_root;
    "split_exponent", &[Ffrexp], float::split_exponent;
    "exponential", &[Fexp, Fexp2, Fexp10], transcendental::exponential;
    "logarithm", &[Flog, Flog2, Flog10], transcendental::logarithm;
    "power", &[Fpow], transcendental::power;
    "wave", &[Fsin, Fcos], transcendental::wave;
    "access_environment", &[GetFpenv, SetFpenv, GetFpmode, SetFpmode, GetRounding, SetRounding], environment::access;
    "global_address", &[GlobalValue], globals::global_address;
    "cast_address", &[AddrspaceCast, Intrinsic], apertures::cast_address;
    "through_64_bit_pointer", &[Load, Sextload, Zextload, Store], apertures::through_64_bit_pointer;
    "preloaded", INTRINSICS, inputs::preloaded;
    "work_item_id", INTRINSICS, inputs::work_item_id;
    "implicit_argument_pointer", INTRINSICS, inputs::implicit_argument_pointer;
    "grid_size", INTRINSICS, inputs::grid_size;
    "lds_kernel_id", INTRINSICS, inputs::lds_kernel_id;
    "wave_size", INTRINSICS, inputs::wave_size;
    "is_in_space", INTRINSICS, apertures::is_in_space;
    "save_stack", &[Stacksave], stack::save;
    "named_register", &[ReadRegister, WriteRegister], inputs::named_register;
    "call_trap_handler", &[Trap, Ubsantrap], traps::call_handler;
    "call_debugger", &[Debugtrap], traps::call_debugger;
    "end_wave", &[Trap, Ubsantrap], traps::end_wave;
    "omit", &[Debugtrap], |_, _| {};
    "buffer_load", INTRINSICS, buffers::load;
    "buffer_store", INTRINSICS, buffers::store;
    "buffer_atomic", INTRINSICS, buffers::atomic;
    "scalar_buffer_load", INTRINSICS, buffers::scalar_load;
    "make_resource", INTRINSICS, buffers::make_resource;
    "image", INTRINSICS, images::access;
    "word_by_word", INTRINSICS, lanes::word_by_word;
    "shuffle_by_halves", INTRINSICS, lanes::shuffle_by_halves;
    "widen_sparse_index", INTRINSICS, lanes::widen_sparse_index;
    "intersect_ray", INTRINSICS, rays::intersect;
    "intersect_wide_node", INTRINSICS, rays::intersect_wide_node;
    "grid_position", INTRINSICS, work_groups::grid_position;
    "restore_stack", &[Stackrestore], stack::restore;
    "abort_queue", &[Trap, Ubsantrap], traps::abort_queue;
    "scalar_buffer_prefetch", INTRINSICS, buffers::scalar_prefetch;
    "fill_inline", INTRINSICS, fill_inline;
    "cooperative_access", INTRINSICS, cooperative_access;
    "constant", INTRINSICS, constant;
};

/// The registers that an intrinsic reads, if there are `N` and it has one result of one of `types`. Otherwise refuses.
pub(super) fn operands<const N: usize>(b: &mut Builder, op: &Op, types: &[Ty]) -> Option<[Reg; N]> {
    let fits =
        matches!(op.defs(), &[def] if types.contains(&b.ty(def))) && op.arg_regs().count() == N;
    let reason = "this intrinsic has other operands, or another type of result";
    b.require(fits, reason).map(|()| op.regs())
}

/// `constant(N)`; with no number, the results are undefined.
fn constant(b: &mut Builder, op: &Op) {
    for &def in op.defs() {
        let value = match b.number(0) {
            Some(number) => b.constant(b.ty(def), number),
            None => b.undefined(b.ty(def)),
        };
        b.define(def, value);
    }
}

/// `llvm.memset.inline`, which LLVM's translator leaves as a call with no memory operand.
fn fill_inline(b: &mut Builder, op: &Op) {
    if let Some(fill) = b.inline_fill(op) {
        b.emit(&fill);
    }
}

/// An atomic access that several lanes make together. Its memory operand says all that sets it apart.
fn cooperative_access(b: &mut Builder, op: &Op) {
    let regs: Vec<Reg> = op.arg_regs().collect();
    let (access, mem) = match (op.defs(), &regs[..], op.mem) {
        (&[value], &[pointer], Some(mem)) => (Op::new(Load, &[value], &[pointer.into()]), mem),
        (&[], &[pointer, value], Some(mem)) => {
            (Op::new(Store, &[], &[value.into(), pointer.into()]), mem)
        }
        _ => return b.refuse("a cooperative access has a pointer, a value and a memory operand"),
    };
    b.emit(&access.with_mem(mem));
}

/// The hardware takes the new and the expected value in one register.
fn swap_with_packed_operands(b: &mut Builder, op: &Op) {
    let [pointer, expected, new] = op.regs();
    let both = b.join(b.ty(new).with_lanes(2), &[new, expected]);
    let args = [pointer.into(), both.into()];
    b.access("G_AMDGPU_ATOMIC_CMPXCHG", op.defs(), &args, op.mem);
}
