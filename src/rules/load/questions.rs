//! The parts of a condition that ask about the instruction itself: its operands, flags, ordering and symbol.

use super::Loader;
use super::expressions::Sort;
use super::rewrites::NameSort;
use crate::mir::{Flags, Info, Opcode, Ordering, Predicate};
use crate::rules::cursor::{Cursor, Parsed};
use crate::rules::error::RuleErrorKind::Type;
use crate::rules::facts::{Fact, GlobalTest, Subject, Test, Width};
use crate::rules::lexer::Kind;

const OPERANDS: [&str; 6] = ["op0", "op1", "op2", "op3", "op4", "op5"];

/// Each is compared with a word of its own kind.
pub(super) const PROPERTIES: [&str; 3] = ["predicate", "ordering", "scope"];

const FUNCTIONS: &[&str] = &[
    "access_flag",
    "header",
    "in_section",
    "attribute",
    "module_flag",
    "has_flag",
    "type",
    "type_of",
    "value",
    "same_type",
    "is_constant",
    "within",
    "no_common_bits",
    "sign_extended",
    "zero_extended",
    "is_quiet",
];
/// These need all the uses of a value, or more of the function than the legalizer has seen.
const COMBINER_FUNCTIONS: &[&str] = &[
    "one_use",
    "others_unused",
    "place_of",
    "made_by",
    "used_by",
    "only_used_by",
    "is_canonical",
    "same_block",
    "divergent",
    "deeper",
    "holds",
    "has_form",
];

pub(super) fn names<'a>() -> impl Iterator<Item = &'a str> {
    let functions = FUNCTIONS.iter().chain(COMBINER_FUNCTIONS).copied();
    let globals = GlobalTest::NAMED.into_iter().map(|row| row.0);
    let words = globals.chain(PROPERTIES).chain(OPERANDS);
    functions
        .chain(words)
        .chain(["imm", "last_register", "invariant", "uniform"])
}

impl<'a> Loader<'a> {
    /// The subject that `name` stands for, and whether it is known to be a constant.
    pub(super) fn subject_named(&self, name: &str) -> Option<(Subject, bool)> {
        if let Some(index) = self.bound.iter().position(|bound| bound.0 == name) {
            let is_constant = self.bound[index].1 == NameSort::Constant;
            return Some((Subject::Named(index as u8), is_constant));
        }
        let operand = OPERANDS.iter().position(|&it| it == name);
        let operand = operand.map(|index| Subject::Operand(index as u8));
        let last = (name == "last_register").then_some(Subject::LastRegister);
        Some((operand.or(last)?, false))
    }

    fn subject(&self, cursor: &mut Cursor<'a>) -> Parsed<Subject> {
        let (name, span) = self.word(cursor, "a name")?;
        let known = || self.bound.iter().map(|bound| bound.0).chain(OPERANDS);
        let found = self
            .subject_named(name)
            .ok_or_else(|| cursor.unknown("name", span, known()))?;
        Ok(found.0)
    }

    fn second_subject(&self, cursor: &mut Cursor<'a>) -> Parsed<Subject> {
        cursor.expect(",")?;
        self.subject(cursor)
    }

    /// The question that `name` opens, if it opens one. The cursor stands after the name.
    pub(super) fn question(
        &mut self,
        cursor: &mut Cursor<'a>,
        name: &str,
    ) -> Parsed<Option<(Fact, Sort)>> {
        let test = match name {
            "imm" => return Ok(Some((Fact::Immediate, Sort::Int))),
            "invariant" => Some(Test::Invariant),
            "uniform" if self.in_banks => Some(Test::Uniform),
            _ => GlobalTest::from_name(name).map(Test::Global),
        };
        if let Some(test) = test {
            return Ok(Some((Fact::Test(test), Sort::Bool)));
        }
        let is_for_combiners = COMBINER_FUNCTIONS.contains(&name);
        if !is_for_combiners
            && !FUNCTIONS.contains(&name)
            && !self.tests_power_of_two(*cursor, name)
        {
            return Ok(None);
        }
        if is_for_combiners && !self.in_combiner && !(self.in_banks && name == "divergent") {
            let message = format!("only a combiner can tell `{name}`");
            return cursor.fail(Type, cursor.span(), message);
        }
        cursor.expect("(")?;
        let question = match name {
            "type_of" => (Fact::TypeOf(self.subject(cursor)?), Sort::Type),
            "value" => (Fact::NumberOf(self.subject(cursor)?), Sort::Int),
            "place_of" => (Fact::PlaceOf(self.subject(cursor)?), Sort::Int),
            "module_flag" => (
                Fact::ModuleFlag(cursor.string("the flag's name in quotes")?.into()),
                Sort::Int,
            ),
            _ => (Fact::Test(self.test(cursor, name)?), Sort::Bool),
        };
        cursor.expect(")")?;
        Ok(Some(question))
    }

    /// `is_pow2` of a subject takes its bits as unsigned, where that of a number takes them as signed.
    pub(super) fn tests_power_of_two(&self, mut after_name: Cursor<'a>, name: &str) -> bool {
        name == "is_pow2"
            && after_name.eat("(")
            && self.subject_named(after_name.take()).is_some()
            && after_name.sees(")")
    }

    fn test(&mut self, cursor: &mut Cursor<'a>, name: &str) -> Parsed<Test> {
        Ok(match name {
            "header" => {
                let keys = cursor.string("a path of keys")?.split('.');
                let path = keys.map(str::to_owned).collect();
                let value = cursor.after(",", |it| Ok(Info::from_word(it.string("a value")?)))?;
                Test::Header(path, value)
            }
            "attribute" => {
                let key = cursor.string("the attribute's name in quotes")?.into();
                let value = cursor.after(",", |it| Ok(it.string("a value")?.into()))?;
                Test::Attribute(key, value)
            }
            "access_flag" => Test::AccessFlag(cursor.string("the flag's name in quotes")?.into()),
            "in_section" => Test::InSection(cursor.string("the section's name in quotes")?.into()),
            "has_flag" => {
                let (flag, span) = cursor.word("a flag")?;
                let known = Flags::NAMES.iter().map(|row| row.1);
                Test::HasFlag(
                    Flags::from_name(flag).ok_or_else(|| cursor.unknown("flag", span, known))?,
                )
            }
            "type" => {
                let subject = self.subject(cursor)?;
                let mut types = Vec::new();
                while cursor.eat(",") {
                    let ty = self
                        .type_literal(cursor)?
                        .ok_or_else(|| cursor.expected("a type"))?;
                    types.extend(self.possible_types(ty));
                }
                Test::Type(subject, types)
            }
            "has_form" => {
                let (form, span) = cursor.word("a form")?;
                let known = || self.forms.iter().map(|it| it.name.as_str());
                let index = known().position(|name| name == form);
                let index = index.ok_or_else(|| cursor.unknown("form", span, known()))?;
                Test::HasForm(index, self.second_subject(cursor)?)
            }
            "holds" => Test::Holds(self.result(cursor)?),
            "one_use" => Test::OneUse(self.subject(cursor)?),
            "others_unused" => Test::OthersUnused(self.subject(cursor)?),
            "made_by" => Test::MadeBy(self.subject(cursor)?, self.opcodes(cursor)?),
            "used_by" => Test::UsedBy(self.subject(cursor)?, self.opcodes(cursor)?),
            "is_canonical" => Test::IsCanonical(self.subject(cursor)?),
            "only_used_by" => Test::OnlyUsedBy(self.subject(cursor)?, self.opcodes(cursor)?),
            "same_block" => Test::SameBlock(self.subject(cursor)?),
            "is_constant" => Test::IsConstant(self.subject(cursor)?),
            "is_pow2" => Test::IsPowerOfTwo(self.subject(cursor)?),
            "is_quiet" => Test::IsQuiet(self.subject(cursor)?),
            "divergent" => Test::Divergent(self.subject(cursor)?),
            "sign_extended" => Test::SignExtended(self.subject(cursor)?, self.width(cursor)?),
            "zero_extended" => Test::ZeroExtended(self.subject(cursor)?, self.width(cursor)?),
            "within" => Test::Within(self.subject(cursor)?, self.second_subject(cursor)?),
            "no_common_bits" => Test::Disjoint(self.subject(cursor)?, self.second_subject(cursor)?),
            "same_type" => Test::SameType(self.subject(cursor)?, self.second_subject(cursor)?),
            _ => Test::Deeper(self.subject(cursor)?, self.second_subject(cursor)?),
        })
    }

    /// One or more, each with a comma before it.
    fn opcodes(&self, cursor: &mut Cursor<'a>) -> Parsed<Vec<Opcode>> {
        cursor.expect(",")?;
        cursor.list(|cursor| {
            let (word, span) = cursor.word("an opcode")?;
            let known = Opcode::ALL.iter().map(|it| it.name());
            let opcode = Opcode::from_name(self.stood_in(word));
            opcode.ok_or_else(|| cursor.unknown("opcode", span, known))
        })
    }

    /// With the comma before it.
    fn width(&self, cursor: &mut Cursor<'a>) -> Parsed<Width> {
        cursor.expect(",")?;
        match self.stood_in(cursor.peek()).parse() {
            Ok(bits) => {
                cursor.take();
                Ok(Width::Stated(bits))
            }
            Err(_) => self.subject(cursor).map(Width::Of),
        }
    }

    /// The test that one of [`PROPERTIES`] has the value that comes next.
    pub(super) fn property_test(&self, cursor: &mut Cursor<'a>, property: &str) -> Parsed<Test> {
        match property {
            "ordering" => cursor
                .one_of("ordering", &Ordering::NAMED)
                .map(Test::Ordering),
            "scope" if cursor.kind() == Kind::String => {
                Ok(Test::Scope(cursor.string("a scope")?.into()))
            }
            "scope" => Ok(Test::Scope(cursor.dashed_name("a scope")?.0.into())),
            _ => {
                let (word, span) = self.word(cursor, "a predicate")?;
                let found = Predicate::from_name(word).map(|it| Test::Predicate(it.name().into()));
                found.ok_or_else(|| {
                    cursor.unknown("predicate", span, Predicate::NAMED.map(|it| it.0))
                })
            }
        }
    }
}
