//! Typed expressions, and their evaluation.
//!
//! An expression has no value where it would divide by zero, overflow or make an impossible type. A rule whose
//! expression has none does not match.

use cranelift_entity::{PrimaryMap, entity_impl};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Rules;
use super::description::VaryingType;
use super::facts::{Fact, Facts, Question};
use super::features::Features;
use super::formats::Format;
use super::query::{Decision, Query};
use crate::mir::{Opcode, Ty};

/// The widest type that a rule may compute: room to round up the widest that a file may hold.
const MAX_COMPUTED_BITS: u32 = 4 * Ty::MAX_BITS;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub(crate) struct Expr(u32);
entity_impl!(Expr);

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Set(u32);
entity_impl!(Set);

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub(crate) enum Value {
    Int(i64),
    Bool(bool),
    Type(Ty),
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Value::Int(value) => value.fmt(f),
            Value::Bool(value) => value.fmt(f),
            Value::Type(value) => value.fmt(f),
        }
    }
}

/// What an expression reads from the query.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Input {
    Type(u8),
    MemType,
    MemBits,
    MemAlign,
    Atomic,
    Volatile,
    /// Whether the target says how to call a library.
    HasCalls,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Unary {
    Not,
    Negate,
    Bits,
    Lanes,
    Lane,
    LaneBits,
    Space,
    IsScalar,
    IsVector,
    IsPointer,
    Scalar,
    NextPow2,
    IsPow2,
    Log2,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Binary {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Vector,
    RoundUp,
    Min,
    Max,
    ShiftLeft,
    ShiftRight,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Node {
    Constant(Value),
    Varying(VaryingType),
    Input(Input),
    /// Something that only the instruction itself can tell.
    Fact(Fact),
    /// Whether the lanes of a type are floats of this format.
    HasFormat(Format, Expr),
    /// Whether the tables accept an opcode at these types.
    IsLegal(Opcode, SmallVec<[Expr; 4]>),
    Feature(u8),
    Parameter(u8),
    Unary(Unary, Expr),
    Binary(Binary, Expr, Expr),
    Choice(Expr, Expr, Expr),
    In(Expr, Set),
    /// A `def`'s body, and its arguments.
    Call(Expr, SmallVec<[Expr; 4]>),
}

impl Node {
    /// The expressions that it is made of, with a `def`'s body.
    pub fn operands(&self) -> Vec<Expr> {
        match *self {
            Node::Constant(_)
            | Node::Varying(_)
            | Node::Input(_)
            | Node::Fact(_)
            | Node::Feature(_)
            | Node::Parameter(_) => Vec::new(),
            Node::Unary(_, operand) | Node::In(operand, _) | Node::HasFormat(_, operand) => {
                vec![operand]
            }
            Node::IsLegal(_, ref types) => types.to_vec(),
            Node::Binary(_, left, right) => vec![left, right],
            Node::Choice(condition, yes, no) => vec![condition, yes, no],
            Node::Call(body, ref arguments) => arguments.iter().copied().chain([body]).collect(),
        }
    }
}

/// All expressions and type sets of one target.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Exprs {
    pub nodes: PrimaryMap<Expr, Node>,
    pub sets: PrimaryMap<Set, Members>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Members {
    /// Sorted.
    pub fixed: Vec<Ty>,
    pub varying: Vec<VaryingType>,
}

impl Exprs {
    /// Each node that `roots` are made of, once, through every `def`.
    pub fn reach(&self, roots: impl IntoIterator<Item = Expr>) -> impl Iterator<Item = &Node> {
        let mut waiting: Vec<Expr> = roots.into_iter().collect();
        let mut seen = hashbrown::HashSet::new();
        std::iter::from_fn(move || {
            let node = &self.nodes[waiting.pop()?];
            waiting.extend(
                node.operands()
                    .into_iter()
                    .filter(|&operand| seen.insert(operand)),
            );
            Some(node)
        })
    }
}

/// Everything that an expression can read.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    /// They hold the expression.
    pub rules: &'a Rules,
    /// They answer `is_legal`.
    pub tables: &'a Rules,
    pub features: Features,
    pub query: &'a Query,
    /// Those of the `def` that is being evaluated.
    pub arguments: &'a [Value],
    pub facts: &'a dyn Facts,
    /// This is the evaluation of an `is_legal`, in which another one has no value. So every evaluation ends.
    pub is_nested: bool,
}

impl<'a> Scope<'a> {
    /// The same, for the instruction of which `facts` tell.
    pub fn asking(self, facts: &'a dyn Facts) -> Scope<'a> {
        Scope { facts, ..self }
    }

    /// Half of all nodes are leaves, and cost no call.
    #[inline(always)]
    fn operand(&self, expr: Expr) -> Option<Value> {
        match self.rules.exprs.nodes[expr] {
            Node::Constant(value) => Some(value),
            Node::Parameter(index) => self.arguments.get(usize::from(index)).copied(),
            Node::Input(Input::Type(index)) => {
                Some(Value::Type(self.query.types[usize::from(index)]))
            }
            _ => self.value(expr),
        }
    }

    /// What needs a large frame is a function by itself, so that the other nodes cost little.
    #[inline(never)]
    pub fn value(&self, expr: Expr) -> Option<Value> {
        match self.rules.exprs.nodes[expr] {
            Node::Constant(value) => Some(value),
            Node::Varying(ty) => Some(Value::Type(self.resolve(ty))),
            Node::Input(input) => Some(self.input(input)),
            Node::Fact(_) => Question::Value(expr).put(self.rules, self.facts),
            Node::Parameter(index) => self.arguments.get(usize::from(index)).copied(),
            Node::Feature(_)
            | Node::Unary(Unary::Not, _)
            | Node::Binary(Binary::And | Binary::Or, ..) => self.truth(expr).map(Value::Bool),
            Node::Unary(op, operand) => unary(op, self.operand(operand)?),
            Node::Binary(op, left, right) => binary(op, self.operand(left)?, self.operand(right)?),
            Node::Choice(condition, yes, no) => {
                self.value(if self.truth(condition)? { yes } else { no })
            }
            Node::In(ty, set) => Some(Value::Bool(self.contains(set, self.ty(ty)?))),
            Node::HasFormat(format, ty) => Some(Value::Bool(self.format(ty)? == Some(format))),
            Node::IsLegal(opcode, ref types) => self.is_legal(opcode, types).map(Value::Bool),
            Node::Call(body, ref arguments) => self.call(body, arguments),
        }
    }

    #[inline(never)]
    pub fn truth(&self, expr: Expr) -> Option<bool> {
        Some(match self.rules.exprs.nodes[expr] {
            Node::Feature(index) => self.features.contains(index),
            Node::Unary(Unary::Not, operand) => !self.truth(operand)?,
            Node::Binary(Binary::And, left, right) => self.truth(left)? && self.truth(right)?,
            Node::Binary(Binary::Or, left, right) => self.truth(left)? || self.truth(right)?,
            Node::Call(body, ref arguments) if arguments.is_empty() => self.truth(body)?,
            _ => self.value(expr)? == Value::Bool(true),
        })
    }

    #[inline(never)]
    fn call(&self, body: Expr, arguments: &[Expr]) -> Option<Value> {
        let mut values = SmallVec::<[Value; 4]>::new();
        for &argument in arguments {
            values.push(self.operand(argument)?);
        }
        let arguments = &values[..];
        Scope { arguments, ..*self }.value(body)
    }

    #[inline(never)]
    fn format(&self, ty: Expr) -> Option<Option<Format>> {
        let bits = self.ty(ty)?.lane_bits();
        Some(self.rules.description.format(self.features, bits))
    }

    #[inline(never)]
    pub fn resolve(&self, ty: VaryingType) -> Ty {
        self.rules.description.resolve(self.features, ty)
    }

    #[inline(never)]
    pub fn contains(&self, set: Set, ty: Ty) -> bool {
        let members = &self.rules.exprs.sets[set];
        members.fixed.binary_search(&ty).is_ok()
            || members.varying.iter().any(|&it| self.resolve(it) == ty)
    }

    #[inline(never)]
    fn is_legal(&self, opcode: Opcode, types: &[Expr]) -> Option<bool> {
        if self.is_nested {
            return None;
        }
        let types: SmallVec<[Ty; 3]> =
            types.iter().map(|&ty| self.ty(ty)).collect::<Option<_>>()?;
        let query = Query::new(self.tables.table(opcode), &types);
        let inner = Scope {
            is_nested: true,
            ..self.tables.scope(self.features, &query)
        };
        let decision = self.tables.first_match(query.table, &inner);
        Some(decision.is_some_and(Decision::is_legal))
    }

    pub fn number(&self, expr: Expr) -> Option<i64> {
        match self.value(expr)? {
            Value::Int(number) => Some(number),
            _ => None,
        }
    }

    pub fn ty(&self, expr: Expr) -> Option<Ty> {
        if let Value::Type(ty) = self.value(expr)? {
            Some(ty)
        } else {
            None
        }
    }

    /// A number of lanes that `lane` can be repeated to.
    pub fn lane_count(&self, expr: Expr, lane: Ty) -> Option<u32> {
        if let Value::Int(lanes) = self.value(expr)? {
            Some(vector(lanes, lane)?.lanes())
        } else {
            None
        }
    }

    #[inline(never)]
    fn input(&self, input: Input) -> Value {
        match input {
            Input::Type(index) => Value::Type(self.query.types[usize::from(index)]),
            Input::MemType => Value::Type(self.query.mem_type),
            Input::MemBits => Value::Int(self.query.mem_type.bits().into()),
            Input::MemAlign => Value::Int(self.query.mem_align.into()),
            Input::Atomic => Value::Bool(self.query.atomic),
            Input::Volatile => Value::Bool(self.query.volatile),
            Input::HasCalls => Value::Bool(
                self.tables
                    .conventions
                    .get(self.features)
                    .as_ref()
                    .is_some_and(|it| !it.is_short_form),
            ),
        }
    }
}

fn unary(op: Unary, operand: Value) -> Option<Value> {
    use Value::{Bool, Int, Type};
    Some(match (op, operand) {
        (Unary::Not, Bool(truth)) => Bool(!truth),
        (Unary::Negate, Int(n)) => Int(n.checked_neg()?),
        (Unary::Bits, Type(ty)) => Int(ty.bits().into()),
        (Unary::Lanes, Type(ty)) => Int(ty.lanes().into()),
        (Unary::Lane, Type(ty)) => Type(ty.lane()),
        (Unary::LaneBits, Type(ty)) => Int(ty.lane_bits().into()),
        (Unary::Space, Type(ty)) => Int(ty.space().into()),
        (Unary::IsScalar, Type(ty)) => Bool(ty.is_scalar()),
        (Unary::IsVector, Type(ty)) => Bool(ty.is_vector()),
        (Unary::IsPointer, Type(ty)) => Bool(ty.is_pointer()),
        (Unary::Scalar, Int(bits)) => Type(Ty::scalar(size(bits)?)),
        (Unary::NextPow2, Int(n)) => {
            Int(u64::try_from(n).ok()?.next_power_of_two().try_into().ok()?)
        }
        (Unary::Log2, Int(n)) => Int(n.checked_ilog2()?.into()),
        (Unary::IsPow2, Int(n)) => Bool(n > 0 && n.count_ones() == 1),
        _ => return None,
    })
}

fn binary(op: Binary, left: Value, right: Value) -> Option<Value> {
    use Value::{Bool, Int, Type};
    Some(match (op, left, right) {
        (Binary::Equal, ..) => Bool(left == right),
        (Binary::NotEqual, ..) => Bool(left != right),
        (Binary::Less, Int(a), Int(b)) => Bool(a < b),
        (Binary::LessOrEqual, Int(a), Int(b)) => Bool(a <= b),
        (Binary::Greater, Int(a), Int(b)) => Bool(a > b),
        (Binary::GreaterOrEqual, Int(a), Int(b)) => Bool(a >= b),
        (Binary::Add, Int(a), Int(b)) => Int(a.checked_add(b)?),
        (Binary::Subtract, Int(a), Int(b)) => Int(a.checked_sub(b)?),
        (Binary::Multiply, Int(a), Int(b)) => Int(a.checked_mul(b)?),
        (Binary::Divide, Int(a), Int(b)) => Int(a.checked_div(b)?),
        (Binary::Remainder, Int(a), Int(b)) => Int(a.checked_rem(b)?),
        (Binary::ShiftLeft, Int(a), Int(b)) => Int(a.checked_shl(b.try_into().ok()?)?),
        (Binary::ShiftRight, Int(a), Int(b)) => Int(a.checked_shr(b.try_into().ok()?)?),
        (Binary::Min, Int(a), Int(b)) => Int(a.min(b)),
        (Binary::Max, Int(a), Int(b)) => Int(a.max(b)),
        (Binary::RoundUp, Int(n), Int(step)) if step > 0 => {
            Int(n.checked_add((step - n.rem_euclid(step)) % step)?)
        }
        (Binary::Vector, Int(lanes), Type(lane)) => Type(vector(lanes, lane)?),
        _ => return None,
    })
}

fn size(bits: i64) -> Option<u32> {
    u32::try_from(bits)
        .ok()
        .filter(|bits| (1..=MAX_COMPUTED_BITS).contains(bits))
}

fn vector(lanes: i64, lane: Ty) -> Option<Ty> {
    size(lanes.checked_mul(lane.lane_bits().into())?)?;
    Some(Ty::vector(size(lanes)?, lane))
}
