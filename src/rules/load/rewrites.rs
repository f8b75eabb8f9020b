//! Patterns and results, the instructions that results may use, and a table's rewrites.

use super::Loader;
use super::combiners::ROOTS_WITH_EFFECTS;
use super::expressions::Sort;
use crate::mir::{Flags, Marks, Name, Opcode, Operand, Predicate, Slot};
use crate::rules::cursor::{Cursor, Parsed};
use crate::rules::error::RuleErrorKind::{Conflict, Limit, Syntax, Type, UnknownName};
use crate::rules::lexer::Kind;
use crate::rules::library;
use crate::rules::rewrite::{
    Change, Instruction, MAX_NAMES, Node, Operator, Replacement, Rewrite, Step,
};
use crate::rules::source::Span;

/// Operations in one pattern or result. Each commutative one doubles the orders that are tried.
const MAX_OPERATIONS: usize = 10;
/// Steps in one rewrite.
const MAX_STEPS: usize = 32;

/// What a name of a pattern stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum NameSort {
    Value,
    Constant,
    Predicate,
}

/// The state of reading one pattern or result.
struct NodeParser<'p, 'a> {
    loader: &'p mut Loader<'a>,
    cursor: &'p mut Cursor<'a>,
    in_pattern: bool,
    operations: usize,
}

impl<'a> Loader<'a> {
    /// `OPCODES: CLASS takes CLASSES reads REGISTERS writes REGISTERS untyped effects`
    pub(super) fn instruction(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        self.for_each_choice(cursor, Self::spelled_instructions)
            .map(drop)
    }

    fn spelled_instructions(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        let span = cursor.span();
        let names = cursor.list(|cursor| self.spelled(cursor, "an opcode"))?;
        cursor.expect(":")?;
        let class = self.spelled(cursor, "a register class, `_` or `none`")?;
        let class_name = |word: &str| match word {
            "_" | "none" => Name::NONE,
            _ => Name::new(word),
        };
        let mut list_after = |keyword: &str, what: &str| match cursor.eat(keyword) {
            true => cursor.list(|cursor| self.spelled(cursor, what)),
            false => Ok(Vec::new()),
        };
        let takes = list_after("takes", "a register class")?;
        let reads = list_after("reads", "a register")?;
        let writes = list_after("writes", "a register")?;
        let is_untyped = !class_name(&class).is_none() && cursor.eat("untyped");
        let has_effects = cursor.eat("effects") || class == "none";
        let marked = |marks| move |name: &String| Operand::Physical(name.into(), marks);
        for name in &names {
            let written = writes.iter().map(marked(Marks::IMPLICIT_DEF));
            let read = reads.iter().map(marked(Marks::IMPLICIT));
            self.instructions.push(Instruction {
                name: name.into(),
                opcode: Opcode::from_name(name).unwrap_or(Opcode::Target),
                span,
                has_result: class != "none",
                class: class_name(&class),
                operand_classes: takes.iter().map(|it| class_name(it)).collect(),
                implicit: written.chain(read).collect(),
                is_untyped,
                has_effects,
            });
        }
        Ok(())
    }

    /// What a word of a combiner rule's `for` stands for at present; any other word stands for itself.
    pub(super) fn stood_in(&self, word: &'a str) -> &'a str {
        self.stand_ins
            .iter()
            .find(|pair| pair.0 == word)
            .map_or(word, |pair| pair.1)
    }

    /// Takes a word, and gives what it [stands for](Self::stood_in).
    pub(super) fn word(&self, cursor: &mut Cursor<'a>, what: &str) -> Parsed<(&'a str, Span)> {
        let (word, span) = cursor.word(what)?;
        Ok((self.stood_in(word), span))
    }

    pub(super) fn operand_pattern(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Node> {
        self.node(cursor, true)
    }

    pub(super) fn result(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Node> {
        self.nested(cursor.span(), |loader| loader.node(cursor, false))
    }

    /// `(PATTERNS) => STEP; STEP; RESULTS`. The names of its patterns stay bound, for its condition.
    pub(super) fn table_rewrite(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Rewrite> {
        let mut patterns = Vec::new();
        cursor.expect("(")?;
        if !cursor.sees(")") {
            cursor.each(|cursor| self.operand_pattern(cursor).map(|node| patterns.push(node)))?;
        }
        cursor.expect(")")?;
        cursor.expect("=>")?;
        let ways = self.for_each_choice(cursor, |loader, cursor| {
            let way = loader.replacement(cursor)?;
            Ok(loader.undeclared.take().map_or(Ok(way), Err))
        })?;
        if let Some((_, Err((name, span)))) = ways.first()
            && ways.iter().all(|way| way.1.is_err())
        {
            let message = format!("no instruction that this names is declared, such as `{name}`");
            return cursor.fail(UnknownName, *span, message);
        }
        let ways = ways.into_iter();
        let ways = ways.map(|(conditions, way)| (conditions, way.map_err(|(name, _)| name)));
        Ok(Rewrite {
            patterns,
            ways: ways.collect(),
        })
    }

    fn node(&mut self, cursor: &mut Cursor<'a>, in_pattern: bool) -> Parsed<Node> {
        let mut parser = NodeParser {
            loader: self,
            cursor,
            in_pattern,
            operations: 0,
        };
        parser.node()
    }

    /// `STEP; STEP; RESULTS`
    pub(super) fn replacement(&mut self, cursor: &mut Cursor<'a>) -> Parsed<Replacement> {
        let mut replacement = Replacement::default();
        let pattern_names = self.bound.len();
        while let Some(step) = self.step(cursor, &mut replacement.results)? {
            replacement.steps.push(step);
            if replacement.steps.len() > MAX_STEPS {
                let message = format!("a rewrite has at most {MAX_STEPS} steps");
                return cursor.fail(Limit, cursor.span(), message);
            }
            if !cursor.eat(";") {
                break;
            }
        }
        self.bound.truncate(pattern_names);
        Ok(replacement)
    }

    /// Reads a step, or else the results, which end the rewrite.
    fn step(&mut self, cursor: &mut Cursor<'a>, results: &mut Vec<Node>) -> Parsed<Option<Step>> {
        let mut ahead = *cursor;
        if !self.in_combiner
            && ahead.eat("$")
            && let Ok(register) = self.spelled(&mut ahead, "a register")
            && ahead.eat("=")
        {
            *cursor = ahead;
            let value = self.result(cursor)?;
            return Ok(Some(Step::Write(Name::new(&register), value)));
        }
        let mut ahead = *cursor;
        if let Ok(names) = ahead.list(|cursor| cursor.word("a name"))
            && ahead.eat("=")
        {
            *cursor = ahead;
            let node = self.result(cursor)?;
            let indices = names
                .into_iter()
                .map(|(name, span)| self.bind_new(name, span, NameSort::Value));
            return Ok(Some(Step::Build(indices.collect::<Parsed<_>>()?, node)));
        }
        if cursor.eat("nothing") {
            return Ok(None);
        }
        let first = self.result(cursor)?;
        if cursor.sees(";") {
            return Ok(Some(Step::Build(Vec::new(), first)));
        }
        results.push(first);
        while cursor.eat(",") {
            results.push(self.result(cursor)?);
        }
        Ok(None)
    }

    fn bind_new(&mut self, name: &'a str, span: Span, sort: NameSort) -> Parsed<u8> {
        if self.bound.iter().any(|bound| bound.0 == name) {
            return self.fail(Conflict, span, format!("`{name}` already names a value"));
        }
        if self.bound.len() == MAX_NAMES {
            return self.fail(Limit, span, format!("a rule has at most {MAX_NAMES} names"));
        }
        self.bound.push((name, sort));
        Ok(self.bound.len() as u8 - 1)
    }
}

impl<'a> NodeParser<'_, 'a> {
    fn peek(&self) -> &'a str {
        self.loader.stood_in(self.cursor.peek())
    }

    fn take(&mut self) -> &'a str {
        self.loader.stood_in(self.cursor.take())
    }

    /// A table's result may have any effect, and name registers and symbols.
    fn in_table_result(&self) -> bool {
        !self.in_pattern && !self.loader.in_combiner
    }

    /// A pattern may bring in a new name, of the first of `sorts`; elsewhere it must be known.
    fn name(&mut self, sorts: &[NameSort]) -> Parsed<(u8, NameSort)> {
        let (name, span) = self.loader.word(self.cursor, "a name")?;
        let bound = &self.loader.bound;
        match bound.iter().position(|known| known.0 == name) {
            Some(index) if sorts.contains(&bound[index].1) => Ok((index as u8, bound[index].1)),
            Some(_) => {
                self.cursor
                    .fail(Type, span, format!("`{name}` names another kind of thing"))
            }
            None if self.in_pattern => Ok((self.loader.bind_new(name, span, sorts[0])?, sorts[0])),
            None => Err(self
                .cursor
                .unknown("name", span, bound.iter().map(|known| known.0))),
        }
    }

    fn node(&mut self) -> Parsed<Node> {
        if self.cursor.eat("(") {
            return self.operation(None);
        }
        if self
            .peek()
            .starts_with(|c: char| c.is_ascii_digit() || c == '-')
        {
            let number = self.number()?;
            return self.with_type(number);
        }
        if !self.in_pattern && self.cursor.eat("[") {
            let expression = self.loader.expression(self.cursor, Sort::Int)?;
            self.cursor.expect("]")?;
            return self.with_type(Node::Computed(expression));
        }
        if !self.in_pattern && self.cursor.eat("$") {
            let span = self.cursor.span();
            let name = self.loader.spelled(self.cursor, "a register")?;
            // A combiner moves and shares what it makes, and a real register may hold another value elsewhere.
            if self.loader.in_combiner && name != "noreg" {
                let message = "a combiner's rule can name no register but `$noreg`";
                return self.cursor.fail(Syntax, span, message);
            }
            return self.with_type(Node::Register(Name::new(&name)));
        }
        if self.in_pattern && !self.loader.in_combiner && self.cursor.eat("_") {
            return Ok(Node::Anything);
        }
        let form = self
            .loader
            .forms
            .iter()
            .position(|form| form.name == self.peek());
        if let Some(form) = form.filter(|_| !self.in_pattern) {
            self.cursor.take();
            let (name, _) = self.name_in_parentheses(&[NameSort::Value, NameSort::Constant])?;
            return Ok(Node::Form(form, name));
        }
        let (name, sort) = self.name(&[NameSort::Value, NameSort::Constant])?;
        if self.in_pattern && self.cursor.eat("@") {
            self.cursor.expect("(")?;
            return self.operation(Some(name));
        }
        if self.in_table_result() && self.cursor.eat("@") {
            return Ok(Node::Flagged(
                name,
                self.cursor.string("target flags in quotes")?.into(),
            ));
        }
        Ok(if sort == NameSort::Constant {
            Node::Constant(name)
        } else {
            Node::Value(name)
        })
    }

    fn number(&mut self) -> Parsed<Node> {
        let start = self.cursor.span();
        let sign = if self.cursor.eat("-") { "-" } else { "" };
        let text = format!("{sign}{}", self.take());
        let digits = text.strip_prefix("0x");
        let bits = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
        if let Some(integer) = bits.map(|bits| bits as i64).or(text.parse().ok()) {
            return Ok(Node::Integer(integer));
        }
        let message = || format!("`{text}` is not a number");
        let fail = |_| {
            self.cursor
                .fail(Syntax, self.cursor.since(start), message())
        };
        text.parse().map(Node::Float).or_else(fail)
    }

    /// Takes a `:TYPE` if one comes next in a result.
    fn with_type(&mut self, node: Node) -> Parsed<Node> {
        if self.in_pattern || !self.cursor.eat(":") {
            return Ok(node);
        }
        let ty = self.loader.operand(self.cursor, Sort::Type)?;
        Ok(Node::Typed(Box::new(node), ty))
    }

    fn name_in_parentheses(&mut self, sorts: &[NameSort]) -> Parsed<(u8, NameSort)> {
        self.cursor.expect("(")?;
        let name = self.name(sorts)?;
        self.cursor.expect(")")?;
        Ok(name)
    }

    fn predicate(&mut self, predicates: &[Predicate]) -> Parsed<Node> {
        const CHANGES: [(&str, Change); 4] = [
            ("inverse", Change::Inverse),
            ("ordered", Change::Ordered),
            ("unordered", Change::Unordered),
            ("swapped", Change::Swapped),
        ];
        if let Some(&predicate) = predicates
            .iter()
            .find(|predicate| predicate.name() == self.peek())
        {
            self.cursor.take();
            return Ok(Node::Predicate(predicate));
        }
        // A table's pattern serves several opcodes, and so cannot tell which of its names is a predicate.
        let sorts: &[NameSort] = match self.in_table_result() {
            true => &[NameSort::Predicate, NameSort::Value],
            false => &[NameSort::Predicate],
        };
        let change = CHANGES
            .iter()
            .find(|(word, _)| !self.in_pattern && self.cursor.eat(word));
        Ok(match change {
            Some(&(_, change)) => Node::AnyPredicate(self.name_in_parentheses(sorts)?.0, change),
            None => Node::AnyPredicate(self.name(sorts)?.0, Change::None),
        })
    }

    /// After its `(`.
    fn operation(&mut self, name: Option<u8>) -> Parsed<Node> {
        let start = self.cursor.span();
        let word = &self.loader.spelled(self.cursor, "an opcode")?;
        let span = self.cursor.since(start);
        if word == "const" && self.in_pattern && name.is_none() {
            let (name, _) = self.name(&[NameSort::Constant])?;
            self.cursor.expect(")")?;
            return Ok(Node::Constant(name));
        }
        self.operations += 1;
        if self.operations > MAX_OPERATIONS {
            let message = format!("a pattern or result has at most {MAX_OPERATIONS} operations");
            return self.cursor.fail(Limit, span, message);
        }
        let ty = match self.with_type(Node::Anything)? {
            Node::Typed(_, ty) => Some(ty),
            _ => None,
        };
        let operator = self.operator(word, span)?;
        let mut flags = Flags::NONE;
        while let Some(flag) = Flags::from_name(self.peek()) {
            flags = flags | flag;
            self.cursor.take();
        }
        let same_flags = !self.in_pattern && self.cursor.eat("same_flags");
        let same_access = !self.in_pattern && self.cursor.eat("same_access");
        let args = self.arguments(&operator)?;
        if let Operator::Generic(opcode) = operator
            && !self.are_operands_of(opcode, &args)
        {
            let message = format!("these are not the operands of `{word}`");
            return self.cursor.fail(Type, self.cursor.since(span), message);
        }
        let operation = Node::Operation {
            operator,
            flags,
            name,
            args,
            same_access,
            same_flags,
        };
        Ok(match ty {
            Some(ty) => Node::Typed(Box::new(operation), ty),
            None => operation,
        })
    }

    fn operator(&mut self, word: &str, span: Span) -> Parsed<Operator> {
        let may_have_effects = self.in_table_result();
        let in_combiner = self.loader.in_combiner;
        let is_usable = |opcode: &Opcode| {
            let is_operation =
                opcode.is_generic() && !opcode.is_intrinsic() && *opcode != Opcode::Phi;
            let is_root = in_combiner && ROOTS_WITH_EFFECTS.contains(opcode);
            is_operation && (may_have_effects || opcode.is_pure() || is_root)
        };
        if let Some(opcode) = Opcode::from_name(word).filter(is_usable) {
            return Ok(Operator::Generic(opcode));
        }
        let instructions = &self.loader.instructions;
        let name = Name::new(word);
        let is_added = |span| self.loader.is_added(span);
        let is_named = |it: &Instruction| it.name == name && (is_added(span) || !is_added(it.span));
        // An opcode may be declared again for another form of its operands. The nearest declaration above holds.
        let is_above = |it: &Instruction| it.span.file == span.file && it.span.start < span.start;
        if !self.in_pattern
            && let Some(index) = (instructions.iter())
                .rposition(|it| is_named(it) && is_above(it))
                .or_else(|| instructions.iter().rposition(is_named))
        {
            return Ok(Operator::Target(index));
        }
        match word {
            _ if word.starts_with("llvm.") => Ok(Operator::Intrinsic(word.into())),
            "libcall" if may_have_effects => {
                Ok(Operator::Libcall(self.loader.library_name(self.cursor)?))
            }
            "in_class" if !self.in_pattern => Ok(Operator::InClass(
                self.cursor.word("a register class")?.0.into(),
            )),
            "stack_object" if may_have_effects => Ok(Operator::StackObject),
            "lane_truths" if may_have_effects => Ok(Operator::LaneTruths),
            _ if self.cursor.slice(span).contains('{') => {
                // The reading is thrown away, so any operator serves.
                self.loader.undeclared = Some((word.to_owned(), span));
                Ok(Operator::StackObject)
            }
            _ => {
                let what = if may_have_effects {
                    "opcode or declared instruction"
                } else {
                    "opcode that a pattern or a combiner can have"
                };
                let generic = Opcode::ALL.iter().copied().filter(is_usable);
                let declared = instructions.iter().map(|it| it.name.as_str());
                let known = generic.map(Opcode::name).chain(declared);
                Err(self.cursor.unknown(what, span, known))
            }
        }
    }

    /// Up to and with the `)`.
    fn arguments(&mut self, operator: &Operator) -> Parsed<Vec<Node>> {
        let mut args = Vec::new();
        if let Operator::InClass(_) = operator {
            args.push(self.node()?);
            return self.cursor.expect(")").map(|_| args);
        }
        while !self.cursor.sees(")") && (args.is_empty() || self.cursor.eat(",")) {
            args.push(match (operator, args.len()) {
                (Operator::Generic(Opcode::Icmp), 0) => self.predicate(&Predicate::INTEGER)?,
                (Operator::Generic(Opcode::Fcmp), 0) => self.predicate(&Predicate::FLOAT)?,
                _ => self.node()?,
            });
        }
        self.cursor.expect(")")?;
        Ok(args)
    }

    fn are_operands_of(&self, opcode: Opcode, args: &[Node]) -> bool {
        let in_table = !self.loader.in_combiner;
        let fits_slot = |(index, arg): (usize, &Node)| match (opcode.arg_slot(index), arg) {
            (Some(Slot::Imm), Node::Integer(_) | Node::Constant(_) | Node::Computed(_)) => true,
            (Some(Slot::Reg(_) | Slot::Predicate), _) => {
                !matches!(arg, Node::Form(..) | Node::Flagged(..))
            }
            (Some(Slot::Block), Node::Value(_)) => true,
            (
                Some(Slot::Imm | Slot::Symbol | Slot::Block | Slot::Mask),
                Node::Value(_) | Node::Flagged(..),
            ) => in_table,
            _ => false,
        };
        args.len() >= opcode.min_operands().1 && args.iter().enumerate().all(fits_slot)
    }
}

impl<'a> Loader<'a> {
    /// A library function's name in quotes, whose placeholders must all be known.
    pub(super) fn library_name(&mut self, cursor: &mut Cursor<'a>) -> Parsed<String> {
        let span = cursor.span();
        if cursor.kind() != Kind::String {
            return Err(cursor.expected("the function's name in quotes"));
        }
        let written = cursor.string("a name")?;
        let mut name = written.to_owned();
        for (inside, _) in library::pieces(written) {
            if let Some(text) = self.chosen(inside) {
                name = name.replace(&format!("{{{inside}}}"), text);
            }
        }
        if written.trim().is_empty() {
            return cursor.fail(Syntax, span, "the function needs a name");
        }
        match library::check_placeholders(&name) {
            Ok(()) => Ok(name),
            Err(message) => cursor.fail(UnknownName, span, message),
        }
    }
}
