//! The well-typed instances of each opcode within a space of types.

use super::space::{ALIGNMENTS, Space};
use super::wording;
use crate::mir::{Function, Inst, Opcode, Slot, Ty};
use crate::pipeline::Pipeline;
use crate::rules::{Query, Rules, TableId};

/// An opcode at particular types, with its memory access if it has one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Case {
    pub opcode: Opcode,
    pub query: Query,
    /// The type that says most about it: a comparison's operands, but a shift's result.
    pub main: Ty,
}

impl Case {
    /// Such as `G_ADD s32`.
    pub fn describe(&self) -> String {
        wording::operation(self.opcode.name(), &self.query)
    }

    /// `None` for an operand that is no register.
    pub fn type_in(&self, slot: Option<Slot>) -> Option<Ty> {
        let Slot::Reg(index) = slot? else { return None };
        Some(self.query.types[usize::from(index)])
    }

    /// Its instruction in a sample.
    pub fn find_in(&self, pipeline: &Pipeline, function: &Function) -> Option<Inst> {
        function.insts().find(|&inst| {
            function.opcode(inst) == self.opcode
                && pipeline.legalizer().query_of(function, inst) == Some(self.query)
        })
    }
}

/// Whether the types of `opcode` are fixed by a target's ABI, or it needs more than registers to stand on its own.
/// Such an opcode is listed at scalars and pointers, and no function is built for it.
pub(super) fn is_target_specific(opcode: Opcode) -> bool {
    use Opcode::*;
    match opcode {
        FrameIndex | GlobalValue | ConstantPool | BlockAddr | JumpTable | PtrauthGlobalValue => {
            true
        }
        DynStackalloc | Stacksave | Stackrestore | Vastart | Vaarg | Prefetch => true,
        GetFpenv | GetFpmode | GetRounding | SetFpenv | SetFpmode | SetRounding => true,
        IndexedLoad | IndexedSextload | IndexedZextload | IndexedStore => true,
        SplatVector | StepVector | Vscale | ReadRegister | WriteRegister => true,
        Readcyclecounter | Readsteadycounter | Brindirect | Brjt => true,
        Memcpy | Memmove | Memset | MemcpyInline | Bzero => true,
        _ => opcode.type_count() == 0,
    }
}

/// The opcodes that tables are written for.
pub(crate) fn opcodes() -> impl Iterator<Item = Opcode> {
    Opcode::ALL
        .iter()
        .copied()
        .filter(|opcode| opcode.is_generic() && !opcode.is_intrinsic())
}

/// A table, with an opcode or intrinsic that it serves.
pub(super) struct Subject {
    pub name: String,
    pub table: TableId,
    pub opcode: Option<Opcode>,
}

/// Each opcode, and then each intrinsic that has a block.
pub(super) fn subjects(rules: &Rules) -> Vec<Subject> {
    let subject = |name, table, opcode| Subject {
        name,
        table,
        opcode,
    };
    let of_opcodes = opcodes().map(|it| subject(it.name().into(), rules.table(it), Some(it)));
    let intrinsics = rules.intrinsic_blocks().into_iter();
    let of_intrinsics = intrinsics.map(|(name, table)| subject(name, table, None));
    of_opcodes.chain(of_intrinsics).collect()
}

/// Those for which a function can be built.
pub(super) fn sampled_opcodes() -> Vec<Opcode> {
    opcodes().filter(|&it| !is_target_specific(it)).collect()
}

/// Also at the types that the opcode's rules name.
pub(super) fn all_cases(rules: &Rules, opcode: Opcode, space: &Space) -> Vec<Case> {
    let mentioned = rules.mentions(rules.table(opcode)).types;
    cases(rules, opcode, &space.and(&mentioned))
}

/// In the order of the space's types.
pub(crate) fn cases(rules: &Rules, opcode: Opcode, space: &Space) -> Vec<Case> {
    let table = rules.table(opcode);
    let mains = match opcode.type_count() {
        0 => &[Ty::NONE],
        _ => space.types.as_slice(),
    };
    let mut cases = Vec::new();
    for &main in mains {
        for types in type_tuples(opcode, Around { main, space }) {
            for query in accesses(opcode, Query::new(table, &types)) {
                cases.push(Case {
                    opcode,
                    query,
                    main,
                });
            }
        }
    }
    cases
}

/// A main type, and the other types that can stand beside it.
#[derive(Clone, Copy)]
struct Around<'a> {
    main: Ty,
    space: &'a Space,
}

impl Around<'_> {
    /// As many lanes as the main type has, of each width.
    fn lanes_of(self, widths: &[u32]) -> Vec<Ty> {
        widths
            .iter()
            .map(|&it| self.main.with_lane_bits(it))
            .collect()
    }

    /// As [`lanes_of`](Self::lanes_of), for the widths below the main type's.
    fn narrower(self, widths: &[u32]) -> Vec<Ty> {
        let mut types = self.lanes_of(widths);
        types.retain(|ty| ty.lane_bits() < self.main.lane_bits());
        types
    }

    fn same_or_word(self) -> Vec<Ty> {
        let mut types = vec![self.main, self.main.with_lane(self.space.word)];
        types.dedup();
        types
    }

    fn pointers(self) -> Vec<Ty> {
        self.those(Ty::is_pointer)
    }

    /// The other types that pass `test`, and of which a whole number make the main type.
    fn divisors(self, test: impl Fn(Ty) -> bool) -> Vec<Ty> {
        self.those(|ty| ty != self.main && self.main.bits().is_multiple_of(ty.bits()) && test(ty))
    }

    fn subvectors(self) -> Vec<Ty> {
        self.divisors(|ty| ty.is_vector() && ty.lane() == self.main.lane())
    }

    fn scalar_pieces(self) -> Vec<Ty> {
        const MAX_PIECES: u32 = 32;
        self.divisors(|ty| ty.is_scalar() && self.main.bits() / ty.bits() <= MAX_PIECES)
    }

    /// Scalars that fit inside the whole of the main type.
    fn fields(self) -> Vec<Ty> {
        let widths = self.space.partner_widths.iter();
        let fitting = widths.filter(|&&bits| bits < self.main.bits());
        fitting.map(|&bits| Ty::scalar(bits)).collect()
    }

    fn those(self, test: impl Fn(Ty) -> bool) -> Vec<Ty> {
        let types = self.space.types.iter().copied();
        types.filter(|&ty| test(ty)).collect()
    }
}

/// Each way to complete the main type to all the types of `opcode`; none if the opcode cannot take it.
fn type_tuples(opcode: Opcode, around: Around) -> Vec<Vec<Ty>> {
    use Opcode::*;
    let Around { main, space } = around;
    let word = space.word;
    let lane_bits = main.lane_bits();
    let is_vector = main.is_vector();
    let is_integer = main.lane().is_scalar();
    let is_float = is_integer && space.float_widths.contains(&lane_bits);
    let partners = around.lanes_of(space.partner_widths);
    let floats = around.lanes_of(&space.float_widths);
    let bools = around.lanes_of(&[1]);
    let pointers = around.pointers();

    // The main type is the only one, or it is the first or the second of two. Nothing results unless it is `allowed`.
    let alone = |allowed: bool| Vec::from_iter(allowed.then(|| vec![main]));
    let beside = |allowed: bool, others: Vec<Ty>| others.into_iter().filter(move |_| allowed);
    let first = |allowed, others| beside(allowed, others).map(|it| vec![main, it]).collect();
    let second = |allowed, others| beside(allowed, others).map(|it| vec![it, main]).collect();
    let narrower = around.narrower(space.partner_widths);
    let narrower_floats = around.narrower(&space.float_widths);
    match opcode {
        _ if opcode.type_count() == 0 => vec![Vec::new()],
        _ if is_target_specific(opcode) => target_specific_tuples(opcode, main, word),
        ImplicitDef | Phi | Freeze | ConstantFoldBarrier => alone(true),
        Constant => alone(!is_vector),
        Fconstant => alone(is_float && !is_vector),
        AssertSext | AssertZext | SextInreg => alone(is_integer && lane_bits > 1),
        AssertAlign => alone(main.is_pointer()),
        Anyext | Sext | Zext => first(is_integer, narrower),
        Trunc | TruncSsatS | TruncSsatU | TruncUsatU => second(is_integer, narrower),
        Bitcast => first(
            is_integer,
            around.divisors(|ty| ty.bits() == main.bits() && ty.lane().is_scalar()),
        ),
        Inttoptr => first(!is_integer, partners),
        Ptrtoint => second(!is_integer, partners),
        Insert => first(is_integer, around.fields()),
        Extract => second(is_integer, around.fields()),
        MergeValues => first(main.is_scalar(), around.scalar_pieces()),
        UnmergeValues if is_vector => {
            second(true, [around.subvectors(), vec![main.lane()]].concat())
        }
        UnmergeValues => second(is_integer, around.scalar_pieces()),
        BuildVector => first(is_vector, vec![main.lane()]),
        BuildVectorTrunc => first(
            is_vector && is_integer && lane_bits < word.bits(),
            vec![word],
        ),
        ConcatVectors | InsertSubvector => first(is_vector, around.subvectors()),
        ExtractSubvector => second(is_vector, around.subvectors()),
        Bswap => alone(is_integer && lane_bits.is_multiple_of(16)),
        Shl | Lshr | Ashr | Rotr | Rotl | Ushlsat | Sshlsat | Fshl | Fshr => {
            first(is_integer, around.same_or_word())
        }
        Sbfx | Ubfx => first(main.is_scalar(), around.same_or_word()),
        Uaddo | Usubo | Saddo | Ssubo | Umulo | Smulo | Uadde | Usube | Sadde | Ssube => {
            first(is_integer, bools)
        }
        Cttz | CttzZeroUndef | Ctlz | CtlzZeroUndef | Ctpop => {
            second(is_integer, around.same_or_word())
        }
        Icmp => second(true, bools),
        Scmp | Ucmp => second(is_integer, around.lanes_of(&[2, 8, 32])),
        Select if is_vector => first(true, vec![Ty::S1, bools[0]]),
        Select => first(true, bools),
        Brcond => alone(main == Ty::S1),
        Fpowi | Fldexp | StrictFldexp | Ffrexp => first(is_float, around.lanes_of(&[16, 32])),
        Fcopysign => first(is_float, floats),
        Fpext => first(is_float, narrower_floats),
        Fptrunc | IntrinsicFptruncRound => second(is_float, narrower_floats),
        Fptosi | Fptoui | FptosiSat | FptouiSat => first(is_integer, floats),
        Sitofp | Uitofp => second(is_integer, floats),
        IntrinsicLrint | Lround => second(is_float, around.lanes_of(&[32, 64])),
        IntrinsicLlrint | Llround => second(is_float, around.lanes_of(&[64])),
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
        PtrAdd | Ptrmask => first(!is_integer, around.lanes_of(&[lane_bits])),
        AddrspaceCast => {
            let others = pointers.iter().filter(|&&other| other != main.lane());
            let others = others.map(|&other| main.with_lane(other));
            first(!is_integer, others.collect())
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

pub(super) fn is_atomic_update(opcode: Opcode) -> bool {
    (Opcode::AtomicCmpxchgWithSuccess..=Opcode::AtomicrmwUsubSat).contains(&opcode)
}

fn is_atomic_size(ty: Ty) -> bool {
    !ty.is_vector() && matches!(ty.bits(), 8 | 16 | 32 | 64 | 128)
}

/// `query` with each memory access that the opcode can make at its types.
fn accesses(opcode: Opcode, query: Query) -> Vec<Query> {
    let value = query.types[0];
    let natural_align = |ty: Ty| ty.bits().div_ceil(8).next_power_of_two();
    let atomic = |mem_type| Query {
        mem_type,
        mem_align: natural_align(mem_type),
        atomic: true,
        ..query
    };
    let mut narrower = vec![Ty::S8, Ty::S16, Ty::S32];
    narrower.retain(|ty| value.is_scalar() && ty.bits() < value.bits());
    let mem_types = match opcode {
        Opcode::Load | Opcode::Store if value.bits().is_power_of_two() => {
            [narrower, vec![value]].concat()
        }
        Opcode::Load | Opcode::Store => vec![value],
        Opcode::Sextload | Opcode::Zextload => narrower,
        _ if is_atomic_update(opcode) => return vec![atomic(value)],
        _ => return vec![query],
    };
    let mut queries = Vec::new();
    for mem_type in mem_types {
        // More than its size can still matter to a small access, as it lets a load grow to a word.
        let most = natural_align(mem_type).max(4);
        for mem_align in ALIGNMENTS.into_iter().filter(|&align| align <= most) {
            queries.push(Query {
                mem_type,
                mem_align,
                ..query
            });
        }
        if is_atomic_size(mem_type) {
            queries.push(atomic(mem_type));
        }
    }
    queries
}
