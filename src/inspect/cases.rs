//! The well-typed instances of each opcode within a space of types.

use super::space::{FLOAT_WIDTHS, Space};
use crate::mir::{Opcode, Ty};
use crate::rules::{Query, Rules};

/// An opcode at particular types, with its memory access if it has one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Case {
    pub opcode: Opcode,
    pub query: Query,
    /// The type that says most about it: a comparison's operands, but a shift's result.
    pub main: Ty,
}

/// Whether the types of `opcode` are fixed by a target's ABI, or it needs more than registers to stand on its own.
/// Such an opcode is listed at scalars and pointers, and no function is built for it.
pub(super) fn is_target_specific(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        FrameIndex | GlobalValue | ConstantPool | BlockAddr | JumpTable | PtrauthGlobalValue
    ) || matches!(
        opcode,
        DynStackalloc | Stacksave | Stackrestore | Vastart | Vaarg | Prefetch
    ) || matches!(
        opcode,
        GetFpenv | GetFpmode | GetRounding | SetFpenv | SetFpmode | SetRounding
    ) || matches!(
        opcode,
        IndexedLoad | IndexedSextload | IndexedZextload | IndexedStore
    ) || matches!(
        opcode,
        SplatVector | StepVector | Vscale | ReadRegister | WriteRegister
    ) || matches!(
        opcode,
        Readcyclecounter | Readsteadycounter | Brindirect | Brjt
    ) || matches!(opcode, Memcpy | Memmove | Memset | MemcpyInline | Bzero)
        || opcode.type_count() == 0
}

/// The opcodes that tables are written for.
pub(super) fn opcodes() -> impl Iterator<Item = Opcode> {
    Opcode::ALL
        .iter()
        .copied()
        .filter(|opcode| opcode.is_generic() && !opcode.is_intrinsic())
}

pub(super) fn cases(rules: &Rules, opcode: Opcode, space: &Space) -> Vec<Case> {
    let table = rules.table(opcode);
    let mut cases = Vec::new();
    for &main in if opcode.type_count() == 0 {
        &[Ty::NONE]
    } else {
        space.types.as_slice()
    } {
        for types in type_tuples(opcode, main, space, rules.word()) {
            let queries = accesses(opcode, Query::new(table, &types), space);
            cases.extend(queries.into_iter().map(|query| Case {
                opcode,
                query,
                main,
            }));
        }
    }
    cases
}

/// Each way to complete `main` to all the types of `opcode`; none if the opcode cannot take it.
fn type_tuples(opcode: Opcode, main: Ty, space: &Space, word: Ty) -> Vec<Vec<Ty>> {
    use Opcode::*;
    let is_integer = main.lane().is_scalar();
    let lane_bits = main.lane_bits();
    let is_vector = main.is_vector();
    let is_float = is_integer && FLOAT_WIDTHS.contains(&lane_bits);
    let lanes_of = |widths: &[u32]| {
        widths
            .iter()
            .map(|&bits| main.with_lane_bits(bits))
            .collect::<Vec<_>>()
    };
    let partners = lanes_of(space.partner_widths);
    let floats = lanes_of(&FLOAT_WIDTHS);
    let bools = lanes_of(&[1]);
    let those = |types: &[Ty], test: &dyn Fn(Ty) -> bool| {
        types
            .iter()
            .copied()
            .filter(|&ty| test(ty))
            .collect::<Vec<_>>()
    };
    let narrower = |types: &[Ty]| those(types, &|ty| ty.lane_bits() < lane_bits);
    let pointers = those(&space.types, &Ty::is_pointer);
    let same_or_word = || {
        if lane_bits == word.bits() {
            vec![main]
        } else {
            vec![main, main.with_lane(word)]
        }
    };
    let parts = |test: &dyn Fn(Ty) -> bool| {
        those(&space.types, &|ty| {
            ty != main && main.bits().is_multiple_of(ty.bits()) && test(ty)
        })
    };
    let subvectors = || parts(&|ty| ty.is_vector() && ty.lane() == main.lane());

    let alone = |allowed: bool| {
        if allowed {
            vec![vec![main]]
        } else {
            Vec::new()
        }
    };
    let first = |allowed: bool, others: Vec<Ty>| {
        others
            .into_iter()
            .filter(|_| allowed)
            .map(|other| vec![main, other])
            .collect()
    };
    let second = |allowed: bool, others: Vec<Ty>| {
        others
            .into_iter()
            .filter(|_| allowed)
            .map(|other| vec![other, main])
            .collect()
    };
    match opcode {
        _ if opcode.type_count() == 0 => vec![Vec::new()],
        _ if is_target_specific(opcode) => target_specific_tuples(opcode, main, word),
        ImplicitDef | Phi | Freeze | ConstantFoldBarrier => alone(true),
        Constant => alone(!is_vector),
        Fconstant => alone(is_float && !is_vector),
        AssertSext | AssertZext | SextInreg => alone(is_integer && lane_bits > 1),
        AssertAlign => alone(main.is_pointer()),
        Anyext | Sext | Zext => first(is_integer, narrower(&partners)),
        Trunc | TruncSsatS | TruncSsatU | TruncUsatU => second(is_integer, narrower(&partners)),
        Bitcast => first(
            is_integer,
            parts(&|ty| ty.bits() == main.bits() && ty.lane().is_scalar()),
        ),
        Inttoptr => first(!is_integer, partners),
        Ptrtoint => second(!is_integer, partners),
        Insert => first(is_integer, narrower_than(main, space)),
        Extract => second(is_integer, narrower_than(main, space)),
        MergeValues => first(
            main.is_scalar(),
            parts(&|ty| ty.is_scalar() && main.bits() / ty.bits() <= 32),
        ),
        UnmergeValues if is_vector => second(true, [subvectors(), vec![main.lane()]].concat()),
        UnmergeValues => second(
            is_integer,
            parts(&|ty| ty.is_scalar() && main.bits() / ty.bits() <= 32),
        ),
        BuildVector => first(is_vector, vec![main.lane()]),
        BuildVectorTrunc => first(
            is_vector && is_integer && lane_bits < word.bits(),
            vec![word],
        ),
        ConcatVectors | InsertSubvector => first(is_vector, subvectors()),
        ExtractSubvector => second(is_vector, subvectors()),
        Bswap => alone(is_integer && lane_bits.is_multiple_of(16)),
        Shl | Lshr | Ashr | Rotr | Rotl | Ushlsat | Sshlsat | Fshl | Fshr => {
            first(is_integer, same_or_word())
        }
        Sbfx | Ubfx => first(main.is_scalar(), same_or_word()),
        Uaddo | Usubo | Saddo | Ssubo | Umulo | Smulo | Uadde | Usube | Sadde | Ssube => {
            first(is_integer, bools)
        }
        Cttz | CttzZeroUndef | Ctlz | CtlzZeroUndef | Ctpop => second(is_integer, same_or_word()),
        Icmp => second(true, bools),
        Scmp | Ucmp => second(is_integer, lanes_of(&[2, 8, 32])),
        Select => first(
            true,
            if is_vector {
                vec![Ty::S1, bools[0]]
            } else {
                bools
            },
        ),
        Brcond => alone(main == Ty::S1),
        Fpowi | Fldexp | StrictFldexp | Ffrexp => first(is_float, lanes_of(&[16, 32])),
        Fcopysign => first(is_float, floats),
        Fpext => first(is_float, narrower(&floats)),
        Fptrunc | IntrinsicFptruncRound => second(is_float, narrower(&floats)),
        Fptosi | Fptoui | FptosiSat | FptouiSat => first(is_integer, floats),
        Sitofp | Uitofp => second(is_integer, floats),
        IntrinsicLrint | Lround => second(is_float, lanes_of(&[32, 64])),
        IntrinsicLlrint | Llround => second(is_float, lanes_of(&[64])),
        IsFpclass | Fcmp => second(is_float, bools),
        _ if (Fadd..=StrictFldexp).contains(&opcode) => alone(is_float),
        InsertVectorElt if is_vector => vec![vec![main, main.lane(), word]],
        ExtractVectorElt if is_vector => vec![vec![main.lane(), main, word]],
        VecreduceSeqFadd | VecreduceSeqFmul if is_vector && is_float => {
            vec![vec![main.lane(), main.lane(), main]]
        }
        InsertVectorElt | ExtractVectorElt | VecreduceSeqFadd | VecreduceSeqFmul => Vec::new(),
        ShuffleVector => first(is_vector, vec![main, main.with_lanes(main.lanes() + 1)]),
        VectorCompress => first(is_vector, bools),
        _ if (VecreduceFadd..=VecreduceFminimum).contains(&opcode) => {
            second(is_vector && is_float, vec![main.lane()])
        }
        _ if (VecreduceAdd..=VecreduceUmin).contains(&opcode) => {
            second(is_vector && is_integer, vec![main.lane()])
        }
        PtrAdd | Ptrmask => first(!is_integer, lanes_of(&[lane_bits])),
        AddrspaceCast => {
            let others = pointers.iter().filter(|&&other| other != main.lane());
            first(
                !is_integer,
                others.map(|&other| main.with_lane(other)).collect(),
            )
        }
        Load | Store => first(true, pointers),
        Sextload | Zextload => first(main.is_scalar(), pointers),
        AtomicCmpxchgWithSuccess if is_atomic_size(main) => pointers
            .iter()
            .map(|&pointer| vec![main, Ty::S1, pointer])
            .collect(),
        AtomicCmpxchg | AtomicrmwXchg => first(is_atomic_size(main), pointers),
        _ if (AtomicrmwFadd..=AtomicrmwFminimum).contains(&opcode) => {
            first(is_float && is_atomic_size(main.as_scalar()), pointers)
        }
        _ if is_atomic_update(opcode) => first(is_integer && is_atomic_size(main), pointers),
        _ => alone(is_integer),
    }
}

fn target_specific_tuples(opcode: Opcode, main: Ty, word: Ty) -> Vec<Vec<Ty>> {
    use Opcode::*;
    let is_about_addresses = (FrameIndex..=Brjt).contains(&opcode);
    if main.is_vector() || main.is_pointer() != is_about_addresses {
        return Vec::new();
    }
    vec![match opcode {
        Memcpy | Memmove | MemcpyInline => vec![main, main, main.as_scalar()],
        Memset => vec![main, Ty::S8, main.as_scalar()],
        IndexedLoad | IndexedSextload | IndexedZextload => vec![word, main, main.as_scalar()],
        IndexedStore => vec![main, word, main.as_scalar()],
        Vaarg => vec![word, main],
        _ => [main, main.as_scalar()]
            .into_iter()
            .take(opcode.type_count())
            .collect(),
    }]
}

fn narrower_than(whole: Ty, space: &Space) -> Vec<Ty> {
    space
        .partner_widths
        .iter()
        .filter(|&&bits| bits < whole.bits())
        .map(|&bits| Ty::scalar(bits))
        .collect()
}

pub(super) fn is_atomic_update(opcode: Opcode) -> bool {
    (Opcode::AtomicCmpxchgWithSuccess..=Opcode::AtomicrmwUsubSat).contains(&opcode)
}

fn is_atomic_size(ty: Ty) -> bool {
    !ty.is_vector() && matches!(ty.bits(), 8 | 16 | 32 | 64 | 128)
}

/// `query` with each memory access that the opcode can make at its types.
fn accesses(opcode: Opcode, query: Query, space: &Space) -> Vec<Query> {
    let value = query.types[0];
    let natural = |ty: Ty| ty.bits().div_ceil(8).next_power_of_two();
    let atomic = |mem_type| Query {
        mem_type,
        mem_align: natural(mem_type),
        atomic: true,
        ..query
    };
    let narrower = || {
        [8, 16, 32]
            .into_iter()
            .filter(|&bits| value.is_scalar() && bits < value.bits())
            .map(Ty::scalar)
    };
    let mem_types: Vec<Ty> = match opcode {
        Opcode::Load | Opcode::Store => narrower()
            .filter(|_| value.bits().is_power_of_two())
            .chain([value])
            .collect(),
        Opcode::Sextload | Opcode::Zextload => narrower().collect(),
        _ if is_atomic_update(opcode) => return vec![atomic(value)],
        _ => return vec![query],
    };
    let mut queries = Vec::new();
    for mem_type in mem_types {
        let alignments = space
            .alignments
            .iter()
            .filter(|&&align| align <= natural(mem_type).max(4));
        queries.extend(alignments.map(|&mem_align| Query {
            mem_type,
            mem_align,
            ..query
        }));
        queries.extend(is_atomic_size(mem_type).then(|| atomic(mem_type)));
    }
    queries
}
