//! Accesses whose descriptors are loaded through pointers that differ between lanes.
//!
//! The hardware reads a descriptor from scalar registers. Left alone, LLVM loads it into vector registers, and loops
//! over the values that the lanes hold, comparing all eight words. Looping over the pointers compares two, and leaves the
//! load to the scalar unit:
//!
//! ```text
//! repeat { first = readfirstlane(pointer); result = access(load(first)) } until first == pointer
//! ```

use super::control_flow::DivergentBranches;
use crate::legalize::{Branching, Builder, Op};
use crate::mir::Opcode::*;
use crate::mir::{MemData, MemFlags, Operand, Predicate, Reg, Ty};

const CONSTANT_SPACE: u32 = 4;
/// How many definitions back a pointer is followed.
const MOST_STEPS: u32 = 6;

/// A descriptor that was loaded from constant memory.
struct Loaded {
    /// Among the arguments of the access.
    place: usize,
    ty: Ty,
    mem: MemData,
    /// It lies a constant `offset` past `base`, which differs between lanes.
    base: Reg,
    offset: i64,
}

/// Emits a read with `args`, and returns its result. A lane may read through other lanes' descriptors first, which is
/// harmless: it leaves the loop with the result for its own.
pub(super) fn read(
    b: &mut Builder,
    args: &[Operand],
    ty: Ty,
    emit: impl Fn(&mut Builder, &[Operand]) -> Reg,
) -> Reg {
    let descriptors = loaded_by_lane(b, args);
    if descriptors.is_empty() {
        return emit(b, args);
    }
    let nothing = b.undefined(ty);
    DivergentBranches.repeat_until(b, nothing, &mut |b, _| {
        let (args, is_own) = for_first_lane(b, args, &descriptors);
        (emit(b, &args), is_own)
    })
}

/// Emits a write with `args`. Each lane makes it once, through its own descriptors.
pub(super) fn write(b: &mut Builder, args: &[Operand], emit: impl Fn(&mut Builder, &[Operand])) {
    let descriptors = loaded_by_lane(b, args);
    if descriptors.is_empty() {
        return emit(b, args);
    }
    let nothing = b.undefined(Ty::S32);
    DivergentBranches.repeat_until(b, nothing, &mut |b, _| {
        let (args, is_own) = for_first_lane(b, args, &descriptors);
        DivergentBranches.only_if(b, is_own, &mut |b| emit(b, &args));
        (nothing, is_own)
    });
}

/// The descriptors are the last one or two registers of `args`.
fn loaded_by_lane(b: &Builder, args: &[Operand]) -> Vec<Loaded> {
    let registers = args
        .iter()
        .enumerate()
        .rev()
        .filter_map(|(place, arg)| Some((place, arg.reg()?)));
    let descriptors = registers
        .take(2)
        .take_while(|&(_, reg)| b.ty(reg).bits() >= 128);
    descriptors
        .filter_map(|(place, reg)| Loaded::of(b, place, reg))
        .collect()
}

impl Loaded {
    fn of(b: &Builder, place: usize, descriptor: Reg) -> Option<Loaded> {
        let function = b.function();
        let load = b
            .definition(descriptor)
            .filter(|&inst| function.inst(inst).opcode == Load)?;
        let mem = *function.mem(function.inst(load).mem()?);
        let pointer = function.args(load)[0].reg()?;
        let is_plain = !mem.is_volatile() && !mem.is_atomic() && mem.align() >= 4;
        let sum = b
            .definition(pointer)
            .filter(|&inst| function.inst(inst).opcode == PtrAdd);
        let terms = |sum| {
            let args = function.args(sum);
            Some((args[0].reg()?, b.constant_value(args[1].reg()?)? as i64))
        };
        let (base, offset) = sum.and_then(terms).unwrap_or((pointer, 0));
        let ty = b.ty(descriptor);
        let is_constant =
            b.ty(pointer).space() == CONSTANT_SPACE && mem.flags.contains(MemFlags::INVARIANT);
        (is_plain && is_constant && differs_by_lane(b, base, MOST_STEPS)).then_some(Loaded {
            place,
            ty,
            mem,
            base,
            offset,
        })
    }
}

/// Whether `reg` is computed from a vector register of the function's inputs.
fn differs_by_lane(b: &Builder, reg: Reg, steps: u32) -> bool {
    let function = b.function();
    let Some(inst) = b.definition(reg).filter(|_| steps > 0) else {
        return false;
    };
    let opcode = function.inst(inst).opcode;
    let hands_on = matches!(opcode, Copy | Load)
        || opcode.is_pure() && !opcode.is_intrinsic() && opcode != Phi;
    let differs = |arg: &Operand| match *arg {
        Operand::Physical(name, _) => function.text(name).starts_with("vgpr"),
        Operand::Reg(source, _) => differs_by_lane(b, source, steps - 1),
        _ => false,
    };
    hands_on && function.args(inst).iter().take(3).any(differs)
}

/// `args` with the descriptors of the first active lane, and whether those are this lane's too.
fn for_first_lane(
    b: &mut Builder,
    args: &[Operand],
    descriptors: &[Loaded],
) -> (Vec<Operand>, Reg) {
    let mut args = args.to_vec();
    let mut is_own = b.constant(Ty::S1, 1);
    let mut firsts: Vec<(Reg, Reg)> = Vec::new();
    for descriptor in descriptors {
        let known = firsts.iter().find(|(base, _)| *base == descriptor.base);
        let first = known.map(|(_, first)| *first).unwrap_or_else(|| {
            let first = b.reg(b.ty(descriptor.base));
            let name = Operand::Intrinsic(b.name("llvm.amdgcn.readfirstlane"));
            b.emit(&Op::new(
                IntrinsicConvergent,
                &[first],
                &[name, descriptor.base.into()],
            ));
            let is_same = b.compare(Predicate::Eq, first, descriptor.base);
            is_own = b.and(is_own, is_same);
            firsts.push((descriptor.base, first));
            first
        });
        // LLVM loads through the scalar unit only from a place that it knows to be the same for all lanes.
        let flags = MemFlags::INVARIANT | MemFlags::LOAD;
        let mut mem = MemData::new(
            flags,
            descriptor.mem.ty,
            descriptor.mem.align(),
            CONSTANT_SPACE,
        );
        mem.base = b.name("constant-pool");
        let pointer = b.offset(first, descriptor.offset);
        args[descriptor.place] = b.load(Load, descriptor.ty, pointer, mem).into();
    }
    (args, is_own)
}
