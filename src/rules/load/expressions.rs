//! Parses expressions and checks their types. A `def` is compiled once; its parameters' types follow from their use.

use smallvec::SmallVec;

use super::questions::{self, PROPERTIES};
use super::sets::TypeLiteral;
use super::{Lazy, Loader, Symbol};
use crate::rules::cursor::{Cursor, Parsed};
use crate::rules::error::RuleErrorKind::{self, Conflict, Limit};
use crate::rules::expr::{Binary, Expr, Input, Node, Unary, Value};
use crate::rules::facts::Fact;
use crate::rules::formats::Format;
use crate::rules::lexer::Kind;
use crate::rules::source::Span;
use Sort::{Bool, Int, Type};

const MAX_PARAMETERS: usize = 8;
/// These two bound the time and the stack that one evaluation takes, with every `def` written out.
const MAX_OPERATIONS: u32 = 10_000;
const MAX_DEPTH: u32 = 200;

/// The type of an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Int,
    Bool,
    Type,
}

impl Sort {
    fn noun(self) -> &'static str {
        match self {
            Int => "a number",
            Bool => "a condition",
            Type => "a type",
        }
    }
}

#[derive(Clone, Copy)]
struct Typed {
    expr: Expr,
    /// `None` for a parameter that nothing had used when it was read.
    sort: Option<Sort>,
    operations: u32,
    depth: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Def {
    body: Typed,
    arity: usize,
    parameters: [Option<Sort>; MAX_PARAMETERS],
}

enum Function {
    One(Unary, Sort, Sort),
    Two(Binary, [Sort; 2], Sort),
}

const FUNCTIONS: &[(&str, Function)] = &[
    ("bits", Function::One(Unary::Bits, Type, Int)),
    ("lanes", Function::One(Unary::Lanes, Type, Int)),
    ("lane", Function::One(Unary::Lane, Type, Type)),
    ("lane_bits", Function::One(Unary::LaneBits, Type, Int)),
    ("space", Function::One(Unary::Space, Type, Int)),
    ("is_scalar", Function::One(Unary::IsScalar, Type, Bool)),
    ("is_vector", Function::One(Unary::IsVector, Type, Bool)),
    ("is_pointer", Function::One(Unary::IsPointer, Type, Bool)),
    ("scalar", Function::One(Unary::Scalar, Int, Type)),
    ("next_pow2", Function::One(Unary::NextPow2, Int, Int)),
    ("is_pow2", Function::One(Unary::IsPow2, Int, Bool)),
    ("vector", Function::Two(Binary::Vector, [Int, Type], Type)),
    ("round_up", Function::Two(Binary::RoundUp, [Int, Int], Int)),
    ("min", Function::Two(Binary::Min, [Int, Int], Int)),
    ("max", Function::Two(Binary::Max, [Int, Int], Int)),
];

const INPUTS: &[(&str, Input, Sort)] = &[
    ("t0", Input::Type(0), Type),
    ("t1", Input::Type(1), Type),
    ("t2", Input::Type(2), Type),
    ("mem_type", Input::MemType, Type),
    ("mem_bits", Input::MemBits, Int),
    ("mem_align", Input::MemAlign, Int),
    ("atomic", Input::Atomic, Bool),
    ("volatile", Input::Volatile, Bool),
];

/// The names that no file may define. Those of [`Parser::yielding_name`] give way to a file's own instead.
fn built_in_names<'a>() -> impl Iterator<Item = &'a str> {
    let tabled = FUNCTIONS
        .iter()
        .map(|row| row.0)
        .chain(INPUTS.iter().map(|row| row.0));
    tabled.chain(["true", "false", "word", "_", "if", "for", "in"])
}

pub(super) fn is_built_in(name: &str) -> bool {
    built_in_names().any(|known| known == name)
}

/// How tightly comparisons and `in` bind.
const COMPARISON: u8 = 3;

fn operator(text: &str) -> Option<(Binary, u8)> {
    Some(match text {
        "||" => (Binary::Or, 1),
        "&&" => (Binary::And, 2),
        "==" => (Binary::Equal, COMPARISON),
        "!=" => (Binary::NotEqual, COMPARISON),
        "<" => (Binary::Less, COMPARISON),
        "<=" => (Binary::LessOrEqual, COMPARISON),
        ">" => (Binary::Greater, COMPARISON),
        ">=" => (Binary::GreaterOrEqual, COMPARISON),
        "<<" => (Binary::ShiftLeft, 4),
        ">>" => (Binary::ShiftRight, 4),
        "+" => (Binary::Add, 5),
        "-" => (Binary::Subtract, 5),
        "*" => (Binary::Multiply, 6),
        "/" => (Binary::Divide, 6),
        "%" => (Binary::Remainder, 6),
        _ => return None,
    })
}

impl<'a> Loader<'a> {
    pub(super) fn expression(&mut self, cursor: &mut Cursor<'a>, sort: Sort) -> Parsed<Expr> {
        let mut parser = Parser::new(self, cursor);
        let parsed = parser.choice()?;
        parser.require(parsed, sort)
    }

    /// Takes `if CONDITION`, if that comes next.
    pub(super) fn condition_if_any(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Option<Expr>> {
        cursor.after("if", |cursor| self.expression(cursor, Sort::Bool))
    }

    /// An expression without operators, for where two stand side by side.
    pub(super) fn operand(&mut self, cursor: &mut Cursor<'a>, sort: Sort) -> Parsed<Expr> {
        let mut parser = Parser::new(self, cursor);
        let parsed = parser.operand()?;
        parser.require(parsed, sort)
    }

    pub(super) fn def_named(&mut self, name: &'a str, span: Span) -> Parsed<Def> {
        let mut cursor = match self.symbol(name, span) {
            Some(Symbol::Def(Lazy::Done(def))) => return Ok(def),
            Some(Symbol::Def(Lazy::Waiting(cursor))) => cursor,
            _ => return Err(self.recursive(span)),
        };
        self.advance(name, span, Symbol::Def(Lazy::Compiling));
        // The body must not see the names of the rule that first uses it.
        let bound = std::mem::take(&mut self.bound);
        let stand_ins = std::mem::take(&mut self.stand_ins);
        let in_combiner = std::mem::take(&mut self.in_combiner);
        let def = self.nested(span, |loader| Parser::new(loader, &mut cursor).def())?;
        self.bound = bound;
        self.stand_ins = stand_ins;
        self.in_combiner = in_combiner;
        self.advance(name, span, Symbol::Def(Lazy::Done(def)));
        Ok(def)
    }
}

struct Parser<'p, 'a> {
    loader: &'p mut Loader<'a>,
    cursor: &'p mut Cursor<'a>,
    parameters: SmallVec<[(&'a str, Option<Sort>); 2]>,
}

impl<'p, 'a> Parser<'p, 'a> {
    fn new(loader: &'p mut Loader<'a>, cursor: &'p mut Cursor<'a>) -> Self {
        let parameters = SmallVec::new();
        Parser {
            loader,
            cursor,
            parameters,
        }
    }

    fn def(mut self) -> Parsed<Def> {
        if self.cursor.eat("(") {
            self.cursor.each(|cursor| {
                let (name, span) = cursor.word("a parameter's name")?;
                if self.parameters.iter().any(|other| other.0 == name) {
                    return cursor.fail(
                        Conflict,
                        span,
                        format!("two parameters are named `{name}`"),
                    );
                }
                if self.parameters.len() == MAX_PARAMETERS {
                    let message = format!("a `def` has at most {MAX_PARAMETERS} parameters");
                    return cursor.fail(Limit, span, message);
                }
                self.parameters.push((name, annotation(cursor)?));
                Ok(())
            })?;
            self.cursor.expect(")")?;
        }
        self.cursor.expect("=")?;
        let mut body = self.choice()?;
        body.sort = Some(self.common_sort(body, body)?);
        self.cursor.end_line()?;
        let parameters = std::array::from_fn(|index| {
            self.parameters.get(index).and_then(|parameter| parameter.1)
        });
        Ok(Def {
            body,
            arity: self.parameters.len(),
            parameters,
        })
    }

    fn choice(&mut self) -> Parsed<Typed> {
        let start = self.cursor.span();
        let condition = self.binary(0)?;
        if !self.cursor.eat("?") {
            return Ok(condition);
        }
        self.require(condition, Bool)?;
        let yes = self.nested(Self::choice)?;
        self.cursor.expect(":")?;
        let no = self.nested(Self::choice)?;
        let sort = self.common_sort(yes, no)?;
        let node = Node::Choice(condition.expr, yes.expr, no.expr);
        self.node(node, sort, start, &[condition, yes, no])
    }

    /// Takes the operators that bind more tightly than `floor`.
    fn binary(&mut self, floor: u8) -> Parsed<Typed> {
        let start = self.cursor.span();
        let mut left = self.operand()?;
        loop {
            if floor < COMPARISON && self.cursor.eat("in") {
                let tested = self.require(left, Type)?;
                let node = Node::In(tested, self.loader.set_operand(self.cursor)?);
                left = self.node(node, Bool, start, &[left])?;
                continue;
            }
            let Some((op, strength)) =
                operator(self.cursor.peek()).filter(|&(_, strength)| strength > floor)
            else {
                return Ok(left);
            };
            self.cursor.take();
            let right = self.binary(strength)?;
            let operands = match op {
                Binary::Equal | Binary::NotEqual => self.common_sort(left, right)?,
                Binary::And | Binary::Or => Bool,
                _ => Int,
            };
            self.require(left, operands)?;
            self.require(right, operands)?;
            let sort = if strength <= COMPARISON { Bool } else { Int };
            left = self.pair(op, sort, start, [left, right])?;
        }
    }

    fn operand(&mut self) -> Parsed<Typed> {
        let start = self.cursor.span();
        for (sign, op, sort) in [("!", Unary::Not, Bool), ("-", Unary::Negate, Int)] {
            if self.cursor.eat(sign) {
                let operand = self.nested(Self::operand)?;
                let node = Node::Unary(op, self.require(operand, sort)?);
                return self.node(node, sort, start, &[operand]);
            }
        }
        if self.cursor.eat("(") {
            let inner = self.nested(Self::choice)?;
            self.cursor.expect(")")?;
            return Ok(inner);
        }
        let is_parameter = self.cursor.sees("lane_mask") && self.parameter("lane_mask").is_some();
        if !is_parameter && let Some(literal) = self.loader.type_literal(self.cursor)? {
            let node = match literal {
                TypeLiteral::Fixed(ty) => Node::Constant(Value::Type(ty)),
                TypeLiteral::Varying(ty) => Node::Varying(ty),
            };
            return self.node(node, Type, start, &[]);
        }
        match self.cursor.kind() {
            // A feature's name may start with a digit.
            Kind::Number if !self.cursor.peek().contains('_') => {
                let node = Node::Constant(Value::Int(self.cursor.number()?));
                self.node(node, Int, start, &[])
            }
            Kind::Word | Kind::Number => self.name(),
            _ => Err(self.cursor.expected("an expression")),
        }
    }

    fn name(&mut self) -> Parsed<Typed> {
        let span = self.cursor.span();
        let name = self.loader.stood_in(self.cursor.take());
        if let Ok(number) = name.parse() {
            return self.node(Node::Constant(Value::Int(number)), Int, span, &[]);
        }
        let is_call = self.cursor.sees("(");
        // A value stands for its type, and a constant for its number.
        let is_bound = self.loader.bound.iter().any(|bound| bound.0 == name) && !is_call;
        let is_test = self.loader.in_combiner && is_call && questions::names().any(|it| it == name);
        if is_bound || is_test || self.loader.tests_power_of_two(*self.cursor, name) {
            return self.yielding_name(name, span);
        }
        if let Some(index) = self.parameter(name).filter(|_| !is_call) {
            let node = Node::Parameter(index as u8);
            let expr = self.loader.add_expr(node, span);
            return Ok(Typed {
                expr,
                sort: None,
                operations: 1,
                depth: 1,
            });
        }
        if let Some(&(_, input, sort)) = INPUTS.iter().find(|row| row.0 == name) {
            return self.node(Node::Input(input), sort, span, &[]);
        }
        match FUNCTIONS.iter().find(|row| row.0 == name) {
            Some(&(_, Function::One(op, takes, gives))) => {
                return self.call_of_one(span, takes, gives, |it| Node::Unary(op, it));
            }
            Some(&(_, Function::Two(op, takes, gives))) => {
                let arguments = self.arguments(span, &takes.map(Some))?;
                return self.pair(op, gives, span, [arguments[0], arguments[1]]);
            }
            None => {}
        }
        match self.loader.symbol(name, span) {
            Some(Symbol::Feature(index)) => self.node(Node::Feature(index), Bool, span, &[]),
            Some(Symbol::Def(_)) => {
                let def = self.loader.def_named(name, span)?;
                let mut parts = self.arguments(span, &def.parameters[..def.arity])?;
                let arguments = parts.iter().map(|argument| argument.expr).collect();
                let node = Node::Call(def.body.expr, arguments);
                parts.push(def.body);
                self.node(node, def.body.sort.unwrap_or(Bool), span, &parts)
            }
            Some(Symbol::Set(_)) => {
                let error = self.cursor.error(
                    RuleErrorKind::Type,
                    span,
                    format!("`{name}` is a set, not a value"),
                );
                Err(error.with_help(format!("write `t0 in {name}`")))
            }
            None if let Ok(truth) = name.parse() => {
                self.node(Node::Constant(Value::Bool(truth)), Bool, span, &[])
            }
            None => self.yielding_name(name, span),
        }
    }

    /// A built-in name that a file may also define for itself, or one that a pattern binds.
    fn yielding_name(&mut self, name: &'a str, span: Span) -> Parsed<Typed> {
        let subject = self.loader.subject_named(name);
        if let Some((subject, is_constant)) = subject.filter(|_| !self.cursor.sees("(")) {
            return match is_constant {
                true => self.node(Node::Fact(Fact::NumberOf(subject)), Int, span, &[]),
                false => self.node(Node::Fact(Fact::TypeOf(subject)), Type, span, &[]),
            };
        }
        if let Some((fact, sort)) = self.loader.question(self.cursor, name)? {
            return self.node(Node::Fact(fact), sort, span, &[]);
        }
        if PROPERTIES.contains(&name) {
            return self.property(name, span);
        }
        if let Some(format) = name.strip_prefix("is_").and_then(Format::from_name) {
            return self.call_of_one(span, Type, Bool, |it| Node::HasFormat(format, it));
        }
        match name {
            "has_calls" => self.node(Node::Input(Input::HasCalls), Bool, span, &[]),
            "is_legal" => self.legality(span),
            "log2" => self.call_of_one(span, Int, Int, |it| Node::Unary(Unary::Log2, it)),
            _ => {
                let parameters = self.parameters.iter().map(|parameter| parameter.0);
                let own = self.loader.symbols.names().chain(parameters);
                let yielding = questions::names().chain(["has_calls", "is_legal", "log2"]);
                let built_in = built_in_names().chain(yielding);
                Err(self.cursor.unknown("name", span, built_in.chain(own)))
            }
        }
    }

    /// `ordering == seq_cst`, `scope != system` or `predicate in (eq, ne)`, after the first word.
    fn property(&mut self, property: &str, span: Span) -> Parsed<Typed> {
        let is_negated = self.cursor.eat("!=");
        let is_list = !is_negated && self.cursor.eat("in");
        if is_list {
            self.cursor.expect("(")?;
        } else if !is_negated && !self.cursor.eat("==") {
            return Err(self.cursor.expected("`==`, `!=` or `in`"));
        }
        let mut any = self.property_value(property, span)?;
        while is_list && !self.cursor.eat(")") {
            self.cursor.expect(",")?;
            let next = self.property_value(property, span)?;
            any = self.pair(Binary::Or, Bool, span, [any, next])?;
        }
        if is_negated {
            self.node(Node::Unary(Unary::Not, any.expr), Bool, span, &[any])
        } else {
            Ok(any)
        }
    }

    fn property_value(&mut self, property: &str, span: Span) -> Parsed<Typed> {
        let test = self.loader.property_test(self.cursor, property)?;
        self.node(Node::Fact(Fact::Test(test)), Bool, span, &[])
    }

    /// `is_legal(G_SMAX, t0)`, after the first word.
    fn legality(&mut self, span: Span) -> Parsed<Typed> {
        self.cursor.expect("(")?;
        let (name, name_span) = self.loader.word(self.cursor, "an opcode")?;
        let opcode = super::blocks::generic_opcode(self.cursor, name, name_span)?;
        let mut parts = SmallVec::<[Typed; 4]>::new();
        while parts.len() < opcode.type_count() {
            self.cursor.expect(",")?;
            let ty = self.nested(Self::choice)?;
            self.require(ty, Type)?;
            parts.push(ty);
        }
        self.cursor.expect(")")?;
        let types = parts.iter().map(|part| part.expr).collect();
        self.node(Node::IsLegal(opcode, types), Bool, span, &parts)
    }

    /// A call of a function that takes one argument, after its name.
    fn call_of_one(
        &mut self,
        callee: Span,
        takes: Sort,
        gives: Sort,
        node: impl FnOnce(Expr) -> Node,
    ) -> Parsed<Typed> {
        let arguments = self.arguments(callee, &[Some(takes)])?;
        self.node(node(arguments[0].expr), gives, callee, &arguments)
    }

    fn parameter(&self, name: &str) -> Option<usize> {
        self.parameters.iter().position(|it| it.0 == name)
    }

    fn pair(&mut self, op: Binary, sort: Sort, start: Span, sides: [Typed; 2]) -> Parsed<Typed> {
        let node = Node::Binary(op, sides[0].expr, sides[1].expr);
        self.node(node, sort, start, &sides)
    }

    fn arguments(&mut self, callee: Span, sorts: &[Option<Sort>]) -> Parsed<SmallVec<[Typed; 4]>> {
        let mut arguments = SmallVec::<[Typed; 4]>::new();
        if !sorts.is_empty() && self.cursor.eat("(") {
            while !self.cursor.eat(")") {
                if !arguments.is_empty() && !self.cursor.eat(",") {
                    return Err(self.cursor.expected("`,` or `)`"));
                }
                arguments.push(self.nested(Self::choice)?);
            }
        }
        if arguments.len() != sorts.len() {
            let name = self.cursor.slice(callee);
            let wanted = sorts.len();
            let plural = if sorts.len() == 1 { "" } else { "s" };
            let message = format!(
                "`{name}` takes {wanted} argument{plural}, not {}",
                arguments.len()
            );
            return self
                .cursor
                .fail(RuleErrorKind::Type, self.cursor.since(callee), message);
        }
        for (&argument, sort) in arguments.iter().zip(sorts) {
            sort.map(|sort| self.require(argument, sort)).transpose()?;
        }
        Ok(arguments)
    }

    fn nested(&mut self, step: fn(&mut Self) -> Parsed<Typed>) -> Parsed<Typed> {
        self.loader.descend(self.cursor.span())?;
        let parsed = step(self);
        self.loader.nesting -= 1;
        parsed
    }

    fn node(&mut self, node: Node, sort: Sort, start: Span, parts: &[Typed]) -> Parsed<Typed> {
        let span = self.cursor.since(start);
        let operations = parts.iter().map(|part| part.operations).sum::<u32>() + 1;
        let depth = parts.iter().map(|part| part.depth).max().unwrap_or(0) + 1;
        if operations > MAX_OPERATIONS || depth > MAX_DEPTH {
            let message = format!(
                "written out, this is more than {MAX_OPERATIONS} operations or {MAX_DEPTH} deep"
            );
            return self.cursor.fail(Limit, span, message);
        }
        Ok(Typed {
            expr: self.loader.add_expr(node, span),
            sort: Some(sort),
            operations,
            depth,
        })
    }

    fn sort(&self, typed: Typed) -> Option<Sort> {
        match self.loader.exprs.nodes[typed.expr] {
            Node::Parameter(index) => self.parameters[usize::from(index)].1,
            _ => typed.sort,
        }
    }

    fn require(&mut self, typed: Typed, wanted: Sort) -> Parsed<Expr> {
        let (node, span) = (
            &self.loader.exprs.nodes[typed.expr],
            &self.loader.spans[typed.expr],
        );
        match (self.sort(typed), node) {
            (Some(found), _) if found != wanted => {
                let message = format!("expected {}, but this is {}", wanted.noun(), found.noun());
                return self.cursor.fail(RuleErrorKind::Type, *span, message);
            }
            (None, &Node::Parameter(index)) => self.parameters[usize::from(index)].1 = Some(wanted),
            _ => {}
        }
        Ok(typed.expr)
    }

    fn common_sort(&mut self, a: Typed, b: Typed) -> Parsed<Sort> {
        let Some(sort) = self.sort(a).or(self.sort(b)) else {
            let span = self.loader.spans[a.expr];
            let name = self.cursor.slice(span);
            let error = self.cursor.error(
                RuleErrorKind::Type,
                span,
                format!("nothing so far shows what `{name}` is"),
            );
            return Err(error.with_help(format!(
                "declare it as `{name}: type`, `{name}: int` or `{name}: bool`"
            )));
        };
        self.require(a, sort)?;
        self.require(b, sort).and(Ok(sort))
    }
}

fn annotation(cursor: &mut Cursor) -> Parsed<Option<Sort>> {
    if !cursor.eat(":") {
        return Ok(None);
    }
    let sorts = [("int", Int), ("bool", Bool), ("type", Type)];
    let found = sorts.into_iter().find(|(word, _)| cursor.eat(word));
    let (_, sort) = found.ok_or_else(|| cursor.expected("`int`, `bool` or `type`"))?;
    Ok(Some(sort))
}
