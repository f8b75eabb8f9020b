//! What a guard may ask of one instruction, beyond its types.
//!
//! A decision that asked for none of this depends only on the query and the features, and so can be remembered.

use std::cell::Cell;

use serde::{Deserialize, Serialize};

use super::Rules;
use super::expr::{self, Expr, Value};
use super::rewrite::Node;
use crate::mir::{Flags, Info, Opcode, Ordering, Ty};
use crate::named::named_enum;

/// What a question is about.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub(crate) enum Subject {
    /// A name that the rule's pattern binds, by its index.
    Named(u8),
    /// One of the instruction's operands, by its place.
    Operand(u8),
    /// The last of its operands that is a register.
    LastRegister,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Fact {
    Test(Test),
    TypeOf(Subject),
    /// A bare number, or the sign-extended lane of a constant.
    NumberOf(Subject),
    /// Which of its instruction's results the value is, counted from 0.
    PlaceOf(Subject),
    /// The first bare number among the operands.
    Immediate,
    /// An integer flag of the module; zero where it is absent.
    ModuleFlag(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Test {
    /// A comparison has the predicate of this name.
    Predicate(String),
    HasFlag(Flags),
    Ordering(Ordering),
    /// The memory that is read never changes.
    Invariant,
    /// The access has the target's flag of this name.
    AccessFlag(String),
    /// All that the instruction reads lies in the shared bank, and it computes the same in all lanes.
    Uniform,
    /// An atomic access or a fence has this scope; `system` where it names none.
    Scope(String),
    /// The instruction names a global with this property.
    Global(GlobalTest),
    /// The instruction names a global in this section, or in one of its parts.
    InSection(String),
    /// The function has this attribute, with this value if one is given.
    Attribute(String, Option<String>),
    /// The header has a value at this path, and this one if one is given.
    Header(Vec<String>, Option<Info>),
    Type(Subject, Vec<Ty>),
    SameType(Subject, Subject),
    IsConstant(Subject),
    IsPowerOfTwo(Subject),
    /// The value has no one where the constant has a zero.
    Within(Subject, Subject),
    /// No bit may be one in both values.
    Disjoint(Subject, Subject),
    /// The value is the sign extension of as many bits as the second has, or says.
    SignExtended(Subject, Width),
    /// The value is the zero extension of as many bits as the second has, or says.
    ZeroExtended(Subject, Width),
    IsQuiet(Subject),
    /// The value is as arithmetic leaves one: quiet, and flushed if the mode says so.
    IsCanonical(Subject),
    OneUse(Subject),
    /// Nothing reads another result of the instruction that makes the value.
    OthersUnused(Subject),
    /// The value is defined in the block of the root.
    SameBlock(Subject),
    Divergent(Subject),
    /// The value is a result of one of these opcodes.
    MadeBy(Subject, Vec<Opcode>),
    /// Some instruction that reads the value has one of these opcodes.
    UsedBy(Subject, Vec<Opcode>),
    /// Every instruction that reads the value has one of these opcodes.
    OnlyUsedBy(Subject, Vec<Opcode>),
    /// The first ends a longer chain of the root's operation than the second.
    Deeper(Subject, Subject),
    /// A constant expression is true.
    Holds(Node),
    /// Some way of the form other than its last matches the value.
    HasForm(usize, Subject),
}

/// A number of bits.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Width {
    Stated(u32),
    /// That of a value's lanes, or the one that a bare number says.
    Of(Subject),
}

named_enum! {
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
    pub(crate) enum GlobalTest {
        /// It lies in the same executable or library as the code.
        DsoLocal = "dso_local",
        /// It may be missing at run time, and its address is then null.
        ExternWeak = "extern_weak",
        Function = "is_function",
        /// It asks for the large code model, and may lie at any address.
        LargeModel = "large_model",
        /// Its address is a number that does not move with the code.
        Absolute = "absolute_symbol",
        ThreadLocal = "thread_local",
        /// It is thread-local, and asks for this model or a faster one.
        InitialExec = "initial_exec",
        LocalExec = "local_exec",
    }
}

/// The instruction that a decision is about.
pub(crate) trait Facts {
    /// Matches the operands against a rewrite's patterns, and binds their names for the questions that follow.
    fn bind(&self, _patterns: &[Node]) -> Option<bool> {
        None
    }

    /// As [`bind`](Self::bind), for patterns that match any operands.
    fn name(&self, _patterns: &[Node]) {}

    fn value(&self, _fact: &Fact) -> Option<Value> {
        None
    }

    /// Told of each of those calls that the rules make.
    fn note(&self, _question: Question, _answer: Option<Value>) {}
}

/// A call of [`Facts`], by the place in the rules that it comes from.
#[derive(Clone, Copy)]
pub(crate) enum Question {
    /// With the index of the rewrite.
    Bind(usize),
    Name(usize),
    Value(Expr),
}

impl Question {
    #[inline(always)]
    pub fn put(self, rules: &Rules, facts: &(impl Facts + ?Sized)) -> Option<Value> {
        let answer = match self {
            Question::Bind(index) => facts.bind(&rules.rewrites[index].patterns).map(Value::Bool),
            Question::Name(index) => {
                facts.name(&rules.rewrites[index].patterns);
                None
            }
            Question::Value(expr) => match &rules.exprs.nodes[expr] {
                expr::Node::Fact(fact) => facts.value(fact),
                _ => None,
            },
        };
        facts.note(self, answer);
        answer
    }
}

/// No instruction: no question has an answer, so a rule that asks one does not match.
pub(crate) struct NoFacts;

impl Facts for NoFacts {}

/// As [`NoFacts`], and notes whether anything was asked.
#[derive(Default)]
pub(crate) struct Probe {
    pub was_asked: Cell<bool>,
}

impl Facts for Probe {
    fn bind(&self, _patterns: &[Node]) -> Option<bool> {
        self.was_asked.set(true);
        None
    }

    fn value(&self, _fact: &Fact) -> Option<Value> {
        self.was_asked.set(true);
        None
    }
}
