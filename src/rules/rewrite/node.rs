//! Patterns and results, as they are once read.

use serde::{Deserialize, Serialize};

use crate::mir::{Flags, Name, Opcode, Operand, Predicate};
use crate::rules::expr::{Expr, Scope};
use crate::rules::source::Span;

/// Names in one rule.
pub(crate) const MAX_NAMES: usize = 12;

/// A `u8` is the index of a name.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub(crate) enum Node {
    Value(u8),
    /// A constant, or a splat of one, of at most 64 bits.
    Constant(u8),
    Integer(i64),
    Float(f64),
    Predicate(Predicate),
    /// Any predicate. It may stand swapped, or in a result inverted, or made ordered or unordered.
    AnyPredicate(u8, Change),
    Operation {
        operator: Operator,
        flags: Flags,
        name: Option<u8>,
        args: Vec<Node>,
        /// In a result: it has the memory operand of the instruction that it replaces.
        same_access: bool,
        /// In a result: it has all the flags of the instruction that it replaces.
        same_flags: bool,
    },
    /// In a pattern: any operand.
    Anything,
    /// In a result: the operands that a form, by its index, makes of a value.
    Form(usize, u8),
    /// In a result: the number that an expression gives.
    Computed(Expr),
    /// In a result: a number or an operation, at the type that an expression gives.
    Typed(Box<Node>, Expr),
    /// In a result: a physical register.
    Register(Name),
    /// In a result: a symbol of the pattern, with a target flag.
    Flagged(u8, Name),
}

#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub(crate) enum Operator {
    Generic(Opcode),
    Intrinsic(Name),
    /// By its index among the declared instructions.
    Target(usize),
    /// A call of the library function with this name.
    Libcall(String),
    /// The address of a new stack object, of a size and an alignment.
    StackObject,
    /// A copy in a register of this class, which a generic operation may read as it is.
    InClass(Name),
    /// The truth values of a vector whose lanes are each all ones or all zeros.
    LaneTruths,
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub(crate) enum Change {
    None,
    Swapped,
    Inverse,
    Ordered,
    Unordered,
}

/// A table's action that is written as a rewrite.
#[derive(Serialize, Deserialize)]
pub(crate) struct Rewrite {
    /// One for each operand of the instruction.
    pub patterns: Vec<Node>,
    /// One for each combination of the choices that it names; the first whose conditions hold is built. An error is
    /// the name of an instruction that is not declared.
    pub ways: Vec<(Vec<Expr>, Result<Replacement, String>)>,
}

/// What a rule has after its `=>`.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Replacement {
    pub steps: Vec<Step>,
    /// One for each result, or one operation that has them all; none for an instruction that is dropped.
    pub results: Vec<Node>,
}

/// What a rewrite does before it gives its results.
#[derive(Serialize, Deserialize)]
pub(crate) enum Step {
    /// Builds an operation, and names its results.
    Build(Vec<u8>, Node),
    /// Copies a value into a physical register.
    Write(Name, Node),
}

/// A target's own opcode that a result may use.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Instruction {
    pub name: Name,
    /// [`Opcode::Target`], unless it is one that all targets have, such as `COPY`.
    pub opcode: Opcode,
    /// Where it is declared.
    pub span: Span,
    pub has_result: bool,
    /// That of its result; none for a register that has only a type.
    pub class: Name,
    /// Those of the registers that it reads, in order. The last goes on for any that follow.
    pub operand_classes: Vec<Name>,
    /// The physical registers that it writes and reads, in LLVM's order.
    pub implicit: Vec<Operand>,
    /// Its result has a class and no type, so that the next such instruction can read it as any type.
    pub is_untyped: bool,
    /// It must stay though nothing uses its result.
    pub has_effects: bool,
}

impl Instruction {
    /// The class of the register that it reads at this place, counting only virtual registers.
    pub fn operand_class(&self, place: usize) -> Name {
        let classes = &self.operand_classes;
        *classes.get(place).or(classes.last()).unwrap_or(&self.class)
    }

    /// Whether it writes a physical register.
    pub fn writes(&self) -> bool {
        matches!(self.implicit.first(), Some(Operand::Physical(_, marks)) if marks.defines())
    }
}

impl Replacement {
    pub fn has_form(&self) -> bool {
        let is_form = |node: &Node| matches!(node, Node::Form(..));
        let names_form = |step: &Step| matches!(step, Step::Build(_, node) if is_form(node));
        self.steps.iter().any(names_form)
            || (self.operations().iter()).any(|(node, _)| node.args().iter().any(is_form))
    }

    /// Each operation in it, with the number of its results that are named.
    pub fn operations(&self) -> Vec<(&Node, usize)> {
        let steps = self.steps.iter().map(|step| match step {
            Step::Build(names, node) => (node, names.len()),
            Step::Write(_, node) => (node, 1),
        });
        let mut waiting: Vec<_> = steps.chain(self.results.iter().map(|it| (it, 1))).collect();
        let mut all = Vec::new();
        while let Some((node, count)) = waiting.pop() {
            match node {
                Node::Typed(inner, _) => waiting.push((inner, count)),
                Node::Operation { args, .. } => {
                    all.push((node, count));
                    waiting.extend(args.iter().map(|arg| (arg, 1)));
                }
                _ => {}
            }
        }
        all
    }
}

impl Rewrite {
    /// What it always builds, if it names no choice.
    #[inline]
    pub fn only_way(&self) -> Option<Result<&Replacement, &String>> {
        let (conditions, way) = self.ways.first()?;
        conditions.is_empty().then_some(way.as_ref())
    }

    /// `None` if a choice has no row that holds, or comes to a condition that has no value.
    pub fn chosen(&self, scope: &Scope) -> Option<Result<&Replacement, &String>> {
        'ways: for (conditions, way) in &self.ways {
            for &condition in conditions {
                if !scope.truth(condition)? {
                    continue 'ways;
                }
            }
            return Some(way.as_ref());
        }
        None
    }

    /// Whether the operands must be looked at to tell if it matches.
    pub fn is_selective(&self) -> bool {
        let matches_all = |(place, pattern): (usize, &Node)| match pattern {
            Node::Anything => true,
            Node::Value(_) => !self.patterns[..place].contains(pattern),
            _ => false,
        };
        !self.patterns.iter().enumerate().all(matches_all)
    }
}

impl Change {
    pub fn apply(self, predicate: Predicate) -> Predicate {
        /// The bit of a float predicate's number that makes it true for NaNs.
        const UNORDERED: usize = 8;
        match self {
            Change::Swapped => predicate.swapped(),
            Change::Inverse => predicate.inverse(),
            Change::Ordered if predicate.is_float() => {
                Predicate::FLOAT[predicate as usize & !UNORDERED]
            }
            Change::Unordered if predicate.is_float() => {
                Predicate::FLOAT[predicate as usize | UNORDERED]
            }
            _ => predicate,
        }
    }
}

impl Node {
    pub fn opcode(&self) -> Option<Opcode> {
        match self {
            Node::Operation {
                operator: Operator::Generic(opcode),
                ..
            } => Some(*opcode),
            Node::Operation {
                operator: Operator::Intrinsic(_),
                ..
            } => Some(Opcode::Intrinsic),
            _ => None,
        }
    }

    pub fn args(&self) -> &[Node] {
        match self {
            Node::Operation { args, .. } => args,
            _ => &[],
        }
    }

    /// That of an operation, with or without a stated type.
    pub fn operator(&self) -> Option<&Operator> {
        match self {
            Node::Typed(inner, _) => inner.operator(),
            Node::Operation { operator, .. } => Some(operator),
            _ => None,
        }
    }

    /// Whether it takes its type from the operands beside it.
    pub fn is_number(&self) -> bool {
        matches!(self, Node::Integer(_) | Node::Float(_) | Node::Computed(_))
    }

    /// In a pattern: the name that it binds to a value.
    pub fn name(&self) -> Option<u8> {
        match *self {
            Node::Value(name) | Node::Constant(name) => Some(name),
            Node::Operation { name, .. } => name,
            _ => None,
        }
    }

    /// In a pattern: the place of the first of two neighbouring operands that may be exchanged. A comparison's
    /// predicate changes with them.
    #[inline]
    pub fn exchangeable(&self) -> Option<usize> {
        use Opcode::*;
        match (self.opcode()?, self.args()) {
            (Icmp | Fcmp, [Node::Predicate(_) | Node::AnyPredicate(..), _, _]) => Some(1),
            (
                Add | Mul | And | Or | Xor | Smin | Smax | Umin | Umax | Umulh | Smulh | Fadd
                | Fmul | Fma | Fmad | Fminnum | Fmaxnum | FminnumIeee | FmaxnumIeee | Fminimum
                | Fmaximum,
                [_, _, ..],
            ) => Some(0),
            _ => None,
        }
    }
}
