//! The names and signatures of the functions of libm, libgcc and libatomic that stand in for generic operations.

use crate::mir::Opcode::{self, *};
use crate::mir::{Ordering, Ty};
use crate::semantics::named;

/// The arguments and the result of a library function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signature {
    /// In C's order.
    pub arguments: Vec<Passed>,
    /// `None` for `void`.
    pub result: Option<Passed>,
}

/// An argument or a result, with what a calling convention asks of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Passed {
    /// A scalar or a pointer.
    pub ty: Ty,
    /// Whether its C type is a floating one.
    pub is_float: bool,
    /// Whether its C type is a signed integer.
    pub is_signed: bool,
}

impl Passed {
    const INT: Passed = Passed::integer(Ty::S32, true);
    const BOOL: Passed = Passed::integer(Ty::S8, false);

    const fn integer(ty: Ty, is_signed: bool) -> Passed {
        Passed {
            ty,
            is_float: false,
            is_signed,
        }
    }

    const fn float(ty: Ty) -> Passed {
        Passed {
            ty,
            is_float: true,
            is_signed: false,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Behaviour {
    Pure(Opcode),
    /// -1, 0 or 1.
    Compare {
        if_unordered: i64,
    },
    Unordered,
    Parity,
    FirstSet,
    /// Returns the first result, and stores the second, of this type, through the last argument.
    SecondByAddress(Opcode, Ty),
    SineAndCosine,
    Copy,
    Move,
    Fill,
    Zero,
    Load,
    Store,
    FetchAndApply(Opcode),
    ApplyAndFetch(Opcode),
    /// Takes the expected value by address, and stores the old one there.
    CompareExchange,
    SwapForValue,
    SwapForSuccess,
    /// The outlined atomics take the address last.
    OutlinedSwap,
    OutlinedApply(Opcode),
    OutlinedClear,
}

pub(super) struct Routine {
    pub signature: Signature,
    pub behaviour: Behaviour,
    /// That of its accesses, unless an argument gives it.
    pub ordering: Ordering,
    pub ordering_argument: Option<usize>,
}

impl Routine {
    fn new(
        behaviour: Behaviour,
        arguments: &[Passed],
        result: impl Into<Option<Passed>>,
    ) -> Routine {
        let (arguments, result) = (arguments.to_vec(), result.into());
        Routine {
            signature: Signature { arguments, result },
            behaviour,
            ordering: Ordering::NotAtomic,
            ordering_argument: None,
        }
    }
}

/// Functions whose arguments and result all have one floating type, by their names on doubles.
const MATH: [(&str, Opcode); 36] = [
    ("fmod", Frem),
    ("pow", Fpow),
    ("atan2", Fatan2),
    ("fmin", Fminnum),
    ("fmax", Fmaxnum),
    ("fminimum", Fminimum),
    ("fmaximum", Fmaximum),
    ("fminimum_num", Fminimumnum),
    ("fmaximum_num", Fmaximumnum),
    ("copysign", Fcopysign),
    ("fabs", Fabs),
    ("fma", Fma),
    ("sqrt", Fsqrt),
    ("exp", Fexp),
    ("exp2", Fexp2),
    ("exp10", Fexp10),
    ("log", Flog),
    ("log2", Flog2),
    ("log10", Flog10),
    ("sin", Fsin),
    ("cos", Fcos),
    ("tan", Ftan),
    ("asin", Fasin),
    ("acos", Facos),
    ("atan", Fatan),
    ("sinh", Fsinh),
    ("cosh", Fcosh),
    ("tanh", Ftanh),
    ("ceil", Fceil),
    ("floor", Ffloor),
    ("trunc", IntrinsicTrunc),
    ("round", IntrinsicRound),
    ("roundeven", IntrinsicRoundeven),
    ("rint", Frint),
    ("nearbyint", Fnearbyint),
    ("__exp10", Fexp10),
];

const ATOMIC_OPERATIONS: [(&str, Opcode); 10] = [
    ("add", AtomicrmwAdd),
    ("sub", AtomicrmwSub),
    ("and", AtomicrmwAnd),
    ("or", AtomicrmwOr),
    ("xor", AtomicrmwXor),
    ("nand", AtomicrmwNand),
    ("min", AtomicrmwMin),
    ("max", AtomicrmwMax),
    ("umin", AtomicrmwUmin),
    ("umax", AtomicrmwUmax),
];

/// GCC's machine modes: the width of each, and whether it is a float.
const MODES: [(&str, u32, bool); 10] = [
    ("qi", 8, false),
    ("hi", 16, false),
    ("si", 32, false),
    ("di", 64, false),
    ("ti", 128, false),
    ("hf", 16, true),
    ("sf", 32, true),
    ("df", 64, true),
    ("xf", 80, true),
    ("tf", 128, true),
];

/// The types of C that differ between targets.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub pointer: Ty,
    pub long_double: Ty,
}

impl Layout {
    pub fn routine(self, symbol: &str) -> Option<Routine> {
        if let Some(name) = symbol.strip_prefix("__atomic_") {
            self.atomic(name)
        } else if let Some(name) = symbol.strip_prefix("__sync_") {
            self.sync(name)
        } else if let Some(name) = symbol.strip_prefix("__aarch64_") {
            self.outlined(name)
        } else {
            self.string(symbol)
                .or_else(|| self.math(symbol))
                .or_else(|| self.runtime(symbol.strip_prefix("__")?))
        }
    }

    fn address(self) -> Passed {
        Passed::integer(self.pointer, false)
    }

    fn string(self, symbol: &str) -> Option<Routine> {
        let address = self.address();
        let size = Passed::integer(self.pointer.as_scalar(), false);
        Some(match symbol {
            "memcpy" => Routine::new(Behaviour::Copy, &[address, address, size], address),
            "memmove" => Routine::new(Behaviour::Move, &[address, address, size], address),
            "memset" => Routine::new(Behaviour::Fill, &[address, Passed::INT, size], address),
            "bzero" | "__bzero" => Routine::new(Behaviour::Zero, &[address, size], None),
            _ => return None,
        })
    }

    fn math(self, symbol: &str) -> Option<Routine> {
        let suffixes = [
            ("", Ty::S64),
            ("f", Ty::S32),
            ("l", self.long_double),
            ("f128", Ty::scalar(128)),
        ];
        suffixes
            .into_iter()
            .find_map(|(suffix, ty)| self.math_on(symbol.strip_suffix(suffix)?, Passed::float(ty)))
    }

    fn math_on(self, name: &str, float: Passed) -> Option<Routine> {
        let long = Passed::integer(self.pointer.as_scalar(), true);
        let long_long = Passed::integer(Ty::S64, true);
        let address = self.address();
        let pure = |opcode, arguments: &[Passed], result| {
            Routine::new(Behaviour::Pure(opcode), arguments, result)
        };
        let split = |opcode, second| {
            Routine::new(
                Behaviour::SecondByAddress(opcode, second),
                &[float, address],
                float,
            )
        };
        Some(match name {
            "ldexp" | "scalbn" => pure(Fldexp, &[float, Passed::INT], float),
            "lround" => pure(Lround, &[float], long),
            "llround" => pure(Llround, &[float], long_long),
            "lrint" => pure(IntrinsicLrint, &[float], long),
            "llrint" => pure(IntrinsicLlrint, &[float], long_long),
            "frexp" => split(Ffrexp, Ty::S32),
            "modf" => split(Fmodf, float.ty),
            "sincos" => Routine::new(Behaviour::SineAndCosine, &[float, address, address], None),
            _ => {
                let opcode = named(&MATH, name)?;
                pure(opcode, &vec![float; opcode.min_operands().1], float)
            }
        })
    }

    /// A name such as `divti3` or `fixunsdfsi`: a stem, one mode or two, and perhaps a count of operands.
    fn runtime(self, name: &str) -> Option<Routine> {
        let name = match name {
            "gnu_h2f_ieee" => "extendhfsf",
            "gnu_f2h_ieee" => "truncsfhf",
            _ => name.trim_end_matches(['2', '3', '4']),
        };
        let (stem, last) = strip_mode(name)?;
        let conversion = strip_mode(stem).and_then(|(stem, first)| conversion(stem, first, last));
        conversion.or_else(|| match last.is_float {
            true => float_operation(stem, last),
            false => self.integer_operation(stem, last),
        })
    }

    fn integer_operation(self, stem: &str, signed: Passed) -> Option<Routine> {
        let unsigned = Passed::integer(signed.ty, false);
        let binary = |opcode, both| Routine::new(Behaviour::Pure(opcode), &[both, both], both);
        let shift = |opcode| Routine::new(Behaviour::Pure(opcode), &[signed, Passed::INT], signed);
        let count = |behaviour| Routine::new(behaviour, &[unsigned], Passed::INT);
        let with_second = |opcode, both, second| {
            let behaviour = Behaviour::SecondByAddress(opcode, second);
            Routine::new(behaviour, &[both, both, self.address()], both)
        };
        Some(match stem {
            "add" => binary(Add, signed),
            "sub" => binary(Sub, signed),
            "mul" => binary(Mul, signed),
            "div" => binary(Sdiv, signed),
            "mod" => binary(Srem, signed),
            "udiv" => binary(Udiv, unsigned),
            "umod" => binary(Urem, unsigned),
            "ashl" => shift(Shl),
            "ashr" => shift(Ashr),
            "lshr" => shift(Lshr),
            "clz" => count(Behaviour::Pure(CtlzZeroUndef)),
            "ctz" => count(Behaviour::Pure(CttzZeroUndef)),
            "popcount" => count(Behaviour::Pure(Ctpop)),
            "parity" => count(Behaviour::Parity),
            "ffs" => count(Behaviour::FirstSet),
            "bswap" => Routine::new(Behaviour::Pure(Bswap), &[unsigned], unsigned),
            "mulo" => with_second(Smulo, signed, Ty::S32),
            "divmod" => with_second(Sdivrem, signed, signed.ty),
            "udivmod" => with_second(Udivrem, unsigned, signed.ty),
            _ => return None,
        })
    }

    /// A name such as `fetch_add_4`.
    fn atomic(self, name: &str) -> Option<Routine> {
        let (name, value) = strip_size(name)?;
        let address = self.address();
        let order = Passed::INT;
        let update = |behaviour| Routine::new(behaviour, &[address, value, order], value);
        let mut routine = match name {
            "load" => Routine::new(Behaviour::Load, &[address, order], value),
            "store" => Routine::new(Behaviour::Store, &[address, value, order], None),
            "exchange" => update(Behaviour::FetchAndApply(AtomicrmwXchg)),
            "compare_exchange" => {
                let arguments = [address, address, value, order, order];
                Routine::new(Behaviour::CompareExchange, &arguments, Passed::BOOL)
            }
            _ => update(fetching(name, "fetch_", "_fetch")?),
        };
        // The order on failure follows that on success.
        let orders = if name == "compare_exchange" { 2 } else { 1 };
        routine.ordering_argument = Some(routine.signature.arguments.len() - orders);
        Some(routine)
    }

    /// A name such as `fetch_and_add_4`.
    fn sync(self, name: &str) -> Option<Routine> {
        let (name, value) = strip_size(name)?;
        let address = self.address();
        let update = |behaviour| Routine::new(behaviour, &[address, value], value);
        let swap = |behaviour, result| Routine::new(behaviour, &[address, value, value], result);
        let mut routine = match name {
            "val_compare_and_swap" => swap(Behaviour::SwapForValue, value),
            "bool_compare_and_swap" => swap(Behaviour::SwapForSuccess, Passed::BOOL),
            "lock_test_and_set" => update(Behaviour::FetchAndApply(AtomicrmwXchg)),
            _ => update(fetching(name, "fetch_and_", "_and_fetch")?),
        };
        routine.ordering = Ordering::SeqCst;
        Some(routine)
    }

    /// A name such as `ldadd4_acq`.
    fn outlined(self, name: &str) -> Option<Routine> {
        let (sized, order) = name.split_once('_')?;
        let (stem, bytes) = sized.split_at(sized.find(|c: char| c.is_ascii_digit())?);
        let value = of_size(bytes)?;
        let address = self.address();
        let update = |behaviour| Routine::new(behaviour, &[value, address], value);
        let mut routine = match stem {
            "cas" => Routine::new(Behaviour::OutlinedSwap, &[value, value, address], value),
            "swp" => update(Behaviour::OutlinedApply(AtomicrmwXchg)),
            "ldadd" => update(Behaviour::OutlinedApply(AtomicrmwAdd)),
            "ldset" => update(Behaviour::OutlinedApply(AtomicrmwOr)),
            "ldeor" => update(Behaviour::OutlinedApply(AtomicrmwXor)),
            "ldclr" => update(Behaviour::OutlinedClear),
            _ => return None,
        };
        routine.ordering = match order {
            "relax" => Ordering::Monotonic,
            "acq" => Ordering::Acquire,
            "rel" => Ordering::Release,
            // The architecture's acquire and release are sequentially consistent.
            "acq_rel" | "sync" => Ordering::SeqCst,
            _ => return None,
        };
        Some(routine)
    }
}

/// With `prefix` an update returns the old value, and with `suffix` the new one.
fn fetching(name: &str, prefix: &str, suffix: &str) -> Option<Behaviour> {
    match name.strip_prefix(prefix) {
        Some(operation) => named(&ATOMIC_OPERATIONS, operation).map(Behaviour::FetchAndApply),
        None => named(&ATOMIC_OPERATIONS, name.strip_suffix(suffix)?).map(Behaviour::ApplyAndFetch),
    }
}

fn of_size(bytes: &str) -> Option<Passed> {
    let bytes: u32 = bytes.parse().ok()?;
    matches!(bytes, 1 | 2 | 4 | 8 | 16).then(|| Passed::integer(Ty::scalar(8 * bytes), false))
}

fn strip_size(name: &str) -> Option<(&str, Passed)> {
    let (name, bytes) = name.rsplit_once('_')?;
    Some((name, of_size(bytes)?))
}

/// An integer mode is taken to be signed.
fn strip_mode(name: &str) -> Option<(&str, Passed)> {
    MODES.iter().find_map(|&(mode, bits, is_float)| {
        let passed = Passed {
            ty: Ty::scalar(bits),
            is_float,
            is_signed: !is_float,
        };
        Some((name.strip_suffix(mode)?, passed))
    })
}

fn conversion(stem: &str, mut from: Passed, mut to: Passed) -> Option<Routine> {
    let opcode = match (stem, from.is_float, to.is_float) {
        ("extend", true, true) => Fpext,
        ("trunc", true, true) => Fptrunc,
        ("fix", true, false) => Fptosi,
        ("fixuns", true, false) => Fptoui,
        ("float", false, true) => Sitofp,
        ("floatun", false, true) => Uitofp,
        _ => return None,
    };
    from.is_signed = opcode == Sitofp;
    to.is_signed = opcode == Fptosi;
    Some(Routine::new(Behaviour::Pure(opcode), &[from], to))
}

fn float_operation(stem: &str, float: Passed) -> Option<Routine> {
    let binary = |opcode| Routine::new(Behaviour::Pure(opcode), &[float, float], float);
    let test = |behaviour| Routine::new(behaviour, &[float, float], Passed::INT);
    Some(match stem {
        "add" => binary(Fadd),
        "sub" => binary(Fsub),
        "mul" => binary(Fmul),
        "div" => binary(Fdiv),
        "neg" => Routine::new(Behaviour::Pure(Fneg), &[float], float),
        "powi" => Routine::new(Behaviour::Pure(Fpowi), &[float, Passed::INT], float),
        "eq" | "ne" | "lt" | "le" | "cmp" => test(Behaviour::Compare { if_unordered: 1 }),
        "gt" | "ge" => test(Behaviour::Compare { if_unordered: -1 }),
        "unord" => test(Behaviour::Unordered),
        _ => return None,
    })
}
