//! Turns a set of files into [`Rules`].
//!
//! The order of files and items does not matter. So a first pass only notes where each item starts; then the
//! declarations are read; and a set, `def` or group is compiled when it is first named, or else at the end.

mod added;
mod admission;
mod banks;
mod blocks;
mod calls;
mod choices;
mod combiners;
mod declarations;
mod expressions;
mod names;
mod questions;
mod rewrites;
mod sets;
mod stages;

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use hashbrown::HashMap;

use super::admission::Lists;
use super::banks::Banks;
use super::convention::Convention;
use super::cursor::{Cursor, Parsed, is_type_name};
use super::description::Description;
use super::error::RuleError;
use super::error::RuleErrorKind::{self, Conflict, Limit, Syntax};
use super::expr::{Expr, Exprs, Node, Set};
use super::features::PerSubtarget;
use super::lexer::{Kind, Token, tokenize};
use super::query::{Name, RuleId, TableId};
use super::rewrite::{Form, Instruction, Rewrite, Rewrites};
use super::rule::{Pattern, Rule};
use super::source::{RuleFile, Side, Span};
use super::stages::Stage;
use super::{ActionKind, ActionName, Intrinsics, Rules, Unused};
use crate::mir::Opcode;
use blocks::Group;
use choices::{Choice, Taken};
use combiners::Combiners;
use declarations::DECLARATIONS;
use expressions::Def;
use names::Namespace;
use rewrites::NameSort;

/// How deeply parentheses, and sets, `def`s and groups that name each other, may nest in all.
const MAX_NESTING: u32 = 48;

/// Something with a name, on its way from text to its compiled form.
#[derive(Clone, Copy)]
enum Lazy<'a, T> {
    /// The cursor stands after the name.
    Waiting(Cursor<'a>),
    Compiling,
    Done(T),
}

#[derive(Clone, Copy)]
enum Symbol<'a> {
    Feature(u8),
    Set(Lazy<'a, Set>),
    Def(Lazy<'a, Def>),
}

#[derive(Default)]
struct Loader<'a> {
    files: &'a [RuleFile],
    /// By file.
    sides: Vec<Side>,
    description: Description,
    symbols: Namespace<'a, Symbol<'a>>,
    groups: Namespace<'a, Lazy<'a, Group>>,
    action_ids: HashMap<(ActionKind, &'a str), Name>,
    nesting: u32,
    /// The names that the rule in hand has bound so far.
    bound: Vec<(&'a str, NameSort)>,
    /// What the words of a combiner rule's `for` stand for at present.
    stand_ins: Vec<(&'a str, &'a str)>,
    in_combiner: bool,
    in_banks: bool,
    choices: Vec<Choice<'a>>,
    /// `None` where no choice may be named.
    taken: Option<Taken>,
    /// An instruction that this reading of a rewrite spells, and that no file declares.
    undeclared: Option<(String, Span)>,
    admission: Lists,
    stages: Vec<Stage>,
    banks: Option<Banks>,
    conventions: PerSubtarget<Convention>,
    hosted: Vec<RuleId>,
    instructions: Vec<Instruction>,
    forms: Vec<Form>,
    rewrites: Vec<Rewrite>,
    /// For the table of one opcode: the `default` block that it replaced.
    default_tables: HashMap<TableId, TableId>,
    exprs: Exprs,
    spans: PrimaryMap<Expr, Span>,
    patterns: Vec<Pattern>,
    rules: PrimaryMap<RuleId, Rule>,
    tables: PrimaryMap<TableId, Vec<RuleId>>,
    opcode_tables: Vec<TableId>,
    intrinsics: Intrinsics,
    action_names: Vec<ActionName>,
}

/// Where the items start that are compiled in the order of the files.
#[derive(Default)]
struct Outline<'a> {
    declarations: Vec<Cursor<'a>>,
    choices: Vec<Cursor<'a>>,
    instructions: Vec<Cursor<'a>>,
    admissions: Vec<Cursor<'a>>,
    pass_lists: Vec<Cursor<'a>>,
    conventions: Vec<Cursor<'a>>,
    blocks: Vec<Cursor<'a>>,
    defaults: Vec<Cursor<'a>>,
    banks: Vec<Cursor<'a>>,
    bank_blocks: Vec<Cursor<'a>>,
    own_opcodes: Vec<Cursor<'a>>,
    /// Each stands at the keyword `set`, `def` or `group`.
    named: Vec<Cursor<'a>>,
}

/// The tokens of some files, each with the file's index.
type Tokens = Vec<(usize, Vec<Token>)>;

fn tokens_of(files: &[RuleFile], is_wanted: impl Fn(&RuleFile) -> bool) -> Parsed<Tokens> {
    let wanted = files.iter().enumerate().filter(|(_, file)| is_wanted(file));
    wanted
        .map(|(index, file)| Ok((index, tokenize(file)?)))
        .collect()
}

pub(super) fn load(files: &[RuleFile]) -> Parsed<Rules> {
    let tables = tokens_of(files, |file| !file.holds_rewrites())?;
    let mut loader = Loader::new(files);
    let named = loader.table_files(&tables)?;
    let unused = loader.compile_unused(&named)?;
    Ok(loader.finish(unused))
}

/// The guards of combiners may name the sets and `def`s of the tables, so those are read again.
pub(super) fn load_with_combiners(files: &[RuleFile]) -> Parsed<Rewrites> {
    let tables = tokens_of(files, |file| !file.holds_rewrites())?;
    let mut rewrites = tokens_of(files, RuleFile::holds_rewrites)?;
    rewrites.sort_by_key(|&(index, _)| (files[index].side(), files[index].path()));
    let mut loader = Loader::new(files);
    loader.declare(&tables)?;
    let mut combiners = Combiners::default();
    for (index, tokens) in &rewrites {
        let cursor = Cursor::open(&files[*index], *index, tokens)?;
        loader.combiner_file(cursor, &mut combiners)?;
    }
    (combiners.rules).sort_by_key(|rule| !loader.is_added(rule.span));
    Ok(Rewrites {
        passes: combiners.passes,
        peepholes: combiners.peepholes,
        rules: combiners.rules,
        forms: std::mem::take(&mut loader.forms).into(),
        declared: loader.finish(Vec::new()),
    })
}

impl<'a> Loader<'a> {
    /// Reads what other items may name, and finds those.
    fn declare(&mut self, files: &'a Tokens) -> Parsed<Outline<'a>> {
        let mut outline = Outline::default();
        for (index, tokens) in files {
            let cursor = Cursor::open(&self.files[*index], *index, tokens)?;
            self.outline(cursor, &mut outline)?;
        }
        self.declarations(&outline.declarations)?;
        for &cursor in &outline.choices {
            self.choice(cursor)?;
        }
        for mut cursor in outline.instructions.iter().copied() {
            self.instruction(&mut cursor)?;
            cursor.end_line()?;
        }
        Ok(outline)
    }

    /// Returns where each set, `def` and group starts.
    fn table_files(&mut self, files: &'a Tokens) -> Parsed<Vec<Cursor<'a>>> {
        let outline = self.declare(files)?;
        self.admission(&outline.admissions)?;
        self.stages(&outline.pass_lists)?;
        self.conventions(&outline.conventions)?;
        self.blocks(&outline.blocks, &outline.defaults)?;
        self.banks(&outline.banks, &outline.bank_blocks, &outline.own_opcodes)?;
        Ok(outline.named)
    }

    fn add_expr(&mut self, node: Node, span: Span) -> Expr {
        self.spans.push(span);
        self.exprs.nodes.push(node)
    }

    fn finish(mut self, unused: Vec<Unused>) -> Rules {
        self.intrinsics
            .prefixes
            .sort_by_key(|(prefix, _)| std::cmp::Reverse(prefix.len()));
        Rules {
            files: self.files.to_vec(),
            compiled_rewrites: None,
            combiner_rules: Default::default(),
            identities: Default::default(),
            description: Arc::new(self.description),
            admission: self.admission,
            stages: self.stages,
            banks: self.banks,
            conventions: self.conventions,
            hosted: self.hosted,
            instructions: self.instructions,
            exprs: self.exprs,
            spans: self.spans.into(),
            patterns: self.patterns,
            rules: self.rules,
            rewrites: self.rewrites.into_iter().map(Into::into).collect(),
            tables: self.tables,
            opcode_tables: self.opcode_tables,
            default_tables: self.default_tables,
            intrinsics: self.intrinsics,
            action_names: self.action_names,
            unused,
            terminators: crate::mir::NameMemo::new(),
            frame_pseudos: crate::mir::NameMemo::new(),
        }
    }

    fn side(&self, span: Span) -> Side {
        self.sides[span.file as usize]
    }

    fn is_added(&self, span: Span) -> bool {
        self.side(span) == Side::Added
    }

    /// What `name` means where it stands at `span`.
    fn symbol(&self, name: &'a str, span: Span) -> Option<Symbol<'a>> {
        self.symbols.get(name, self.side(span))
    }

    fn advance(&mut self, name: &'a str, span: Span, state: Symbol<'a>) {
        self.symbols.set(name, self.side(span), state);
    }

    fn new(files: &'a [RuleFile]) -> Loader<'a> {
        Loader {
            files,
            sides: files.iter().map(RuleFile::side).collect(),
            tables: [Vec::new()].into_iter().collect(),
            opcode_tables: vec![TableId::EMPTY; Opcode::ALL.len()],
            ..Loader::default()
        }
    }

    fn outline(&mut self, mut cursor: Cursor<'a>, outline: &mut Outline<'a>) -> Parsed<()> {
        while cursor.kind() != Kind::End {
            let start = cursor;
            let (keyword, span) = cursor.word("a declaration or an opcode")?;
            match keyword {
                "set" | "def" | "group" => {
                    outline.named.push(start);
                    self.note_named(keyword, &mut cursor)?;
                }
                "default" => outline.defaults.push(cursor),
                "choice" => outline.choices.push(cursor),
                "instruction" => outline.instructions.push(cursor),
                "admit" => outline.admissions.push(cursor),
                "passes" => outline.pass_lists.push(cursor),
                "bank" => outline.banks.push(cursor),
                "banks" => outline.bank_blocks.push(cursor),
                "own_opcode" => outline.own_opcodes.push(cursor),
                "calls" => outline.conventions.push(cursor),
                _ if DECLARATIONS.contains(&keyword) => outline.declarations.push(start),
                _ if keyword.starts_with("G_") || keyword.contains('.') => {
                    outline.blocks.push(start)
                }
                "rule" => {
                    let message = "a rewrite rule belongs in a file in a folder named `combine`";
                    return cursor.fail(Syntax, span, message);
                }
                _ => {
                    let keywords = (DECLARATIONS.iter().copied())
                        .chain(["set", "def", "group", "choice", "instruction"])
                        .chain(["default", "calls", "admit", "passes"])
                        .chain(["bank", "banks", "own_opcode"]);
                    let known = keywords.chain(blocks::opcode_names());
                    return Err(cursor.unknown("declaration or opcode", span, known));
                }
            }
            skip_item(&mut cursor)?;
        }
        Ok(())
    }

    fn note_named(&mut self, keyword: &str, cursor: &mut Cursor<'a>) -> Parsed<()> {
        let (name, span) = cursor.word("a name")?;
        match keyword {
            "set" => self.define(name, span, Symbol::Set(Lazy::Waiting(*cursor))),
            "def" => self.define(name, span, Symbol::Def(Lazy::Waiting(*cursor))),
            _ => {
                let defined =
                    self.groups
                        .define(name, self.side(span), span, Lazy::Waiting(*cursor));
                defined.map_err(|first| {
                    self.twice(span, first, &format!("the group `{name}` is defined"))
                })
            }
        }
    }

    fn define(&mut self, name: &'a str, span: Span, symbol: Symbol<'a>) -> Parsed<()> {
        if is_type_name(name) || expressions::is_built_in(name) {
            return self.fail(
                Conflict,
                span,
                format!("`{name}` is built in; choose another name"),
            );
        }
        let defined = self.symbols.define(name, self.side(span), span, symbol);
        defined.map_err(|first| self.twice(span, first, &format!("`{name}` is defined")))
    }

    /// Compiles what no block led to, so that its mistakes are reported too.
    fn compile_unused(&mut self, named: &[Cursor<'a>]) -> Parsed<Vec<Unused>> {
        let mut unused = Vec::new();
        for mut cursor in named.iter().copied() {
            let keyword = cursor.take();
            let span = cursor.span();
            let name = cursor.peek();
            let group = self.groups.get(name, self.side(span));
            let keyword = match (keyword, self.symbol(name, span), group) {
                ("set", Some(Symbol::Set(Lazy::Waiting(_))), _) => "set",
                ("def", Some(Symbol::Def(Lazy::Waiting(_))), _) => "def",
                ("group", _, Some(Lazy::Waiting(_))) => "group",
                _ => continue,
            };
            unused.push(Unused { keyword, span });
        }
        for &Unused { keyword, span } in &unused {
            let name = span.text(self.files);
            match keyword {
                "set" => drop(self.set_named(name, span)?),
                "def" => drop(self.def_named(name, span)?),
                _ => drop(self.group_named(name, span)?),
            }
        }
        Ok(unused)
    }

    /// Runs `step` one level deeper.
    fn nested<T>(&mut self, span: Span, step: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.descend(span)?;
        let result = step(self);
        self.nesting -= 1;
        result
    }

    fn descend(&mut self, span: Span) -> Parsed<()> {
        if self.nesting == MAX_NESTING {
            return self.fail(
                Limit,
                span,
                format!("this nests more than {MAX_NESTING} deep"),
            );
        }
        self.nesting += 1;
        Ok(())
    }

    #[cold]
    fn fail<T>(&self, kind: RuleErrorKind, span: Span, why: impl Into<String>) -> Parsed<T> {
        Err(self.error(kind, span, why))
    }

    #[cold]
    fn error(&self, kind: RuleErrorKind, span: Span, message: impl Into<String>) -> RuleError {
        RuleError::new(kind, message).at(&self.files[span.file as usize], span)
    }

    #[cold]
    fn twice(&self, second: Span, first: Span, what: &str) -> RuleError {
        let error = self.error(Conflict, second, format!("{what} twice"));
        error.with_help(format!("the other is at {}", first.location(self.files)))
    }

    #[cold]
    fn recursive(&self, span: Span) -> RuleError {
        let message = format!("`{}` is defined in terms of itself", span.text(self.files));
        self.error(Conflict, span, message)
    }

    #[cold]
    fn unknown<'k>(
        &self,
        what: &str,
        span: Span,
        known: impl IntoIterator<Item = &'k str>,
    ) -> RuleError {
        RuleError::unknown(what, span.text(self.files), known)
            .at(&self.files[span.file as usize], span)
    }
}

/// Moves past the end of the line, or of the `{ }` that opens on it or at the start of the next.
pub(super) fn skip_item(cursor: &mut Cursor) -> Parsed<()> {
    let mut open = None;
    loop {
        match cursor.kind() {
            Kind::Punctuation if cursor.eat_placeholder().is_some() => continue,
            Kind::Punctuation if cursor.sees("{") && open.is_none() => open = Some(cursor.span()),
            Kind::Punctuation if cursor.sees("{") => break,
            Kind::Punctuation if cursor.sees("}") => open = None,
            Kind::Newline if open.is_none() => {
                cursor.take();
                if !cursor.sees("{") {
                    return Ok(());
                }
                continue;
            }
            Kind::End => break,
            _ => {}
        }
        cursor.take();
    }
    open.map_or(Ok(()), |span| {
        cursor.fail(Syntax, span, "this `{` is never closed")
    })
}
