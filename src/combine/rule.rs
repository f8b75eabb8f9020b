//! Rewrite rules, as they are once read.

use crate::mir::{Flags, Opcode, Predicate, Ty};
use crate::rules::Span;

/// Names in one rule.
pub(super) const MAX_NAMES: usize = 12;

/// All of a target's rewrite rules, in the order in which they are tried.
#[derive(Default)]
pub(crate) struct Rewrites {
    pub(super) passes: Vec<String>,
    pub(super) rules: Vec<Rule>,
    pub instructions: Vec<Instruction>,
    pub forms: Vec<Form>,
}

pub(crate) struct Rule {
    pub name: String,
    pub span: Span,
    pub passes: Vec<String>,
    pub pattern: Node,
    pub result: Node,
    pub guards: Vec<Guard>,
}

/// A target's own opcode that a result may use.
pub(crate) struct Instruction {
    pub name: String,
    /// That of its registers; empty for `_`.
    pub class: String,
    /// The physical registers that it reads implicitly.
    pub reads: Vec<String>,
}

/// Ways to write a value as several operands of a target instruction. The first that matches is used.
pub(crate) struct Form {
    pub name: String,
    pub ways: Vec<(Node, Vec<Node>)>,
}

#[derive(Clone, PartialEq, Debug)]
pub(crate) enum Operator {
    Generic(Opcode),
    Intrinsic(String),
    /// By its index among the instructions.
    Target(usize),
}

/// A `u8` is the index of a name.
#[derive(Clone, PartialEq, Debug)]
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
    },
    /// In a result: the operands that a form, by its index, makes of a value.
    Form(usize, u8),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Change {
    None,
    Swapped,
    Inverse,
    Ordered,
    Unordered,
}

pub(crate) struct Guard {
    pub test: Test,
    pub is_negated: bool,
    pub text: String,
}

pub(crate) enum Test {
    Feature(String),
    /// The header has this value at this path.
    Header(Vec<String>, String),
    OneUse(u8),
    Type(u8, Vec<Ty>),
    IsConstant(u8),
    IsPowerOfTwo(u8),
    /// A constant expression is true.
    Holds(Node),
    /// The value has no one where the constant has a zero.
    Within(u8, u8),
    /// The value is the sign extension of as many bits as the second has, or says.
    SignExtended(u8, u8),
    /// The value is the zero extension of as many bits as the second has.
    ZeroExtended(u8, u8),
    SameType(u8, u8),
    IsQuiet(u8),
    Divergent(u8),
    /// The first ends a longer chain of the root's operation than the second.
    Deeper(u8, u8),
    /// Some way of the form other than its last matches the value.
    HasForm(usize, u8),
}

impl Rewrites {
    pub fn pass_names(&self) -> impl Iterator<Item = &str> {
        self.passes.iter().map(String::as_str)
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }
}

impl Change {
    pub fn apply(self, predicate: Predicate) -> Predicate {
        match self {
            Change::Swapped => predicate.swapped(),
            Change::Inverse => predicate.inverse(),
            Change::Ordered if predicate.is_float() => Predicate::FLOAT[predicate as usize & 7],
            Change::Unordered if predicate.is_float() => Predicate::FLOAT[predicate as usize | 8],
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
        if let Node::Operation { args, .. } = self {
            args
        } else {
            &[]
        }
    }

    /// The pattern with its commutative operands in each order.
    pub(super) fn orders(&self) -> Vec<Node> {
        use Opcode::*;
        let Node::Operation {
            operator,
            flags,
            name,
            args,
        } = self
        else {
            return vec![self.clone()];
        };
        let mut lists: Vec<Vec<Node>> = args.iter().fold(vec![Vec::new()], |lists, arg| {
            let orders = arg.orders();
            lists
                .iter()
                .flat_map(|list| {
                    orders
                        .iter()
                        .map(move |order| [&list[..], std::slice::from_ref(order)].concat())
                })
                .collect()
        });
        let swapped = |list: &Vec<Node>| match (self.opcode()?, &list[..]) {
            (Icmp | Fcmp, [predicate, x, y]) => {
                let predicate = match *predicate {
                    Node::Predicate(predicate) => Node::Predicate(predicate.swapped()),
                    Node::AnyPredicate(name, _) => Node::AnyPredicate(name, Change::Swapped),
                    _ => return None,
                };
                Some(vec![predicate, y.clone(), x.clone()])
            }
            (
                Add | Mul | And | Or | Xor | Smin | Smax | Umin | Umax | Umulh | Smulh | Fadd
                | Fmul | Fma | Fmad,
                [x, y, rest @ ..],
            )
            | (
                Fminnum | Fmaxnum | FminnumIeee | FmaxnumIeee | Fminimum | Fmaximum,
                [x, y, rest @ ..],
            ) => Some([&[y.clone(), x.clone()], rest].concat()),
            _ => None,
        };
        for list in lists.iter().filter_map(swapped).collect::<Vec<_>>() {
            lists.extend((!lists.contains(&list)).then_some(list));
        }
        lists
            .into_iter()
            .map(|args| Node::Operation {
                operator: operator.clone(),
                flags: *flags,
                name: *name,
                args,
            })
            .collect()
    }
}
