//! The text after a directive's colon: plain text, `{{regexes}}` and `[[variables]]`.

use std::ops::Range;

use memchr::{memchr, memchr2_iter, memmem};

use super::Options;
use super::directive::Kind;
use super::numeric::{Block, Expression, Format, MatchError};
use super::regex::{self, Assertion, ByteSet, Case, Count, Node, Search};
use super::source::is_blank;
use super::variables::{LINE, Names, Value, Values, Variable, own_name};

/// The most text that the variables of one pattern may put into it.
const MAX_SUBSTITUTED: usize = 1 << 26;

#[derive(Default)]
pub(super) struct Pattern {
    nodes: Vec<Node>,
    holes: Vec<Hole>,
    captures: Vec<Capture>,
    /// The highest group number so far.
    groups: usize,
    case: Case,
    /// The value of `@LINE`.
    line: Option<usize>,
    /// Each `{{…}}` and `[[…]]` as an offset into the pattern's text, for showing the pattern filled in.
    blocks: Vec<(Range<usize>, Shown)>,
}

/// Text that is known only when the pattern is matched.
enum Hole {
    Text(Variable),
    Number(Expression, Format),
}

/// A variable that takes its value from a group.
struct Capture {
    variable: Variable,
    group: usize,
    /// Absent for a string variable.
    format: Option<Format>,
}

/// What stands for a block when a failure shows the pattern.
enum Shown {
    AsWritten,
    Hole(usize),
    Variable(Variable),
}

pub(super) struct SyntaxError {
    pub message: String,
    /// Offsets into the pattern's text.
    pub span: Range<usize>,
    /// FileCheck counts this one fault as a failed check, not as a bad check file.
    pub is_stray_bracket: bool,
}

impl Pattern {
    fn new(nodes: Vec<Node>, options: &Options) -> Self {
        let case = if options.ignore_case {
            Case::Ignored
        } else {
            Case::Exact
        };
        Self {
            nodes,
            case,
            ..Self::default()
        }
    }

    pub fn literal(text: &[u8], options: &Options) -> Self {
        Self::new(vec![Node::Text(text.to_vec())], options)
    }

    /// A newline that another one, or the end of the text, follows.
    pub fn empty_line(options: &Options) -> Self {
        Self::new(
            vec![Node::Text(b"\n".to_vec()), Node::Assert(Assertion::LineEnd)],
            options,
        )
    }

    pub fn parse(
        text: &[u8],
        kind: Kind,
        line: Option<usize>,
        options: &Options,
        names: &mut Names,
    ) -> Result<Self, SyntaxError> {
        let mut pattern = Self {
            line,
            ..Self::new(Vec::with_capacity(12), options)
        };
        let is_full_line = options.match_full_lines && kind != Kind::Not;
        let margin = (!options.strict_whitespace).then(|| Node::Run(ByteSet::of(b' '), Count::ANY));
        if is_full_line {
            pattern.nodes.push(Node::Assert(Assertion::LineStart));
            pattern.nodes.extend(margin.clone());
        }
        pattern.add_pieces(text, names)?;
        if is_full_line {
            pattern.nodes.extend(margin);
            pattern.nodes.push(Node::Assert(Assertion::LineEnd));
        }
        Ok(pattern)
    }

    /// Adds the plain text, `{{…}}` and `[[…]]` of `text` in turn.
    fn add_pieces(&mut self, text: &[u8], names: &mut Names) -> Result<(), SyntaxError> {
        let last_bar = memchr::memrchr(b'|', text);
        let mut at = 0;
        while at < text.len() {
            let rest = &text[at..];
            let is_regex = rest.starts_with(b"{{");
            let is_variable = rest.starts_with(b"[[") && !rest.starts_with(b"[[[");
            if !is_regex && !is_variable {
                let length = plain_length(rest);
                self.nodes.push(Node::Text(rest[..length].to_vec()));
                at += length;
                continue;
            }
            let close = if is_regex {
                regex_end(text, at)?
            } else {
                block_end(text, at)?
            };
            let inside = &text[at + 2..close];
            let shown = if is_regex {
                // Where a `|` follows, FileCheck spends a group number here, which back-references can tell.
                if last_bar > Some(at) {
                    self.groups += 1;
                }
                self.add_regex(inside).map(|()| Shown::AsWritten)
            } else {
                self.add_block(inside, names)
            };
            let span = at..close + 2;
            at = span.end;
            let shown = shown.map_err(|message| SyntaxError::new(message, span.clone()))?;
            self.blocks.push((span, shown));
        }
        Ok(())
    }

    fn add_regex(&mut self, source: &[u8]) -> Result<(), String> {
        regex::parse(source, self.case, &mut self.groups, &mut self.nodes)
            .map_err(|why| format!("invalid regex: {why}"))
    }

    fn add_block(&mut self, text: &[u8], names: &mut Names) -> Result<Shown, String> {
        if let Some(text) = text.strip_prefix(b"#") {
            return self.add_number(Block::parse(text, self.line, names)?);
        }
        let colon = memchr(b':', text);
        let name = &text[..colon.unwrap_or(text.len())];
        if name.iter().any(is_blank) {
            return Err("a variable's name cannot hold blanks".into());
        }
        if text.starts_with(b"@") && colon.is_none() {
            return self.add_number(Block::parse_line_offset(text)?);
        }
        let invalid = "invalid variable name; for plain brackets write `{{\\[\\[}}`";
        let variable = names.intern(own_name(name).ok_or(invalid)?);
        let Some(colon) = colon else {
            return self.add_use(variable);
        };
        let declaration = &mut names.declarations[variable];
        if declaration.format.is_some() {
            return Err(format!(
                "`{}` is already a numeric variable",
                declaration.name
            ));
        }
        declaration.is_string = true;
        let group = self.open_capture(variable, None);
        if colon + 1 < text.len() {
            self.add_regex(&text[colon + 1..])?;
        }
        self.nodes.push(Node::Close(group));
        Ok(Shown::Variable(variable))
    }

    fn add_use(&mut self, variable: Variable) -> Result<Shown, String> {
        let defines_it = |it: &&Capture| it.variable == variable && it.format.is_none();
        match self.captures.iter().rfind(defines_it) {
            Some(capture) if capture.group > 9 => {
                Err("a variable can be used on the line that defines it only if it is among the first 9 groups".into())
            }
            Some(capture) => {
                self.nodes.push(Node::BackReference(capture.group));
                Ok(Shown::Variable(variable))
            }
            None => Ok(self.add_hole(Hole::Text(variable))),
        }
    }

    fn add_number(&mut self, block: Block) -> Result<Shown, String> {
        let group = block
            .defines
            .map(|variable| self.open_capture(variable, Some(block.format)));
        let shown = match block.expression {
            Some(expression) => self.add_hole(Hole::Number(expression, block.format)),
            None => self
                .add_regex(block.format.wildcard().as_bytes())
                .map(|()| Shown::AsWritten)?,
        };
        self.nodes.extend(group.map(Node::Close));
        Ok(shown)
    }

    fn add_hole(&mut self, hole: Hole) -> Shown {
        self.nodes.push(Node::Hole(self.holes.len()));
        self.holes.push(hole);
        Shown::Hole(self.holes.len() - 1)
    }

    fn open_capture(&mut self, variable: Variable, format: Option<Format>) -> usize {
        self.groups += 1;
        self.captures.push(Capture {
            variable,
            group: self.groups,
            format,
        });
        self.nodes.push(Node::Open(self.groups));
        self.groups
    }

    /// Whether it substitutes anything or defines a string variable, which a label must not.
    pub fn has_variables(&self) -> bool {
        !self.holes.is_empty() || self.captures.iter().any(|capture| capture.format.is_none())
    }

    /// Finds the first match in `text`, and defines the variables that it captures.
    pub fn find(
        &self,
        text: &[u8],
        values: &mut Values,
    ) -> Result<Option<Range<usize>>, MatchError> {
        self.set_line(values);
        let mut holes = Vec::with_capacity(self.holes.len());
        let mut substituted = 0;
        for hole in &self.holes {
            let filling = hole.fill(values)?;
            substituted += filling.len();
            holes.push(filling);
            if substituted > MAX_SUBSTITUTED {
                return Err(MatchError::TooCostly);
            }
        }
        self.find_nodes(&self.nodes, &holes, text, values)
    }

    /// Defines the variables of the longest start of the pattern that matches, so that a diff can go on past a
    /// wrong line. Forgets the others.
    pub fn define_from_near_miss(&self, text: &[u8], values: &mut Values) {
        const MAX_TRIES: usize = 16;
        self.forget_captures(values);
        let holes: Vec<_> = self
            .holes
            .iter()
            .take(MAX_TRIES)
            .map_while(|hole| hole.fill(values).ok())
            .collect();
        let is_unfilled = |node: &Node| matches!(node, Node::Hole(index) if *index >= holes.len());
        let usable = self
            .nodes
            .iter()
            .position(is_unfilled)
            .unwrap_or(self.nodes.len());
        let ends = (0..usable)
            .rev()
            .filter(|&end| matches!(self.nodes[end], Node::Close(_)));
        for end in ends.take(MAX_TRIES) {
            let found = self.find_nodes(&self.nodes[..=end], &holes, text, values);
            if !matches!(found, Ok(None)) {
                break;
            }
        }
    }

    pub fn forget_captures(&self, values: &mut Values) {
        for capture in &self.captures {
            values.forget(capture.variable);
        }
    }

    /// The pattern's `text` with each variable that has a value replaced by it.
    pub fn filled_in(&self, text: &[u8], values: &mut Values) -> Vec<u8> {
        const MAX_SHOWN: usize = 4096;
        self.set_line(values);
        let mut filled = Vec::new();
        let mut copied = 0;
        for (span, shown) in &self.blocks {
            let value = match shown {
                Shown::Hole(index) if filled.len() < MAX_SHOWN => {
                    self.holes[*index].fill(values).ok()
                }
                Shown::Variable(variable) if filled.len() < MAX_SHOWN => {
                    Hole::Text(*variable).fill(values).ok()
                }
                _ => None,
            };
            if let Some(value) = value {
                filled.extend_from_slice(&text[copied..span.start]);
                filled.extend(value);
                copied = span.end;
            }
        }
        filled.extend_from_slice(&text[copied..]);
        filled
    }

    /// Gives `@LINE` its value, if the pattern has an expression that could read it.
    fn set_line(&self, values: &mut Values) {
        let has_expression = self.holes.iter().any(|it| matches!(it, Hole::Number(..)));
        if has_expression && let Some(line) = self.line {
            values.set(LINE, Value::Number(line.into()));
        }
    }

    fn find_nodes(
        &self,
        nodes: &[Node],
        holes: &[Vec<u8>],
        text: &[u8],
        values: &mut Values,
    ) -> Result<Option<Range<usize>>, MatchError> {
        let search = Search {
            nodes,
            holes,
            groups: self.groups,
            case: self.case,
        };
        let Some(groups) = search.find(text).map_err(|_| MatchError::TooCostly)? else {
            return Ok(None);
        };
        // `nodes` may be only the start of the pattern, which lacks the later groups.
        let closed = nodes.iter().filter_map(|node| match node {
            Node::Close(group) => Some(*group),
            _ => None,
        });
        let last_closed = closed.max().unwrap_or(0);
        for capture in self.captures.iter().filter(|it| it.group <= last_closed) {
            let captured = text.get(groups[capture.group].clone()).unwrap_or_default();
            let value = match capture.format {
                Some(format) => Value::Number(format.read(captured)?),
                None => Value::Text(captured.to_vec()),
            };
            values.set(capture.variable, value);
        }
        Ok(Some(groups[0].clone()))
    }
}

impl Hole {
    fn fill(&self, values: &Values) -> Result<Vec<u8>, MatchError> {
        match self {
            Self::Text(variable) => values
                .text(*variable)
                .map(<[u8]>::to_vec)
                .ok_or(MatchError::Undefined(*variable)),
            Self::Number(expression, format) => {
                Ok(format.print(&expression.evaluate(values)?)?.into_bytes())
            }
        }
    }
}

impl SyntaxError {
    fn new(message: impl Into<String>, span: Range<usize>) -> Self {
        SyntaxError {
            message: message.into(),
            span,
            is_stray_bracket: false,
        }
    }
}

/// The length of `text` up to its next `{{` or `[[`, not counting one at its start.
fn plain_length(text: &[u8]) -> usize {
    let is_doubled = |&at: &usize| at > 0 && text.get(at + 1) == Some(&text[at]);
    let mut brackets = memchr2_iter(b'{', b'[', text);
    brackets.find(is_doubled).unwrap_or(text.len())
}

/// Finds the `}}` for the `{{` at `start`.
fn regex_end(text: &[u8], start: usize) -> Result<usize, SyntaxError> {
    match memmem::find(&text[start..], b"}}") {
        Some(offset) => Ok(start + offset),
        None => Err(SyntaxError::new("this `{{` has no `}}`", start..start + 2)),
    }
}

/// Finds the `]]` for the `[[` at `start`, past any brackets of a regex.
fn block_end(text: &[u8], start: usize) -> Result<usize, SyntaxError> {
    let mut at = start + 2;
    let mut depth = 0usize;
    while let Some(byte) = text.get(at) {
        match byte {
            b']' if depth > 0 => depth -= 1,
            b']' if text[at..].starts_with(b"]]") => return Ok(at),
            b']' => {
                return Err(SyntaxError {
                    message: "this `]` has no `[`".into(),
                    span: at..at + 1,
                    is_stray_bracket: true,
                });
            }
            b'[' => depth += 1,
            b'\\' => at += 1,
            _ => {}
        }
        at += 1;
    }
    Err(SyntaxError::new("this `[[` has no `]]`", start..start + 2))
}
