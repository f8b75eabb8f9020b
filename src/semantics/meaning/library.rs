//! The functions of the C and compiler runtime libraries that stand in for generic operations.

use crate::mir::Opcode::{self, *};
use crate::mir::Ty;
use crate::semantics::{Step, Value};

/// Names on doubles. With an `f` they are on singles, and with `f128` on quads.
const MATH: [(&str, Opcode); 29] = [
    ("fmod", Frem),
    ("pow", Fpow),
    ("atan2", Fatan2),
    ("fmin", Fminnum),
    ("fmax", Fmaxnum),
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
    ("ldexp", Fldexp),
];

/// The stems of the runtime's names. The modes of the operand and, for a conversion, of the result follow.
const RUNTIME: [(&str, Opcode, Opcode); 14] = [
    ("add", Add, Fadd),
    ("sub", Sub, Fsub),
    ("mul", Mul, Fmul),
    ("div", Sdiv, Fdiv),
    ("udiv", Udiv, Udiv),
    ("mod", Srem, Srem),
    ("umod", Urem, Urem),
    ("extend", Fpext, Fpext),
    ("trunc", Fptrunc, Fptrunc),
    ("fixuns", Fptoui, Fptoui),
    ("fix", Fptosi, Fptosi),
    ("floatun", Uitofp, Uitofp),
    ("float", Sitofp, Sitofp),
    ("powi", Fpowi, Fpowi),
];

fn mode(name: &str) -> Option<Ty> {
    let size = ["h", "s", "d", "t"]
        .iter()
        .position(|letter| name.starts_with(letter))?;
    matches!(name.get(1..), Some("i" | "f")).then(|| Ty::scalar(16 << size))
}

/// The operation, the type of its first operand, and that of its result.
fn signature(symbol: &str) -> Option<(Opcode, Ty, Ty)> {
    let Some(name) = symbol.strip_prefix("__") else {
        let of_suffix = |(suffix, bits): (&str, u32)| {
            Some((
                MATH.iter()
                    .find(|row| symbol.strip_suffix(suffix) == Some(row.0))?
                    .1,
                Ty::scalar(bits),
                Ty::scalar(bits),
            ))
        };
        return [("", 64), ("f", 32), ("f128", 128)]
            .into_iter()
            .find_map(of_suffix);
    };
    RUNTIME.iter().find_map(|&(stem, on_integers, on_floats)| {
        let modes = name.strip_prefix(stem)?.trim_end_matches(['2', '3']);
        let from = modes.get(..2)?;
        let to = modes.get(2..).filter(|to| !to.is_empty()).unwrap_or(modes);
        Some((
            if from.ends_with('f') {
                on_floats
            } else {
                on_integers
            },
            mode(from)?,
            mode(to)?,
        ))
    })
}

impl<'g> Step<'g> {
    /// The result of a function such as `__divti3` or `sinf`, and whether it is a float; `None` for one that is not known.
    /// `argument` is asked for each in turn, by its type and whether it is a float.
    pub fn library_function(
        &self,
        symbol: &str,
        mut argument: impl FnMut(Ty, bool) -> Value<'g>,
    ) -> Option<(Value<'g>, bool)> {
        let (opcode, from, to) = signature(symbol)?;
        let types = (0..opcode.min_operands().1).map(|index| {
            if index == 1 && matches!(opcode, Fldexp | Fpowi) {
                Ty::S32
            } else {
                from
            }
        });
        let args: Vec<Value> = types
            .enumerate()
            .map(|(index, ty)| argument(ty, opcode.takes_float(index)))
            .collect();
        Some((self.apply(opcode, to, &args), opcode.gives_float()))
    }
}
