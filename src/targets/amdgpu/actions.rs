//! What `custom NAME` can name in AMDGPU's rules, and the actions that need no file of their own.

use super::control_flow::{self, DivergentBranches};
use super::{
    addresses, buffers, divide, float, images, inputs, integer, mode, transcendental, traps,
};
use crate::legalize::{Builder, Fill, Named, Op};
use crate::mir::Opcode::{self, *};
use crate::mir::{Flags, Operand, Reg, Ty};

const INTRINSICS: &[Opcode] = &[
    Intrinsic,
    IntrinsicWSideEffects,
    IntrinsicConvergent,
    IntrinsicConvergentWSideEffects,
];

pub(super) const ALL: &[Named] = &[
    ("divergent_if", INTRINSICS, control_flow::divergent_if),
    ("divergent_loop", INTRINSICS, control_flow::divergent_loop),
    (
        "update_by_divergent_loop",
        Opcode::ATOMIC_UPDATES,
        |b, op| b.update_by_swapping(op, &DivergentBranches),
    ),
    (
        "expand_block_divergently",
        Opcode::BLOCK_OPERATIONS,
        |b, op| b.expand_block(op, &DivergentBranches),
    ),
    (
        "swap_with_packed_operands",
        &[AtomicCmpxchg],
        swap_with_packed_operands,
    ),
    (
        "divide_by_reciprocal",
        &[Udiv, Urem, Udivrem],
        divide::divide_by_reciprocal,
    ),
    (
        "divide_signed",
        &[Sdiv, Srem, Sdivrem],
        divide::divide_signed,
    ),
    ("multiply_by_mad", &[Mul], integer::multiply_by_mad),
    (
        "pack_by_truncation",
        &[BuildVectorTrunc],
        integer::pack_by_truncation,
    ),
    ("pack_by_bank", &[BuildVectorTrunc], integer::pack_by_bank),
    (
        "count_by_find_bit",
        &[Ctlz, Cttz],
        integer::count_by_find_bit,
    ),
    ("divide_floats", &[Fdiv], float::divide),
    ("divide_fast", INTRINSICS, float::divide_fast),
    ("square_root", &[Fsqrt], float::square_root),
    (
        "clamped_inverse_root",
        INTRINSICS,
        float::clamped_inverse_root,
    ),
    ("multiply_add", &[Fmad], float::multiply_add),
    ("min_max_number", &[Fminnum, Fmaxnum], float::min_max_number),
    ("split_exponent", &[Ffrexp], float::split_exponent),
    (
        "exponential",
        &[Fexp, Fexp2, Fexp10],
        transcendental::exponential,
    ),
    (
        "logarithm",
        &[Flog, Flog2, Flog10],
        transcendental::logarithm,
    ),
    ("power", &[Fpow], transcendental::power),
    ("wave", &[Fsin, Fcos], transcendental::wave),
    (
        "access_environment",
        &[GetFpenv, SetFpenv, GetFpmode, SetFpmode],
        mode::access_environment,
    ),
    ("global_address", &[GlobalValue], addresses::global_address),
    (
        "cast_address",
        &[AddrspaceCast, Intrinsic],
        addresses::cast_address,
    ),
    (
        "through_64_bit_pointer",
        &[Load, Sextload, Zextload, Store],
        addresses::through_64_bit_pointer,
    ),
    ("preloaded", INTRINSICS, inputs::preloaded),
    ("work_item_id", INTRINSICS, inputs::work_item_id),
    (
        "implicit_argument_pointer",
        INTRINSICS,
        inputs::implicit_argument_pointer,
    ),
    ("grid_size", INTRINSICS, inputs::grid_size),
    ("wave_size", INTRINSICS, inputs::wave_size),
    ("is_in_space", INTRINSICS, inputs::is_in_space),
    ("save_stack", &[Stacksave], inputs::save_stack),
    (
        "named_register",
        &[ReadRegister, WriteRegister],
        inputs::named_register,
    ),
    ("call_trap_handler", &[Trap, Ubsantrap], traps::call_handler),
    ("call_debugger", &[Debugtrap], traps::call_debugger),
    ("end_wave", &[Trap, Ubsantrap], traps::end_wave),
    ("omit", &[Debugtrap], |_, _| {}),
    ("buffer_load", INTRINSICS, buffers::load),
    ("buffer_store", INTRINSICS, buffers::store),
    ("buffer_atomic", INTRINSICS, buffers::atomic),
    ("scalar_buffer_load", INTRINSICS, buffers::scalar_load),
    ("make_resource", INTRINSICS, buffers::make_resource),
    ("image", INTRINSICS, images::access),
    ("word_by_word", INTRINSICS, word_by_word),
    ("rename", INTRINSICS, rename),
    ("constant", INTRINSICS, constant),
];

/// The registers that an intrinsic reads, if there are `N` and it has one result of one of `types`. Otherwise refuses.
pub(super) fn operands<const N: usize>(b: &mut Builder, op: &Op, types: &[Ty]) -> Option<[Reg; N]> {
    let fits =
        matches!(op.defs(), &[def] if types.contains(&b.ty(def))) && op.arg_regs().count() == N;
    if !fits {
        b.refuse("this intrinsic has other operands, or another type of result");
    }
    fits.then(|| op.regs())
}

/// `rename(OPCODE)`
fn rename(b: &mut Builder, op: &Op) {
    let defs: Vec<Operand> = op.defs().iter().map(|&def| def.into()).collect();
    let inst = b.instruction(
        b.parameters().first().map_or("", String::as_str),
        op.flags,
        &defs,
        &op.args()[1..],
        op.mem,
    );
    b.mark_pure(inst);
}

/// `constant(N)`; with no number, the results are undefined.
fn constant(b: &mut Builder, op: &Op) {
    for &def in op.defs() {
        let value = match b
            .parameters()
            .first()
            .and_then(|number| number.parse().ok())
        {
            Some(number) => b.constant(b.ty(def), number),
            None => b.undefined(b.ty(def)),
        };
        b.define(def, value);
    }
}

/// `word_by_word(OPERANDS…)`: a lane operation moves one word, so the operands at these places are cut into words.
fn word_by_word(b: &mut Builder, op: &Op) {
    let places: Vec<usize> = b
        .parameters()
        .iter()
        .filter_map(|place| place.parse().ok())
        .collect();
    let is_data = |&place: &usize| {
        op.args()
            .get(place + 1)
            .and_then(|arg| arg.reg())
            .filter(|&reg| op.defs().first().is_some_and(|&def| b.ty(def) == b.ty(reg)))
    };
    let Some(data) = places
        .iter()
        .map(is_data)
        .collect::<Option<Vec<Reg>>>()
        .filter(|data| !data.is_empty() && op.defs().len() == 1)
    else {
        return b.refuse("the data of a lane operation has the type of its one result");
    };
    let words: Vec<Vec<Reg>> = data
        .iter()
        .map(|&reg| b.split(reg, Ty::S32, Fill::Any))
        .collect();
    let one_word = |index: usize| {
        let mut piece = op.clone();
        piece.defs_mut()[0] = b.reg(Ty::S32);
        places
            .iter()
            .zip(&words)
            .for_each(|(&place, words)| piece.args_mut()[place + 1] = words[index].into());
        b.keep(&piece);
        piece.def(0)
    };
    let results: Vec<Reg> = (0..words[0].len()).map(one_word).collect();
    let whole = b.join(b.ty(op.def(0)), &results);
    b.finish(op, whole);
}

fn swap_with_packed_operands(b: &mut Builder, op: &Op) {
    let [pointer, expected, new] = op.regs();
    let both = b.join(b.ty(new).with_lanes(2), &[new, expected]);
    b.instruction(
        "G_AMDGPU_ATOMIC_CMPXCHG",
        Flags::NONE,
        &[op.def(0).into()],
        &[pointer.into(), both.into()],
        op.mem,
    );
}
