//! The files in `combine/` folders. `docs/combiners.md` describes them.

use super::{Loader, skip_item};
use crate::mir::{Name, Opcode};
use crate::rules::compiled::Deferred;
use crate::rules::cursor::{Cursor, Parsed};
use crate::rules::error::RuleErrorKind;
use crate::rules::expr::{self, Binary, Expr, Unary};
use crate::rules::facts::{Fact, Test};
use crate::rules::lexer::Kind;
use crate::rules::rewrite::{
    Body, CombinerRule, Form, Guard, Node, Operator, Replacement, Sieve, Spelling, Step,
};
use crate::rules::source::Span;

const DECLARATIONS: [&str; 6] = ["pass", "peepholes", "rule", "instruction", "form", "def"];

/// The opcodes that are not pure, and that a combiner's rule may replace and make.
pub(super) const ROOTS_WITH_EFFECTS: [Opcode; 5] = [
    Opcode::Load,
    Opcode::Sextload,
    Opcode::Zextload,
    Opcode::Store,
    Opcode::Brcond,
];

/// What the files have declared so far.
#[derive(Default)]
pub(super) struct Combiners {
    pub passes: Vec<String>,
    pub peepholes: Vec<String>,
    pub rules: Vec<CombinerRule>,
}

/// `for A B in (G_X, G_Y), (G_Z, G_W)`: for each row, what each word stands for.
type Rows<'a> = Vec<Vec<(&'a str, &'a str)>>;

impl<'a> Loader<'a> {
    pub(super) fn combiner_file(
        &mut self,
        mut cursor: Cursor<'a>,
        combiners: &mut Combiners,
    ) -> Parsed<()> {
        self.in_combiner = true;
        let mut passes = Vec::new();
        while cursor.kind() != Kind::End {
            let (keyword, span) =
                cursor.word("`pass`, `peepholes`, `rule`, `instruction`, `form` or `def`")?;
            match keyword {
                "pass" | "peepholes" => {
                    passes = cursor.names("a pass")?;
                    let (known, others) = match keyword {
                        "pass" => (&mut combiners.passes, &combiners.peepholes),
                        _ => (&mut combiners.peepholes, &combiners.passes),
                    };
                    for pass in &passes {
                        if others.contains(pass) {
                            let message = format!("both `pass` and `peepholes` name `{pass}`");
                            return Err(cursor.error(RuleErrorKind::Conflict, span, message));
                        }
                        if !known.contains(pass) {
                            known.push(pass.clone());
                        }
                    }
                }
                "rule" if passes.is_empty() => {
                    let message = "a `pass` line must come before the first rule";
                    return Err(cursor.error(RuleErrorKind::Syntax, span, message));
                }
                "rule" => self.combiner_rule(&mut cursor, &passes, &mut combiners.rules)?,
                "instruction" => self.instruction(&mut cursor)?,
                "form" => self.form(&mut cursor)?,
                "def" => {
                    let (name, span) = (cursor.peek(), cursor.span());
                    self.bound.clear();
                    self.note_named(keyword, &mut cursor)?;
                    self.def_named(name, span)?;
                    skip_item(&mut cursor)?;
                    continue;
                }
                _ => return Err(cursor.unknown("declaration", span, DECLARATIONS)),
            }
            cursor.end_line()?;
        }
        Ok(())
    }

    /// Up to and with its `=>`.
    fn root_pattern(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Node> {
        self.bound.clear();
        let pattern = self.operand_pattern(cursor)?;
        cursor.expect("=>")?;
        Ok(pattern)
    }

    fn form(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        let (name, span) = cursor.word("the form's name")?;
        cursor.expect("{")?;
        cursor.end_line()?;
        let mut ways = Vec::new();
        while !cursor.eat("}") {
            let pattern = self.root_pattern(cursor)?;
            let operands = cursor.list(|cursor| self.result(cursor))?;
            let is_allowed = |operand: &Node| {
                matches!(operand, Node::Value(_) | Node::Integer(_) | Node::Typed(..))
            };
            if !operands.iter().all(is_allowed) {
                return Err(cursor.error(
                    RuleErrorKind::Syntax,
                    span,
                    "a form makes only names and whole numbers, and operations with a stated type",
                ));
            }
            if std::iter::once(&pattern)
                .chain(&operands)
                .any(|node| self.has_effects(node))
            {
                return Err(cursor.error(RuleErrorKind::Type, span, "a form has no effects"));
            }
            let condition = self.condition_if_any(cursor)?;
            cursor.end_line()?;
            ways.push(Spelling {
                maker: (pattern.opcode()).map(|it| (it, Sieve::as_written(&pattern))),
                pattern,
                operands,
                condition,
            });
        }
        if !matches!(ways.last().map(|way| &way.pattern), Some(Node::Value(_))) {
            return Err(cursor.error(
                RuleErrorKind::Syntax,
                span,
                "the last way of a form must match any value",
            ));
        }
        self.forms.push(Form {
            name: name.into(),
            ways: ways.into(),
        });
        Ok(())
    }

    /// A rule with a `for` is read once for each row.
    fn combiner_rule(
        &mut self,
        cursor: &mut Cursor<'a>,
        passes: &[String],
        rules: &mut Vec<CombinerRule>,
    ) -> Parsed<()> {
        let (name, span) = cursor.word("the rule's name")?;
        let rows = cursor.after("for", rows)?.unwrap_or(vec![Vec::new()]);
        cursor.expect(":")?;
        // An added rule takes the place of its namesake.
        if self.is_added(span) {
            rules.retain(|rule| rule.name != name || self.is_added(rule.span));
        }
        if rules.iter().any(|rule| rule.name == name) {
            return Err(cursor.error(
                RuleErrorKind::Conflict,
                span,
                format!("there is already a rule `{name}`"),
            ));
        }
        let body = *cursor;
        for row in rows {
            *cursor = body;
            self.stand_ins = row;
            rules.push(self.combiner_row(cursor, span, passes)?);
        }
        self.stand_ins.clear();
        Ok(())
    }

    fn combiner_row(
        &mut self,
        cursor: &mut Cursor<'a>,
        span: Span,
        passes: &[String],
    ) -> Parsed<CombinerRule> {
        let first_expression = self.exprs.nodes.len();
        let pattern = self.root_pattern(cursor)?;
        let names: Vec<String> = self.bound.iter().map(|it| it.0.to_owned()).collect();
        let replacement = self.replacement(cursor)?;
        if let Err(message) = self.check_roles(&pattern, &replacement) {
            return Err(cursor.error(RuleErrorKind::Syntax, span, message));
        }
        let mut guards = Vec::new();
        if let Some(condition) = self.condition_if_any(cursor)? {
            self.collect_guards(condition, &mut guards);
        }
        let own = self.exprs.nodes.keys().skip(first_expression);
        let mut reached: Vec<_> = self.exprs.reach(own).collect();
        let asks_form = |it: &&_| matches!(it, expr::Node::Fact(Fact::Test(Test::HasForm(..))));
        if replacement.has_form() || reached.iter().any(asks_form) {
            let ways = self.forms.iter().flat_map(|form| form.ways.iter());
            reached.extend(self.exprs.reach(ways.filter_map(|way| way.condition)));
        }
        let reads_query = reached
            .iter()
            .any(|node| matches!(node, expr::Node::Input(_)));
        let is_of_lanes = |node| matches!(node, &expr::Node::Fact(Fact::Test(Test::Divergent(_))));
        let reads_uniformity = reached.into_iter().any(is_of_lanes);
        let name = cursor.slice(span).to_owned();
        Ok(CombinerRule {
            passes: passes.iter().map(Name::from).collect(),
            root: pattern.opcode().unwrap_or(Opcode::Target),
            sieves: Sieve::all(&pattern, &guards),
            reads_uniformity,
            of_subtarget: (guards.iter().filter(|it| it.is_of_subtarget))
                .map(|it| it.condition)
                .collect(),
            body: Deferred::from(Body {
                name,
                span,
                pattern,
                names: Deferred::from(names),
                replacement: replacement.into(),
                guards,
                reads_query,
            }),
        })
    }

    /// An effect stays at its place, so only the root may have one, and the result only if the root has.
    fn check_roles(&self, pattern: &Node, replacement: &Replacement) -> Result<(), &'static str> {
        let root = pattern
            .opcode()
            .ok_or("a rule turns a generic operation into a value")?;
        let gives_values = replacement
            .results
            .iter()
            .all(|it| !matches!(it, Node::Form(..)));
        if !gives_values || replacement.results.is_empty() && root != Opcode::Store {
            return Err("a rule turns a generic operation into a value");
        }
        if pattern.args().iter().any(|node| self.has_effects(node)) {
            return Err("only the root of a pattern may be a load, a store or a branch");
        }
        let is_for_effect = |step: &Step| match step {
            Step::Build(names, node) => names.is_empty() || self.has_effects(node),
            Step::Write(..) => true,
        };
        let has_effects = replacement.steps.iter().any(is_for_effect)
            || replacement
                .results
                .iter()
                .any(|node| self.has_effects(node));
        if has_effects && !self.has_effects(pattern) {
            return Err("only a load, a store or a branch may become something with effects");
        }
        Ok(())
    }

    fn has_effects(&self, node: &Node) -> bool {
        match (node, node.operator()) {
            (Node::Typed(inner, _), _) => self.has_effects(inner),
            (_, Some(Operator::Generic(opcode))) if !opcode.is_pure() => true,
            (_, Some(&Operator::Target(index))) if self.instructions[index].has_effects => true,
            _ => node.args().iter().any(|arg| self.has_effects(arg)),
        }
    }

    /// Cuts a condition at each `&&` of its top level, also inside a `def` that has no parameters.
    fn collect_guards(&self, condition: Expr, guards: &mut Vec<Guard>) {
        let (node, span) = (&self.exprs.nodes[condition], &self.spans[condition]);
        let (tested, must_hold) = match *node {
            expr::Node::Binary(Binary::And, left, right) => {
                self.collect_guards(left, guards);
                return self.collect_guards(right, guards);
            }
            expr::Node::Call(body, ref arguments) if arguments.is_empty() => {
                return self.collect_guards(body, guards);
            }
            expr::Node::Unary(Unary::Not, operand) => (&self.exprs.nodes[operand], false),
            _ => (node, true),
        };
        let test = match tested {
            expr::Node::Fact(Fact::Test(test)) => Some((test.clone(), must_hold)),
            _ => None,
        };
        let reads_instruction = |node: &expr::Node| match node {
            expr::Node::Input(input) => !matches!(input, expr::Input::HasCalls),
            _ => matches!(node, expr::Node::Fact(_) | expr::Node::IsLegal(..)),
        };
        let is_of_subtarget = !self.exprs.reach([condition]).any(reads_instruction);
        guards.push(Guard {
            condition,
            text: span.text(self.files).to_owned().into(),
            test,
            is_of_subtarget,
        });
    }
}

fn rows<'a>(cursor: &mut Cursor<'a>) -> Parsed<Rows<'a>> {
    const ENTRY: &str = "an opcode, predicate or number";
    let mut words = Vec::new();
    while !cursor.eat("in") {
        words.push(cursor.word("a word to stand in, or `in`")?.0);
    }
    cursor.list(|cursor| {
        let start = cursor.span();
        let entry = |cursor: &mut Cursor<'a>| Ok(cursor.dashed_name(ENTRY)?.0);
        let (entries, is_closed) = match cursor.eat("(") {
            true => (cursor.list(entry)?, cursor.eat(")")),
            false => (vec![entry(cursor)?], true),
        };
        if !is_closed || entries.len() != words.len() {
            return Err(cursor.error(
                RuleErrorKind::Syntax,
                start,
                format!("each row needs {} entries", words.len()),
            ));
        }
        Ok(words.iter().copied().zip(entries).collect())
    })
}
