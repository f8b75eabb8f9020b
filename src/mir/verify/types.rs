//! How the types, immediates and memory operands of one generic instruction must relate.

use crate::mir::{Effects, Function, Inst, MemFlags, Opcode, Operand, Ordering, Ty};

/// Fails with the rest of a sentence that starts with the opcode.
macro_rules! require {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err(fault(format_args!($($message)*)));
        }
    };
}

#[cold]
#[inline(never)]
fn fault(message: std::fmt::Arguments) -> String {
    message.to_string()
}

/// `types` has the type of each type index. The operands are known to be of the kinds that the table gives.
pub(super) fn check(
    function: &Function,
    inst: Inst,
    types: [Ty; 3],
    args: &[Operand],
) -> Result<(), String> {
    use Opcode::*;
    let data = function.inst(inst);
    let [to, from, third] = types;
    let imm = |index: usize| args[index].imm().unwrap_or(0);
    let same_lanes = to.lanes() == from.lanes() && to.is_scalable() == from.is_scalable();
    let is_pointers = |ty: Ty| ty.lane().is_pointer();
    let is_scalable = to.is_scalable() || from.is_scalable();
    let total = |count: usize, ty: Ty| count as u64 * u64::from(ty.bits());
    match data.opcode {
        Constant | Fconstant => {
            let bits = match args[0] {
                Operand::Int { bits, .. } | Operand::WideInt { bits, .. } => bits,
                Operand::Float { format, .. } => format.bits(),
                Operand::WideFloat(format, _) => format.bits(),
                _ => 0,
            };
            require!(
                !to.is_vector(),
                "cannot make the vector `{to}`; use `G_BUILD_VECTOR`"
            );
            require!(
                bits == to.bits(),
                "has a value of {bits} bits for a result of type `{to}`"
            );
        }
        Phi => {
            for pair in args.chunks(2) {
                let [Operand::Reg(reg, _), Operand::Block(_)] = *pair else {
                    return Err("takes pairs of a virtual register and a block".to_owned());
                };
                require!(
                    function.ty(reg) == to,
                    "of type `{to}` has an input of type `{}`",
                    function.ty(reg)
                );
            }
        }
        Anyext | Sext | Zext | Fpext | Trunc | Fptrunc | TruncSsatS | TruncSsatU | TruncUsatU => {
            require!(
                !is_pointers(to) && !is_pointers(from),
                "cannot take or give a pointer"
            );
            require!(
                same_lanes,
                "must keep the number of lanes, but goes from `{from}` to `{to}`"
            );
            if matches!(data.opcode, Anyext | Sext | Zext | Fpext) {
                require!(
                    to.lane_bits() > from.lane_bits(),
                    "must widen, but goes from `{from}` to `{to}`"
                );
            } else {
                require!(
                    to.lane_bits() < from.lane_bits(),
                    "must narrow, but goes from `{from}` to `{to}`"
                );
            }
        }
        Bitcast => {
            require!(
                to.is_pointer() == from.is_pointer(),
                "cannot convert between `{from}` and `{to}`: one is a pointer"
            );
            require!(
                to.bits() == from.bits(),
                "must keep the size, but goes from `{from}` to `{to}`"
            );
            let spelling = |operand: &Operand| operand.reg().map(|reg| function.reg(reg).spelling);
            let respells = || spelling(&function.defs(inst)[0]) != spelling(&args[0]);
            require!(
                to != from || respells(),
                "must change the type, but keeps `{to}`"
            );
        }
        Ptrtoint | Inttoptr | AddrspaceCast => {
            let expected = (data.opcode != Inttoptr, data.opcode != Ptrtoint);
            require!(
                same_lanes && (is_pointers(from), is_pointers(to)) == expected,
                "cannot go from `{from}` to `{to}`"
            );
            require!(
                data.opcode != AddrspaceCast || to.space() != from.space(),
                "must change the address space"
            );
        }
        PtrAdd | Ptrmask => {
            require!(is_pointers(to), "needs a pointer, not `{to}`");
            require!(
                !is_pointers(from) && same_lanes,
                "cannot apply `{from}` to `{to}`"
            );
        }
        SextInreg | AssertSext | AssertZext => {
            let limit = to.lane_bits();
            require!(
                (1..i64::from(limit)).contains(&imm(1)),
                "needs a width above 0 and below {limit}, not {}",
                imm(1)
            );
        }
        AssertAlign => require!(imm(1) >= 1, "needs an alignment of at least 1"),
        Extract | Insert => {
            let (part, whole, offset) = if data.opcode == Extract {
                (to, from, imm(1))
            } else {
                (from, to, imm(2))
            };
            require!(
                part.bits() < whole.bits(),
                "needs a part that is smaller than the whole, not `{part}` of `{whole}`"
            );
            let last = i64::from(whole.bits() - part.bits());
            require!(
                (0..=last).contains(&offset),
                "reaches outside `{whole}` with `{part}` at bit {offset}"
            );
        }
        UnmergeValues => {
            let count = function.defs(inst).len();
            require!(count >= 2, "needs at least two results");
            require!(
                total(count, to) == total(1, from),
                "cannot split `{from}` into {count} of `{to}`"
            );
            require!(
                !to.is_vector() || from.is_vector(),
                "cannot split the scalar `{from}` into vectors"
            );
        }
        MergeValues | BuildVector | BuildVectorTrunc | ConcatVectors => {
            let count = args.len();
            let fits = match data.opcode {
                MergeValues => {
                    !to.is_vector() && !from.is_vector() && total(count, from) == total(1, to)
                }
                BuildVector => to.lane() == from && count == to.lanes() as usize,
                BuildVectorTrunc => {
                    !from.is_vector()
                        && from.bits() > to.lane_bits()
                        && count == to.lanes() as usize
                }
                _ => from.is_vector() && to.is_vector() && total(count, from) == total(1, to),
            };
            require!(
                fits && count >= 2,
                "cannot make `{to}` from {count} of `{from}`"
            );
        }
        Icmp | Fcmp => {
            let is_float = matches!(args[0], Operand::Predicate(predicate) if predicate.is_float());
            require!(
                is_float == (data.opcode == Fcmp),
                "takes `{}`",
                if is_float { "intpred" } else { "floatpred" }
            );
            require!(
                same_lanes,
                "needs as many lanes in its result `{to}` as in `{from}`"
            );
        }
        Select => require!(
            !from.is_vector() || same_lanes,
            "cannot choose `{to}` by `{from}`"
        ),
        ShuffleVector => {
            let Operand::Mask(mask) = args[2] else {
                return Ok(());
            };
            let mask = function.mask(mask);
            require!(
                to.lane() == from.lane(),
                "cannot make `{to}` from lanes of `{from}`"
            );
            require!(
                mask.len() == to.lanes() as usize,
                "has a mask of {} lanes for `{to}`",
                mask.len()
            );
            let highest = mask.iter().copied().max().unwrap_or(0);
            require!(
                highest < 2 * from.lanes() as i32,
                "has no lane {highest} in two of `{from}`"
            );
        }
        ExtractVectorElt | InsertVectorElt => {
            let (vector, lane) = if data.opcode == ExtractVectorElt {
                (from, to)
            } else {
                (to, from)
            };
            require!(vector.is_vector(), "needs a vector, not `{vector}`");
            // Once it has banks, a narrow lane may come from the low part of a general register.
            let is_wider = data.opcode == InsertVectorElt
                && function.header().has_banks
                && lane.bits() > vector.lane_bits();
            require!(
                lane == vector.lane() || is_wider,
                "needs a lane of `{vector}`, not `{lane}`"
            );
            require!(third.is_scalar(), "needs a scalar index, not `{third}`");
        }
        InsertSubvector | ExtractSubvector => {
            let (part, whole, at) = if data.opcode == ExtractSubvector {
                (to, from, imm(1))
            } else {
                (from, to, imm(2))
            };
            require!(
                part.is_vector() && whole.is_vector() && part.lane() == whole.lane(),
                "cannot take `{part}` for a part of `{whole}`"
            );
            let last = i64::from(whole.lanes()) - i64::from(part.lanes());
            require!(
                is_scalable || (0..=last).contains(&at),
                "reaches outside `{whole}` with `{part}` at lane {at}"
            );
        }
        SplatVector => require!(
            to.is_vector() && !from.is_vector() && from.bits() >= to.lane_bits(),
            "cannot fill `{to}` with `{from}`"
        ),
        VectorCompress => require!(
            to.is_vector() && same_lanes,
            "cannot compress `{to}` by `{from}`"
        ),
        VecreduceSeqFadd | VecreduceSeqFmul => {
            require!(
                to.is_scalar() && from == to && third.is_vector() && third.lane() == to,
                "takes a scalar and a vector of such scalars, and gives one"
            );
        }
        opcode if (VecreduceFadd..=VecreduceUmin).contains(&opcode) => {
            require!(to.is_scalar(), "gives a scalar, not `{to}`")
        }
        IsFpclass => {
            require!(same_lanes, "needs as many lanes in `{from}` as in `{to}`");
            require!(
                (0..1 << 10).contains(&imm(1)),
                "has a bit for each of ten classes, and {} is no set of these",
                imm(1)
            );
        }
        Shl | Lshr | Ashr | Rotl | Rotr | Scmp | Ucmp => {
            require!(same_lanes, "needs as many lanes in `{from}` as in `{to}`");
        }
        Smulfix | Umulfix | Smulfixsat | Umulfixsat | Sdivfix | Udivfix | Sdivfixsat
        | Udivfixsat => {
            require!(
                (0..=i64::from(to.lane_bits())).contains(&imm(2)),
                "cannot scale `{to}` by {} bits",
                imm(2)
            );
        }
        // These may pair a vector with one scalar for all lanes.
        Fshl | Fshr | Ushlsat | Sshlsat | Sbfx | Ubfx | Fpowi | Fldexp | StrictFldexp => {
            require!(
                !is_pointers(to) && !is_pointers(from),
                "cannot take or give a pointer"
            );
            require!(
                same_lanes || !from.is_vector(),
                "needs as many lanes in `{from}` as in `{to}`"
            );
        }
        opcode if opcode.is_lanewise() => {
            require!(
                from.is_none() || same_lanes,
                "needs as many lanes in `{from}` as in `{to}`"
            );
        }
        opcode if opcode.is_intrinsic() => {
            require!(
                matches!(args.first(), Some(Operand::Intrinsic(_))),
                "must start with `intrinsic(@llvm.NAME)`"
            );
        }
        Brcond => require!(!to.is_vector(), "needs a scalar condition, not `{to}`"),
        Brindirect | Brjt | DynStackalloc | FrameIndex | GlobalValue => {
            require!(to.is_pointer(), "needs a pointer, not `{to}`")
        }
        opcode if matches!(opcode.effects(), Effects::Load | Effects::Store) => {
            return check_access(function, inst, types);
        }
        _ => {}
    }
    Ok(())
}

fn check_access(
    function: &Function,
    inst: Inst,
    [value, second, third]: [Ty; 3],
) -> Result<(), String> {
    use Opcode::*;
    let data = function.inst(inst);
    let (pointer, count) = match data.opcode {
        Memcpy | Memmove | MemcpyInline => {
            require!(
                second.is_pointer(),
                "needs a pointer to copy from, not `{second}`"
            );
            (value, 2)
        }
        Memset | Bzero | IndexedStore => (value, 1),
        AtomicCmpxchgWithSuccess => (third, 1),
        _ => (second, 1),
    };
    require!(pointer.is_pointer(), "needs a pointer, not `{pointer}`");
    let wanted = if count == 1 {
        "one memory operand, such as `:: (load (s32))`"
    } else {
        "two memory operands"
    };
    require!(data.mem_count == count, "needs {wanted}");
    let Some(mem) = data.mem().map(|mem| function.mem(mem)) else {
        return Ok(());
    };
    let size = mem.ty;
    let ordering = mem.ordering;
    match data.opcode {
        Load | Sextload | Zextload => {
            require!(
                mem.flags.contains(MemFlags::LOAD),
                "needs a memory operand that says `load`"
            );
            require!(
                !matches!(ordering, Ordering::Release | Ordering::AcqRel),
                "cannot have release ordering"
            );
            require!(
                mem.bytes() <= value.bits().div_ceil(8),
                "cannot read `{size}` into the smaller `{value}`"
            );
            require!(
                data.opcode == Load || size.bits() < value.bits(),
                "must read less than its result `{value}`, not `{size}`"
            );
        }
        Store => {
            require!(
                mem.flags.contains(MemFlags::STORE),
                "needs a memory operand that says `store`"
            );
            require!(
                !matches!(ordering, Ordering::Acquire | Ordering::AcqRel),
                "cannot have acquire ordering"
            );
            require!(
                mem.bytes() <= value.bits().div_ceil(8),
                "cannot write `{size}` from the smaller `{value}`"
            );
        }
        _ => {}
    }
    Ok(())
}
