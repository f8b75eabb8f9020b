//! The text after a directive's colon: plain text, `{{regexes}}` and `[[variables]]`.

use std::ops::Range;

use memchr::{memchr, memchr2_iter, memmem};
use num_bigint::BigInt;

use super::Options;
use super::directive::Kind;
use super::numeric::{Block, Expression, Format};
use super::regex::{self, Assertion, ByteSet, Case, Count, Node, Search};
use super::source::is_blank;
use super::variables::{LINE, Names, Value, Values, Variable, take_name};

/// The most text that the variables of one pattern may put into it.
const MAX_SUBSTITUTED: usize = 1 << 26;

pub(super) struct Pattern {
    nodes: Vec<Node>,
    holes: Vec<Hole>,
    captures: Vec<Capture>,
    groups: usize,
    case: Case,
    /// The value of `@LINE`.
    line: Option<usize>,
    /// Each `{{…}}` and `[[…]]` as an offset into the pattern's text, for showing the pattern filled in.
    blocks: Vec<(Range<usize>, Shown)>,
}

enum Hole {
    Text(Variable),
    Number(Expression, Format),
}

struct Capture {
    variable: Variable,
    group: usize,
    /// Absent for a string variable.
    format: Option<Format>,
}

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

pub(super) enum MatchError {
    Undefined(Variable),
    Negative(BigInt),
    DivisionByZero,
    TooLarge,
    TooCostly,
}

impl MatchError {
    pub fn describe(&self, names: &Names) -> String {
        match self {
            Self::Undefined(variable) => {
                format!("the variable `{}` is undefined", names.name(*variable))
            }
            Self::Negative(value) => {
                format!("the value {value} is negative, which only the format `%d` allows")
            }
            Self::DivisionByZero => "division by zero".into(),
            Self::TooLarge => "a number is wider than the limit of 65536 bits".into(),
            Self::TooCostly => {
                "the search takes more steps than the limit; make the pattern more specific".into()
            }
        }
    }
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
            holes: Vec::new(),
            captures: Vec::new(),
            groups: 0,
            case,
            line: None,
            blocks: Vec::new(),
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
        let last_bar = memchr::memrchr(b'|', text);
        let mut at = 0;
        while at < text.len() {
            let rest = &text[at..];
            let error = |length, message| SyntaxError {
                message,
                span: at..at + length,
                is_stray_bracket: false,
            };
            let (length, shown) = if rest.starts_with(b"{{") {
                let end = memmem::find(rest, b"}}")
                    .ok_or_else(|| error(2, "this `{{` has no `}}`".into()))?;
                // FileCheck spends a group number here, which back-references can tell.
                pattern.groups += usize::from(last_bar > Some(at));
                (
                    end + 2,
                    pattern.add_regex(&rest[2..end]).map(|()| Shown::AsWritten),
                )
            } else if rest.starts_with(b"[[") && !rest.starts_with(b"[[[") {
                let end = block_end(text, at)? - at;
                (end + 2, pattern.add_block(&rest[2..end], names))
            } else {
                let opens_block =
                    |&next: &usize| next > 0 && rest.get(next + 1) == Some(&rest[next]);
                let length = memchr2_iter(b'{', b'[', rest)
                    .find(opens_block)
                    .unwrap_or(rest.len());
                pattern.nodes.push(Node::Text(rest[..length].to_vec()));
                at += length;
                continue;
            };
            pattern.blocks.push((
                at..at + length,
                shown.map_err(|message| error(length, message))?,
            ));
            at += length;
        }
        if is_full_line {
            pattern.nodes.extend(margin);
            pattern.nodes.push(Node::Assert(Assertion::LineEnd));
        }
        Ok(pattern)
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
        let mut rest = &text[..colon.unwrap_or(text.len())];
        if rest.iter().any(is_blank) {
            return Err("a variable's name cannot hold blanks".into());
        }
        if text.starts_with(b"@") && colon.is_none() {
            return self.add_number(Block::parse_line_offset(text)?);
        }
        let name = take_name(&mut rest).filter(|name| name[0] != b'@' && rest.is_empty());
        let variable = names
            .intern(name.ok_or("invalid variable name; for plain brackets write `{{\\[\\[}}`")?);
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
        match self.captures.iter().rfind(|capture| capture.variable == variable && capture.format.is_none()) {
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
            holes.push(hole.fill(values)?);
            substituted += holes.last().map_or(0, Vec::len);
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
        ends.take(MAX_TRIES).any(|end| {
            !matches!(
                self.find_nodes(&self.nodes[..=end], &holes, text, values),
                Ok(None)
            )
        });
    }

    pub fn forget_captures(&self, values: &mut Values) {
        self.captures
            .iter()
            .for_each(|capture| values.forget(capture.variable));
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

    fn set_line(&self, values: &mut Values) {
        if let Some(line) = self.line.filter(|_| {
            self.holes
                .iter()
                .any(|hole| matches!(hole, Hole::Number(..)))
        }) {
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
        let last_closed = nodes.iter().filter_map(|node| {
            if let Node::Close(group) = node {
                Some(*group)
            } else {
                None
            }
        });
        let last_closed = last_closed.max().unwrap_or(0);
        for capture in self
            .captures
            .iter()
            .filter(|capture| capture.group <= last_closed)
        {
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
    Err(SyntaxError {
        message: "this `[[` has no `]]`".into(),
        span: start..start + 2,
        is_stray_bracket: false,
    })
}
