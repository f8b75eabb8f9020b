//! Reads the files in `combine/` folders. `docs/combiners.md` describes them.

use super::rule::{
    Change, Form, Guard, Instruction, MAX_NAMES, Node, Operator, Rewrites, Rule, Test,
};
use crate::mir::{Flags, Opcode, Predicate, Slot};
use crate::rules::cursor::{Cursor, Parsed};
use crate::rules::lexer::{Kind, tokenize};
use crate::rules::{RuleErrorKind, Rules};

/// Operations in one pattern or result. Each commutative one doubles the orders that are tried.
const MAX_OPERATIONS: usize = 10;

const TESTS: [&str; 14] = [
    "header",
    "one_use",
    "type",
    "is_constant",
    "is_pow2",
    "holds",
    "within",
    "sign_extended",
    "zero_extended",
    "same_type",
    "is_quiet",
    "divergent",
    "deeper",
    "has_form",
];

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Value,
    Constant,
    Predicate,
}

struct Parser<'a, 'r> {
    cursor: Cursor<'a>,
    rules: &'r Rules,
    rewrites: &'r mut Rewrites,
    /// What the words of a rule's `for` stand for at present.
    stand_ins: Vec<(&'a str, &'a str)>,
    names: Vec<(&'a str, Sort)>,
    in_pattern: bool,
    operations: usize,
}

impl Rewrites {
    /// The shared rules come before a target's own.
    pub fn parse(rules: &Rules) -> Parsed<Rewrites> {
        let mut rewrites = Rewrites::default();
        let mut files: Vec<_> = rules
            .files()
            .iter()
            .enumerate()
            .filter(|(_, file)| file.holds_rewrites())
            .collect();
        files.sort_by_key(|(_, file)| (!file.path().contains("generic"), file.path()));
        for (index, file) in files {
            let tokens = tokenize(file)?;
            let (stand_ins, names) = Default::default();
            let cursor = Cursor::open(file, index, &tokens)?;
            Parser {
                cursor,
                rules,
                rewrites: &mut rewrites,
                stand_ins,
                names,
                in_pattern: true,
                operations: 0,
            }
            .file()?;
        }
        Ok(rewrites)
    }
}

impl<'a> Parser<'a, '_> {
    fn file(&mut self) -> Parsed<()> {
        let mut passes = Vec::new();
        while self.cursor.kind() != Kind::End {
            let (keyword, span) = self
                .cursor
                .word("`pass`, `rule`, `instruction` or `form`")?;
            match keyword {
                "pass" => {
                    passes.clear();
                    self.cursor.each(|cursor| {
                        cursor
                            .dashed_name("a pass")
                            .map(|(name, _)| passes.push(name.to_owned()))
                    })?;
                    let new: Vec<String> = passes
                        .iter()
                        .filter(|name| !self.rewrites.passes.contains(name))
                        .cloned()
                        .collect();
                    self.rewrites.passes.extend(new);
                }
                "rule" if passes.is_empty() => {
                    return Err(self.cursor.error(
                        RuleErrorKind::Syntax,
                        span,
                        "a `pass` line must come before the first rule",
                    ));
                }
                "rule" => self.rule(&passes)?,
                "instruction" => self.instruction()?,
                "form" => self.form()?,
                _ => {
                    return Err(self.cursor.unknown(
                        "declaration",
                        span,
                        ["pass", "rule", "instruction", "form"],
                    ));
                }
            }
            self.cursor.end_line()?;
        }
        Ok(())
    }

    fn words(&mut self, what: &str) -> Parsed<Vec<&'a str>> {
        let mut words = Vec::new();
        self.cursor
            .each(|cursor| cursor.dashed_name(what).map(|(word, _)| words.push(word)))?;
        Ok(words)
    }

    fn instruction(&mut self) -> Parsed<()> {
        let names = self.words("an opcode")?;
        self.cursor.expect(":")?;
        let class = self
            .cursor
            .word("a register class, or `_`")?
            .0
            .trim_start_matches('_');
        let reads = if self.cursor.eat("reads") {
            self.words("a register")?
        } else {
            Vec::new()
        };
        let declare = |name: &str| Instruction {
            name: name.into(),
            class: class.into(),
            reads: reads.iter().map(|&it| it.into()).collect(),
        };
        self.rewrites
            .instructions
            .extend(names.into_iter().map(declare));
        Ok(())
    }

    fn form(&mut self) -> Parsed<()> {
        let (name, span) = self.cursor.word("the form's name")?;
        self.cursor.expect("{")?;
        self.cursor.end_line()?;
        let mut ways = Vec::new();
        while !self.cursor.eat("}") {
            let pattern = self.pattern()?;
            let mut operands = Vec::new();
            while operands.is_empty() || self.cursor.eat(",") {
                operands.push(self.node(None).and_then(|node| match node {
                    Node::Value(_) | Node::Integer(_) => Ok(node),
                    _ => Err(self.cursor.error(
                        RuleErrorKind::Syntax,
                        span,
                        "a form makes only names and whole numbers",
                    )),
                })?);
            }
            self.cursor.end_line()?;
            ways.push((pattern, operands));
        }
        if !matches!(ways.last(), Some((Node::Value(_), _))) {
            return Err(self.cursor.error(
                RuleErrorKind::Syntax,
                span,
                "the last way of a form must match any value",
            ));
        }
        self.rewrites.forms.push(Form {
            name: name.into(),
            ways,
        });
        Ok(())
    }

    /// Up to and with its `=>`.
    fn pattern(&mut self) -> Parsed<Node> {
        self.in_pattern = true;
        self.operations = 0;
        self.names.clear();
        let pattern = self.node(None)?;
        self.in_pattern = false;
        self.operations = 0;
        self.cursor.expect("=>").map(|()| pattern)
    }

    /// `rule NAME for A B in (G_X, G_Y), (G_Z, G_W): …` is read once for each row.
    fn rule(&mut self, passes: &[String]) -> Parsed<()> {
        let (name, span) = self.cursor.word("the rule's name")?;
        let mut words = Vec::new();
        let mut rows = Vec::new();
        if self.cursor.eat("for") {
            while !self.cursor.eat("in") {
                words.push(self.cursor.word("a word to stand in, or `in`")?.0);
            }
            while rows.is_empty() || self.cursor.eat(",") {
                let start = self.cursor.span();
                let is_tuple = self.cursor.eat("(");
                rows.push(if is_tuple {
                    self.words("an opcode, predicate or number")?
                } else {
                    vec![self.cursor.dashed_name("an opcode, predicate or number")?.0]
                });
                if is_tuple && !self.cursor.eat(")") || rows[rows.len() - 1].len() != words.len() {
                    return Err(self.cursor.error(
                        RuleErrorKind::Syntax,
                        start,
                        format!("each row needs {} entries", words.len()),
                    ));
                }
            }
        }
        self.cursor.expect(":")?;
        if self.rewrites.rules.iter().any(|rule| rule.name == name) {
            return Err(self.cursor.error(
                RuleErrorKind::Conflict,
                span,
                format!("there is already a rule `{name}`"),
            ));
        }
        let body = self.cursor;
        for row in if rows.is_empty() {
            vec![Vec::new()]
        } else {
            rows
        } {
            self.cursor = body;
            self.stand_ins = words.iter().copied().zip(row).collect();
            let pattern = self.pattern()?;
            let result = self.node(None)?;
            let mut guards = Vec::new();
            if pattern.opcode().is_none()
                || !matches!(
                    result,
                    Node::Value(_)
                        | Node::Constant(_)
                        | Node::Integer(_)
                        | Node::Float(_)
                        | Node::Operation { .. }
                )
            {
                return Err(self.cursor.error(
                    RuleErrorKind::Syntax,
                    span,
                    "a rule turns a generic operation into a value",
                ));
            }
            while self.cursor.eat(if guards.is_empty() { "if" } else { "&&" }) {
                guards.push(self.guard()?);
            }
            self.rewrites.rules.push(Rule {
                name: name.into(),
                span,
                passes: passes.to_vec(),
                pattern,
                result,
                guards,
            });
        }
        self.stand_ins.clear();
        Ok(())
    }

    fn peek(&self) -> &'a str {
        let word = self.cursor.peek();
        self.stand_ins
            .iter()
            .find(|pair| pair.0 == word)
            .map_or(word, |pair| pair.1)
    }

    fn take(&mut self) -> &'a str {
        (self.peek(), self.cursor.take()).0
    }

    /// A pattern may bring in a new name; elsewhere it must be known.
    fn name(&mut self, sorts: &[Sort]) -> Parsed<(u8, Sort)> {
        let (name, span) = (self.peek(), self.cursor.word("a name")?.1);
        match self.names.iter().position(|known| known.0 == name) {
            Some(index) if sorts.contains(&self.names[index].1) => {
                Ok((index as u8, self.names[index].1))
            }
            Some(_) => Err(self.cursor.error(
                RuleErrorKind::Type,
                span,
                format!("`{name}` names another kind of thing"),
            )),
            None if !self.in_pattern => {
                Err(self
                    .cursor
                    .unknown("name", span, self.names.iter().map(|known| known.0)))
            }
            None if self.names.len() == MAX_NAMES => Err(self.cursor.error(
                RuleErrorKind::Limit,
                span,
                format!("a rule has at most {MAX_NAMES} names"),
            )),
            None => {
                self.names.push((name, sorts[0]));
                Ok((self.names.len() as u8 - 1, sorts[0]))
            }
        }
    }

    fn value(&mut self) -> Parsed<u8> {
        Ok(self.name(&[Sort::Value, Sort::Constant])?.0)
    }

    /// `predicates` are those that may stand here, if one must.
    fn node(&mut self, predicates: Option<&[Predicate]>) -> Parsed<Node> {
        let span = self.cursor.span();
        if let Some(predicates) = predicates {
            return self.predicate(predicates);
        }
        if self.cursor.eat("(") {
            return self.operation(None);
        }
        if self.cursor.sees("-")
            || self
                .peek()
                .starts_with(|c: char| c.is_ascii_digit() || c == '-')
        {
            let text = format!(
                "{}{}",
                if self.cursor.eat("-") { "-" } else { "" },
                self.take()
            );
            let number = text
                .parse()
                .map(Node::Integer)
                .ok()
                .or_else(|| text.parse().ok().map(Node::Float));
            return number.ok_or_else(|| {
                self.cursor.error(
                    RuleErrorKind::Syntax,
                    self.cursor.since(span),
                    format!("`{text}` is not a number"),
                )
            });
        }
        if let Some(form) = self
            .rewrites
            .forms
            .iter()
            .position(|form| form.name == self.peek())
            .filter(|_| !self.in_pattern)
        {
            self.cursor.take();
            return self.in_parentheses(|parser| Ok(Node::Form(form, parser.value()?)));
        }
        let (name, sort) = self.name(&[Sort::Value, Sort::Constant])?;
        if self.in_pattern && self.cursor.eat("@") {
            self.cursor.expect("(")?;
            return self.operation(Some(name));
        }
        Ok(if sort == Sort::Constant {
            Node::Constant(name)
        } else {
            Node::Value(name)
        })
    }

    fn in_parentheses<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.cursor.expect("(")?;
        let inside = inner(self)?;
        self.cursor.expect(")").map(|()| inside)
    }

    fn predicate(&mut self, predicates: &[Predicate]) -> Parsed<Node> {
        if let Some(&predicate) = predicates
            .iter()
            .find(|predicate| predicate.name() == self.peek())
        {
            self.cursor.take();
            return Ok(Node::Predicate(predicate));
        }
        let changes = [
            ("inverse", Change::Inverse),
            ("ordered", Change::Ordered),
            ("unordered", Change::Unordered),
        ];
        match changes
            .into_iter()
            .find(|(word, _)| !self.in_pattern && self.cursor.eat(word))
        {
            Some((_, change)) => self.in_parentheses(|parser| {
                Ok(Node::AnyPredicate(
                    parser.name(&[Sort::Predicate])?.0,
                    change,
                ))
            }),
            None => Ok(Node::AnyPredicate(
                self.name(&[Sort::Predicate])?.0,
                Change::None,
            )),
        }
    }

    /// After its `(`.
    fn operation(&mut self, name: Option<u8>) -> Parsed<Node> {
        let word = self.peek();
        let span = self.cursor.word("an opcode")?.1;
        if word == "const" && self.in_pattern && name.is_none() {
            let name = self.name(&[Sort::Constant])?.0;
            return self.cursor.expect(")").map(|()| Node::Constant(name));
        }
        self.operations += 1;
        if self.operations > MAX_OPERATIONS {
            return Err(self.cursor.error(
                RuleErrorKind::Limit,
                span,
                format!("a pattern or result has at most {MAX_OPERATIONS} operations"),
            ));
        }
        let is_usable = |opcode: &Opcode| {
            opcode.is_generic()
                && opcode.is_pure()
                && !opcode.is_intrinsic()
                && opcode.def_slot(1).is_none()
                && *opcode != Opcode::Phi
        };
        let declared = self
            .rewrites
            .instructions
            .iter()
            .position(|it| it.name == word)
            .filter(|_| !self.in_pattern);
        let operator = match (Opcode::from_name(word).filter(is_usable), declared) {
            (Some(opcode), _) => Operator::Generic(opcode),
            (_, Some(index)) => Operator::Target(index),
            _ if word.starts_with("llvm.") => Operator::Intrinsic(word.into()),
            _ => {
                return Err(self.cursor.unknown(
                    "pure opcode with one result",
                    span,
                    Opcode::ALL
                        .iter()
                        .filter(|it| is_usable(it))
                        .map(|it| it.name()),
                ));
            }
        };
        let mut flags = Flags::NONE;
        let mut args = Vec::new();
        while let Some(flag) = Flags::from_name(self.peek()) {
            flags = flags | flag;
            self.cursor.take();
        }
        let opcode = if let Operator::Generic(opcode) = operator {
            Some(opcode)
        } else {
            None
        };
        while !self.cursor.sees(")") && (args.is_empty() || self.cursor.eat(",")) {
            let predicates: Option<&[Predicate]> = match (opcode, args.len()) {
                (Some(Opcode::Icmp), 0) => Some(&Predicate::INTEGER),
                (Some(Opcode::Fcmp), 0) => Some(&Predicate::FLOAT),
                _ => None,
            };
            args.push(self.node(predicates)?);
        }
        self.cursor.expect(")")?;
        let fits = |opcode: Opcode| {
            let fits_slot = |(index, arg): (usize, &Node)| match opcode.arg_slot(index) {
                Some(Slot::Imm) => matches!(arg, Node::Integer(_) | Node::Constant(_)),
                slot => {
                    matches!(slot, Some(Slot::Reg(_) | Slot::Predicate))
                        && !matches!(arg, Node::Form(..))
                }
            };
            args.len() >= opcode.min_operands().1 && args.iter().enumerate().all(fits_slot)
        };
        if !opcode.is_none_or(fits) {
            return Err(self.cursor.error(
                RuleErrorKind::Type,
                self.cursor.since(span),
                format!("these are not the operands of `{word}`"),
            ));
        }
        Ok(Node::Operation {
            operator,
            flags,
            name,
            args,
        })
    }

    fn guard(&mut self) -> Parsed<Guard> {
        let start = self.cursor.span();
        let is_negated = self.cursor.eat("!");
        let word = self.peek();
        let span = self.cursor.word("a condition")?.1;
        self.operations = 0;
        let test = match word {
            _ if self.rules.feature_names().any(|name| name == word) => Test::Feature(word.into()),
            _ if TESTS.contains(&word) => self.in_parentheses(|parser| parser.test(word))?,
            _ => {
                return Err(self.cursor.unknown(
                    "condition or feature",
                    span,
                    TESTS.into_iter().chain(self.rules.feature_names()),
                ));
            }
        };
        Ok(Guard {
            test,
            is_negated,
            text: self.cursor.slice(self.cursor.since(start)).into(),
        })
    }

    fn test(&mut self, word: &str) -> Parsed<Test> {
        let comma = |parser: &mut Self| parser.cursor.expect(",");
        let pair = |parser: &mut Self, test: fn(u8, u8) -> Test| {
            Ok(test(
                parser.value()?,
                comma(parser).and_then(|()| parser.value())?,
            ))
        };
        Ok(match word {
            "header" => {
                let path = self
                    .cursor
                    .string("a path of keys")?
                    .split('.')
                    .map(str::to_owned)
                    .collect();
                Test::Header(
                    path,
                    comma(self)
                        .and_then(|()| self.cursor.string("a value"))?
                        .into(),
                )
            }
            "type" => {
                let name = self.value()?;
                let mut types = Vec::new();
                let rules = self.rules;
                while self.cursor.eat(",") {
                    types.push(
                        self.cursor
                            .ty(|space| rules.pointer_bits(space))?
                            .ok_or_else(|| self.cursor.expected("a type"))?,
                    );
                }
                Test::Type(name, types)
            }
            "has_form" => {
                let (name, span) = self.cursor.word("a form")?;
                let form = self
                    .rewrites
                    .forms
                    .iter()
                    .position(|form| form.name == name);
                Test::HasForm(
                    form.ok_or_else(|| {
                        self.cursor.unknown(
                            "form",
                            span,
                            self.rewrites.forms.iter().map(|it| &*it.name),
                        )
                    })?,
                    comma(self).and_then(|()| self.value())?,
                )
            }
            "holds" => Test::Holds(self.node(None)?),
            "one_use" => Test::OneUse(self.value()?),
            "is_constant" => Test::IsConstant(self.value()?),
            "is_pow2" => Test::IsPowerOfTwo(self.value()?),
            "is_quiet" => Test::IsQuiet(self.value()?),
            "divergent" => Test::Divergent(self.value()?),
            "within" => pair(self, Test::Within)?,
            "sign_extended" => pair(self, Test::SignExtended)?,
            "zero_extended" => pair(self, Test::ZeroExtended)?,
            "same_type" => pair(self, Test::SameType)?,
            _ => pair(self, Test::Deeper)?,
        })
    }
}
