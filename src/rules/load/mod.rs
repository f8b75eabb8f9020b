//! Turns a set of files into [`Rules`].
//!
//! The order of files and items does not matter. So a first pass only notes where each item starts; then the
//! declarations are read; and a set, `def` or group is compiled when it is first named, or else at the end.

mod blocks;
mod declarations;
mod expressions;
mod sets;

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use hashbrown::HashMap;

use super::cursor::{Cursor, Parsed, is_type_name};
use super::error::{RuleError, RuleErrorKind};
use super::expr::{Exprs, Set};
use super::lexer::{Kind, tokenize};
use super::query::{Name, RuleId, TableId};
use super::rule::{Pattern, Rule};
use super::source::{RuleFile, Span};
use super::subtarget::Description;
use super::{ActionKind, ActionName, Intrinsics, Rules, Unused};
use crate::mir::Opcode;
use blocks::Group;
use declarations::DECLARATIONS;
use expressions::Def;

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

struct Loader<'a> {
    files: &'a [RuleFile],
    description: Description,
    symbols: HashMap<&'a str, (Symbol<'a>, Span)>,
    groups: HashMap<&'a str, (Lazy<'a, Group>, Span)>,
    names: HashMap<(ActionKind, &'a str), Name>,
    nesting: u32,
    exprs: Exprs,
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
    blocks: Vec<Cursor<'a>>,
    defaults: Vec<Cursor<'a>>,
    /// Each stands at the keyword `set`, `def` or `group`.
    named: Vec<Cursor<'a>>,
}

pub(super) fn load(files: &[RuleFile]) -> Parsed<Rules> {
    let table_files = files
        .iter()
        .enumerate()
        .filter(|(_, file)| !file.holds_rewrites());
    let tokens = table_files
        .map(|(index, file)| Ok((index, tokenize(file)?)))
        .collect::<Parsed<Vec<_>>>()?;
    let mut loader = Loader::new(files);
    let mut outline = Outline::default();
    for (index, tokens) in &tokens {
        loader.outline(Cursor::open(&files[*index], *index, tokens)?, &mut outline)?;
    }
    loader.declarations(&outline.declarations)?;
    loader.blocks(&outline.blocks, &outline.defaults)?;
    let unused = loader.compile_unused(&outline.named)?;
    let Loader {
        description,
        exprs,
        patterns,
        rules,
        tables,
        opcode_tables,
        mut intrinsics,
        action_names,
        ..
    } = loader;
    intrinsics
        .prefixes
        .sort_by_key(|(prefix, _)| std::cmp::Reverse(prefix.len()));
    let files = files.to_vec();
    let description = Arc::new(description);
    Ok(Rules {
        files,
        description,
        exprs,
        patterns,
        rules,
        tables,
        opcode_tables,
        intrinsics,
        action_names,
        unused,
    })
}

impl<'a> Loader<'a> {
    fn new(files: &'a [RuleFile]) -> Loader<'a> {
        Loader {
            files,
            description: Description::default(),
            symbols: HashMap::with_capacity(256),
            groups: HashMap::new(),
            names: HashMap::new(),
            nesting: 0,
            exprs: Exprs::default(),
            patterns: Vec::new(),
            rules: PrimaryMap::new(),
            tables: [Vec::new()].into_iter().collect(),
            opcode_tables: vec![TableId::EMPTY; Opcode::ALL.len()],
            intrinsics: Intrinsics::default(),
            action_names: Vec::new(),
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
                _ if DECLARATIONS.contains(&keyword) => outline.declarations.push(start),
                _ if keyword.starts_with("G_") || keyword.contains('.') => {
                    outline.blocks.push(start)
                }
                "rule" => {
                    let message = "a rewrite rule belongs in a file in a folder named `combine`";
                    return Err(cursor.error(RuleErrorKind::Syntax, span, message));
                }
                _ => {
                    let keywords = DECLARATIONS
                        .iter()
                        .copied()
                        .chain(["set", "def", "group", "default"]);
                    return Err(cursor.unknown(
                        "declaration or opcode",
                        span,
                        keywords.chain(blocks::opcode_names()),
                    ));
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
            _ => match self.groups.insert(name, (Lazy::Waiting(*cursor), span)) {
                Some((_, first)) => {
                    Err(self.twice(span, first, &format!("the group `{name}` is defined")))
                }
                None => Ok(()),
            },
        }
    }

    fn define(&mut self, name: &'a str, span: Span, symbol: Symbol<'a>) -> Parsed<()> {
        if is_type_name(name) || expressions::is_built_in(name) {
            return Err(self.error(
                RuleErrorKind::Conflict,
                span,
                format!("`{name}` is built in; choose another name"),
            ));
        }
        match self.symbols.insert(name, (symbol, span)) {
            Some((_, first)) => Err(self.twice(span, first, &format!("`{name}` is defined"))),
            None => Ok(()),
        }
    }

    /// Compiles what no block led to, so that its mistakes are reported too.
    fn compile_unused(&mut self, named: &[Cursor<'a>]) -> Parsed<Vec<Unused>> {
        let mut unused = Vec::new();
        for mut cursor in named.iter().copied() {
            let keyword = cursor.take();
            let span = cursor.span();
            let name = cursor.peek();
            let keyword = match (keyword, self.symbols.get(name), self.groups.get(name)) {
                ("set", Some((Symbol::Set(Lazy::Waiting(_)), _)), _) => "set",
                ("def", Some((Symbol::Def(Lazy::Waiting(_)), _)), _) => "def",
                ("group", _, Some((Lazy::Waiting(_), _))) => "group",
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
            return Err(self.error(
                RuleErrorKind::Limit,
                span,
                format!("this nests more than {MAX_NESTING} deep"),
            ));
        }
        self.nesting += 1;
        Ok(())
    }

    #[cold]
    fn error(&self, kind: RuleErrorKind, span: Span, message: impl Into<String>) -> RuleError {
        RuleError::new(kind, message).at(&self.files[span.file as usize], span)
    }

    #[cold]
    fn twice(&self, second: Span, first: Span, what: &str) -> RuleError {
        let error = self.error(RuleErrorKind::Conflict, second, format!("{what} twice"));
        error.with_help(format!("the other is at {}", first.location(self.files)))
    }

    #[cold]
    fn recursive(&self, span: Span) -> RuleError {
        self.error(
            RuleErrorKind::Conflict,
            span,
            format!("`{}` is defined in terms of itself", span.text(self.files)),
        )
    }

    #[cold]
    fn unknown<'k>(
        &self,
        what: &str,
        span: Span,
        known: impl IntoIterator<Item = &'k str>,
    ) -> RuleError {
        let name = span.text(self.files);
        self.error(
            RuleErrorKind::UnknownName,
            span,
            format!("unknown {what} `{name}`"),
        )
        .suggesting(name, known)
    }
}

/// Moves past the end of the line, or of the `{ }` that opens on it or at the start of the next.
fn skip_item(cursor: &mut Cursor) -> Parsed<()> {
    let mut open = None;
    loop {
        match cursor.kind() {
            Kind::Punctuation if cursor.sees("{") && open.is_none() => open = Some(cursor.span()),
            Kind::Punctuation if cursor.sees("{") => break,
            Kind::Punctuation if cursor.sees("}") => open = None,
            Kind::Newline if open.is_none() => {
                cursor.take();
                if cursor.sees("{") {
                    continue;
                } else {
                    return Ok(());
                }
            }
            Kind::End => break,
            _ => {}
        }
        cursor.take();
    }
    open.map_or(Ok(()), |span| {
        Err(cursor.error(RuleErrorKind::Syntax, span, "this `{` is never closed"))
    })
}
