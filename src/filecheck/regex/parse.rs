//! The syntax of POSIX extended regular expressions, with the back-references and word edges that FileCheck adds.

use super::{Assertion, ByteSet, Case, Count, Node};
use crate::filecheck::source::split_while;

const MAX_NESTING: usize = 100;
const MAX_COUNT: usize = 255;
/// The most nodes that counted repetitions may unfold to.
const MAX_UNFOLDED: usize = 100_000;

/// Appends `source` to `nodes`, numbering its groups on from `groups`.
pub(crate) fn parse(
    source: &[u8],
    case: Case,
    groups: &mut usize,
    nodes: &mut Vec<Node>,
) -> Result<(), &'static str> {
    let first = nodes.len();
    let mut parser = Parser {
        rest: source,
        case,
        groups_before: *groups,
        groups: *groups,
        open: Vec::new(),
    };
    parser.choice(nodes)?;
    *groups = parser.groups;
    if unfolded_size(&nodes[first..]) > MAX_UNFOLDED {
        return Err("its repetitions unfold to more than the limit of 100000 steps");
    }
    Ok(())
}

fn unfolded_size(nodes: &[Node]) -> usize {
    let copies = |count: &Count| count.max.unwrap_or(count.min + 1);
    let size = |node: &Node| match node {
        Node::Run(_, count) => copies(count).max(1),
        Node::Repeat(body, count) => unfolded_size(body).saturating_mul(copies(count)).max(1),
        Node::Choice(branches) => branches
            .iter()
            .map(|branch| unfolded_size(branch))
            .fold(1, usize::saturating_add),
        _ => 1,
    };
    nodes.iter().map(size).fold(0, usize::saturating_add)
}

struct Parser<'a> {
    rest: &'a [u8],
    case: Case,
    groups_before: usize,
    groups: usize,
    /// The groups whose `)` is still to come.
    open: Vec<usize>,
}

impl Parser<'_> {
    fn choice(&mut self, nodes: &mut Vec<Node>) -> Result<(), &'static str> {
        let first = nodes.len();
        self.branch(nodes)?;
        if self.rest.starts_with(b"|") {
            let mut branches = vec![nodes.split_off(first)];
            while self.eat(b"|") {
                self.branch(nodes)?;
                branches.push(nodes.split_off(first));
            }
            nodes.push(Node::Choice(branches));
        }
        Ok(())
    }

    fn branch(&mut self, nodes: &mut Vec<Node>) -> Result<(), &'static str> {
        let first = nodes.len();
        while let Some(&byte) = self.rest.first() {
            if byte == b'|' || byte == b')' && !self.open.is_empty() {
                break;
            }
            self.piece(nodes)?;
        }
        if nodes.len() == first {
            Err("it or one of its alternatives is empty")
        } else {
            Ok(())
        }
    }

    fn piece(&mut self, nodes: &mut Vec<Node>) -> Result<(), &'static str> {
        const NO_OPERAND: &str = "a repetition has nothing to repeat";
        if self.at_repetition() {
            return Err(NO_OPERAND);
        }
        let first = nodes.len();
        let is_caret = self.rest.starts_with(b"^");
        self.atom(nodes)?;
        if !self.at_repetition() {
            return Ok(());
        }
        if is_caret {
            return Err(NO_OPERAND);
        }
        let count = self.repetition()?;
        let repeated = match &nodes[first..] {
            [Node::Run(set, _)] => Node::Run(*set, count),
            [Node::Text(byte)] => Node::Run(ByteSet::of(byte[0]).in_case(self.case), count),
            _ => Node::Repeat(nodes.split_off(first), count),
        };
        nodes.truncate(first);
        nodes.push(repeated);
        Ok(())
    }

    fn atom(&mut self, nodes: &mut Vec<Node>) -> Result<(), &'static str> {
        let node = match self.next().ok_or("it ends early")? {
            b'(' => return self.group(nodes),
            b')' => return Err("a `)` has no `(`"),
            b'^' => Node::Assert(Assertion::LineStart),
            b'$' => Node::Assert(Assertion::LineEnd),
            b'.' => Node::Run(ByteSet::default().complement(), Count::ONCE),
            b'[' if self.eat(b"[:<:]]") => Node::Assert(Assertion::WordStart),
            b'[' if self.eat(b"[:>:]]") => Node::Assert(Assertion::WordEnd),
            b'[' => Node::Run(self.bracket()?, Count::ONCE),
            b'\\' => match self.next().ok_or("it ends in a backslash")? {
                digit @ b'1'..=b'9' => {
                    // The group must exist in this regex, yet the number counts from the start of the whole pattern.
                    let group = usize::from(digit - b'0');
                    let own = self.groups_before + group;
                    if own > self.groups || self.open.contains(&own) {
                        return Err("a back-reference names no finished group");
                    }
                    Node::BackReference(group)
                }
                byte => Node::Text(vec![byte]),
            },
            byte => Node::Text(vec![byte]),
        };
        nodes.push(node);
        Ok(())
    }

    fn group(&mut self, nodes: &mut Vec<Node>) -> Result<(), &'static str> {
        if self.open.len() == MAX_NESTING {
            return Err("its groups nest deeper than the limit of 100");
        }
        self.groups += 1;
        let group = self.groups;
        self.open.push(group);
        nodes.push(Node::Open(group));
        if !matches!(self.rest, [] | [b')', ..]) {
            self.choice(nodes)?;
        }
        nodes.push(Node::Close(group));
        self.open.pop();
        if self.eat(b")") {
            Ok(())
        } else {
            Err("a `(` has no `)`")
        }
    }

    fn at_repetition(&self) -> bool {
        matches!(
            self.rest,
            [b'*' | b'+' | b'?', ..] | [b'{', b'0'..=b'9', ..]
        )
    }

    fn repetition(&mut self) -> Result<Count, &'static str> {
        Ok(match self.next() {
            Some(b'*') => Count::ANY,
            Some(b'+') => Count { min: 1, max: None },
            Some(b'?') => Count::between(0, 1),
            _ => {
                let min = self.number().unwrap_or(0);
                let max = if self.eat(b",") {
                    self.number()
                } else {
                    Some(min)
                };
                if !self.eat(b"}") {
                    return Err("a count has no `}`; next to `}}`, put the regex in parentheses");
                }
                if !(min..=MAX_COUNT).contains(&max.unwrap_or(min)) {
                    return Err("counts must ascend and be at most 255");
                }
                Count { min, max }
            }
        })
    }

    fn number(&mut self) -> Option<usize> {
        let (digits, rest) = split_while(self.rest, u8::is_ascii_digit);
        self.rest = rest;
        // Any number past the limit is as wrong as the next, so the sum stops growing there.
        digits
            .iter()
            .map(|digit| usize::from(digit - b'0'))
            .reduce(|sum, digit| (sum * 10 + digit).min(MAX_COUNT + 1))
    }

    fn bracket(&mut self) -> Result<ByteSet, &'static str> {
        let negated = self.eat(b"^");
        let mut set = ByteSet::default();
        if let [byte @ (b']' | b'-'), rest @ ..] = self.rest {
            set.insert(*byte);
            self.rest = rest;
        }
        while !matches!(self.rest, [] | [b']', ..] | [b'-', b']', ..]) {
            self.bracket_term(&mut set)?;
        }
        if self.eat(b"-") {
            set.insert(b'-');
        }
        if !self.eat(b"]") {
            return Err("a `[` has no `]`");
        }
        let set = set.in_case(self.case);
        Ok(if negated { set.complement() } else { set })
    }

    fn bracket_term(&mut self, set: &mut ByteSet) -> Result<(), &'static str> {
        const BAD_RANGE: &str = "a range of characters is incomplete or runs backwards";
        if self.eat(b"[:") {
            let (name, rest) = split_while(self.rest, u8::is_ascii_alphabetic);
            self.rest = rest;
            let is_closed = self.eat(b":]");
            let (Some(is_member), true) = (class(name), is_closed) else {
                return Err("it names an unknown character class");
            };
            for byte in (0..128).filter(is_member) {
                set.insert(byte);
            }
        } else if self.eat(b"[=") {
            set.insert(self.element(b"=]")?);
        } else if self.rest.starts_with(b"-") {
            return Err(BAD_RANGE);
        } else {
            let low = self.symbol()?;
            let mut high = low;
            if let [b'-', next, ..] = self.rest
                && *next != b']'
            {
                self.next();
                high = self.symbol()?;
            }
            if low > high {
                return Err(BAD_RANGE);
            }
            for byte in low..=high {
                set.insert(byte);
            }
        }
        Ok(())
    }

    fn symbol(&mut self) -> Result<u8, &'static str> {
        if self.eat(b"[.") {
            self.element(b".]")
        } else {
            self.next().ok_or("a `[` has no `]`")
        }
    }

    fn element(&mut self, end: &[u8]) -> Result<u8, &'static str> {
        match self.next() {
            Some(byte) if self.eat(end) => Ok(byte),
            _ => Err("a collating element must be one character"),
        }
    }

    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn eat(&mut self, prefix: &[u8]) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else {
            return false;
        };
        self.rest = rest;
        true
    }
}

fn class(name: &[u8]) -> Option<fn(&u8) -> bool> {
    Some(match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| matches!(byte, b' ' | b'\t'),
        b"cntrl" => u8::is_ascii_control,
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| matches!(byte, b' '..=b'~'),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |byte| matches!(byte, b' ' | b'\t'..=b'\r'),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    })
}
