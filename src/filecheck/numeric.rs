//! Numeric blocks, `[[#%format, NAME: == expression]]`. Values are exact integers.

use num_bigint::{BigInt, Sign};
use num_traits::Zero;

use super::source::{split_while, trim_blanks_end, trim_blanks_start};
use super::variables::{LINE, Names, Values, Variable, own_name, take_name};

const MAX_BITS: u64 = 1 << 16;
const MAX_NESTING: usize = 100;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Format {
    digits: Digits,
    /// The least number of digits.
    precision: usize,
    has_0x: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Digits {
    #[default]
    Unsigned,
    Signed,
    LowerHex,
    UpperHex,
}

impl Format {
    /// The regex for any number in this format.
    pub fn wildcard(self) -> String {
        let (sign, letters) = match self.digits {
            Digits::Unsigned => ("", ""),
            Digits::Signed => ("-?", ""),
            Digits::LowerHex => ("", "a-f"),
            Digits::UpperHex => ("", "A-F"),
        };
        match (self.prefix(), self.precision) {
            (prefix, 0) => format!("{sign}{prefix}[0-9{letters}]+"),
            (prefix, least) => {
                format!("{sign}{prefix}([1-9{letters}][0-9{letters}]*)?[0-9{letters}]{{{least}}}")
            }
        }
    }

    pub fn print(self, value: &BigInt) -> Result<String, MatchError> {
        let sign = if value.sign() == Sign::Minus { "-" } else { "" };
        if !sign.is_empty() && self.digits != Digits::Signed {
            return Err(MatchError::Negative(value.clone()));
        }
        let mut digits = value.magnitude().to_str_radix(self.radix());
        if self.digits == Digits::UpperHex {
            digits.make_ascii_uppercase();
        }
        let zeros = "0".repeat(self.precision.saturating_sub(digits.len()));
        Ok(format!("{sign}{}{zeros}{digits}", self.prefix()))
    }

    /// Reads text that `wildcard` or `print` matched.
    pub fn read(self, text: &[u8]) -> Result<BigInt, MatchError> {
        let digits = text.get(self.prefix().len()..).unwrap_or_default();
        read_number(digits, self.radix()).ok_or(MatchError::TooLarge)
    }

    fn prefix(self) -> &'static str {
        if self.has_0x { "0x" } else { "" }
    }

    fn radix(self) -> u32 {
        if matches!(self.digits, Digits::LowerHex | Digits::UpperHex) {
            16
        } else {
            10
        }
    }
}

fn read_number(digits: &[u8], radix: u32) -> Option<BigInt> {
    // Reading is quadratic, so the length is bounded first.
    if digits.len() as u64 > MAX_BITS {
        return None;
    }
    BigInt::parse_bytes(digits, radix).filter(|number| number.bits() <= MAX_BITS)
}

/// In postfix order.
#[derive(Default)]
pub(super) struct Expression(Vec<Term>);

enum Term {
    Literal(BigInt),
    Variable(Variable),
    Apply(Operator),
}

#[derive(Clone, Copy)]
enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Max,
    Min,
}

impl Expression {
    pub fn evaluate(&self, values: &Values) -> Result<BigInt, MatchError> {
        let mut stack: Vec<BigInt> = Vec::new();
        for term in &self.0 {
            let value = match term {
                Term::Literal(value) => value.clone(),
                Term::Variable(variable) => values
                    .number(*variable)
                    .ok_or(MatchError::Undefined(*variable))?
                    .clone(),
                Term::Apply(operator) => {
                    let right = stack.pop().unwrap_or_default();
                    let left = stack.pop().unwrap_or_default();
                    match operator {
                        Operator::Add => left + right,
                        Operator::Sub => left - right,
                        Operator::Mul => left * right,
                        Operator::Div if right.is_zero() => return Err(MatchError::DivisionByZero),
                        Operator::Div => left / right,
                        Operator::Max => left.max(right),
                        Operator::Min => left.min(right),
                    }
                }
            };
            if value.bits() > MAX_BITS {
                return Err(MatchError::TooLarge);
            }
            stack.push(value);
        }
        Ok(stack.pop().unwrap_or_default())
    }
}

/// One `[[#…]]`. With no expression, it matches any number in its format.
pub(super) struct Block {
    pub format: Format,
    pub defines: Option<Variable>,
    pub expression: Option<Expression>,
}

impl Block {
    /// Parses what stands between `[[#` and `]]` on `line`.
    pub fn parse(mut text: &[u8], line: Option<usize>, names: &mut Names) -> Result<Self, String> {
        let mut explicit = None;
        let mut precision = 0;
        // A comma after a `(` separates arguments.
        if let Some(comma) = memchr::memchr2(b',', b'(', text)
            && text[comma] == b','
        {
            (explicit, precision) = parse_format(trim(&text[..comma]))?;
            text = &text[comma + 1..];
        }
        let mut name = None;
        if let Some(colon) = memchr::memchr(b':', text) {
            name = Some(trim(&text[..colon]));
            text = &text[colon + 1..];
        }
        let rest = trim(text);
        let mut parser = Parser {
            rest,
            line,
            names,
            terms: Vec::new(),
            depth: 0,
        };
        if parser.eat(b"==") || !parser.rest.is_empty() {
            parser.sum()?;
        }
        if !parser.rest.is_empty() {
            return Err(format!(
                "expected `+` or `-`, found `{}`",
                String::from_utf8_lossy(parser.rest)
            ));
        }
        let terms = parser.terms;
        let format = match explicit {
            Some(format) => format,
            None => implicit_format(&terms, names)?.unwrap_or(Format {
                precision,
                ..Format::default()
            }),
        };
        let defines = name
            .map(|name| declare(name, format, line, names))
            .transpose()?;
        Ok(Self {
            format,
            defines,
            expression: (!terms.is_empty()).then_some(Expression(terms)),
        })
    }

    /// Parses `@LINE`, `@LINE+N` or `@LINE-N`, the forms that need no `#`.
    pub fn parse_line_offset(text: &[u8]) -> Result<Self, String> {
        let invalid =
            || "without `#`, only `@LINE`, `@LINE+N` and `@LINE-N` are allowed".to_string();
        let mut terms = vec![Term::Variable(LINE)];
        match text.strip_prefix(b"@LINE").ok_or_else(invalid)? {
            [] => {}
            [sign @ (b'+' | b'-'), offset @ ..]
                if offset.iter().all(|&b| b.is_ascii_digit() || b == b'-') =>
            {
                terms.push(Term::Literal(read_number(offset, 10).ok_or_else(invalid)?));
                terms.push(Term::Apply(if *sign == b'+' {
                    Operator::Add
                } else {
                    Operator::Sub
                }));
            }
            _ => return Err(invalid()),
        }
        Ok(Self {
            format: Format::default(),
            defines: None,
            expression: Some(Expression(terms)),
        })
    }
}

fn trim(text: &[u8]) -> &[u8] {
    trim_blanks_end(trim_blanks_start(text))
}

/// Returns the format, if `text` has a conversion, and the precision.
fn parse_format(text: &[u8]) -> Result<(Option<Format>, usize), String> {
    let invalid = || {
        format!(
            "`{}` is not a format such as `%u`, `%d`, `%.8X` or `%#x`",
            String::from_utf8_lossy(text)
        )
    };
    let rest = text.strip_prefix(b"%").ok_or_else(invalid)?;
    let has_0x = rest.starts_with(b"#");
    let mut rest = rest.strip_prefix(b"#").unwrap_or(rest);
    let mut precision = 0;
    if let Some(after_point) = rest.strip_prefix(b".") {
        let (digits, after) = split_while(after_point, u8::is_ascii_digit);
        let number = String::from_utf8_lossy(digits).parse::<u16>();
        precision = number.map_err(|_| invalid())?.into();
        rest = after;
    }
    let digits = match (rest, has_0x) {
        (b"", false) => None,
        (b"u", false) => Some(Digits::Unsigned),
        (b"d", false) => Some(Digits::Signed),
        (b"x", _) => Some(Digits::LowerHex),
        (b"X", _) => Some(Digits::UpperHex),
        _ => return Err(invalid()),
    };
    let format = digits.map(|digits| Format {
        digits,
        precision,
        has_0x,
    });
    Ok((format, precision))
}

/// The format that the variables among `terms` share.
fn implicit_format(terms: &[Term], names: &Names) -> Result<Option<Format>, String> {
    let mut used = terms.iter().filter_map(|term| match term {
        Term::Variable(variable) => Some(&names.declarations[*variable]),
        _ => None,
    });
    let Some(first) = used.next() else {
        return Ok(None);
    };
    match used.find(|other| other.format != first.format) {
        Some(other) => Err(format!(
            "`{}` and `{}` differ in format, so the block needs its own",
            first.name, other.name
        )),
        None => Ok(first.format),
    }
}

fn declare(
    name: &[u8],
    format: Format,
    line: Option<usize>,
    names: &mut Names,
) -> Result<Variable, String> {
    let name = own_name(name).ok_or("invalid name in the definition of a numeric variable")?;
    let variable = names.intern(name);
    let declaration = &mut names.declarations[variable];
    let name = &declaration.name;
    if declaration.is_string {
        return Err(format!("`{name}` is already a string variable"));
    }
    match declaration.format {
        Some(earlier) if earlier != format => {
            return Err(format!("`{name}` had another format before"));
        }
        Some(_) => {}
        None => (declaration.format, declaration.line) = (Some(format), line),
    }
    Ok(variable)
}

struct Parser<'a> {
    /// Never starts with a blank.
    rest: &'a [u8],
    line: Option<usize>,
    names: &'a mut Names,
    terms: Vec<Term>,
    depth: usize,
}

impl Parser<'_> {
    fn sum(&mut self) -> Result<(), String> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(format!(
                "the expression nests deeper than the limit of {MAX_NESTING}"
            ));
        }
        self.operand()?;
        loop {
            let operator = if self.eat(b"+") {
                Operator::Add
            } else if self.eat(b"-") {
                Operator::Sub
            } else {
                break;
            };
            self.operand()?;
            self.terms.push(Term::Apply(operator));
        }
        self.depth -= 1;
        Ok(())
    }

    fn operand(&mut self) -> Result<(), String> {
        if self.eat(b"(") {
            self.sum()?;
            return self.expect(")");
        }
        let name = take_name(&mut self.rest);
        self.rest = trim(self.rest);
        let term = match name {
            Some(name) if self.eat(b"(") => self.call(name)?,
            Some(name) => self.variable(name)?,
            None => self.literal()?,
        };
        self.terms.push(term);
        Ok(())
    }

    fn call(&mut self, name: &[u8]) -> Result<Term, String> {
        let operator = match name {
            b"add" => Operator::Add,
            b"sub" => Operator::Sub,
            b"mul" => Operator::Mul,
            b"div" => Operator::Div,
            b"max" => Operator::Max,
            b"min" => Operator::Min,
            _ => {
                return Err(format!(
                    "`{}` is none of add, sub, mul, div, max and min",
                    name.escape_ascii()
                ));
            }
        };
        self.sum()?;
        self.expect(",")?;
        self.sum()?;
        self.expect(")")?;
        Ok(Term::Apply(operator))
    }

    fn variable(&mut self, name: &[u8]) -> Result<Term, String> {
        let variable = self.names.intern(name);
        let declaration = &mut self.names.declarations[variable];
        if name[0] == b'@' && variable != LINE {
            return Err(format!(
                "`{}` is unknown: the only pseudo variable is `@LINE`",
                declaration.name
            ));
        }
        if self.line.is_some() && declaration.line == self.line {
            return Err(format!(
                "the numeric variable `{}` is used on the line that defines it",
                declaration.name
            ));
        }
        declaration.format.get_or_insert_default();
        Ok(Term::Variable(variable))
    }

    fn literal(&mut self) -> Result<Term, String> {
        let is_negative = self.rest.starts_with(b"-");
        let (radix, text) = match self.rest.strip_prefix(b"-").unwrap_or(self.rest) {
            [b'0', b'x' | b'X', text @ ..] => (16, text),
            [b'0', b'b' | b'B', text @ ..] => (2, text),
            [b'0', b'o', text @ ..] | text @ [b'0', b'0'..=b'9', ..] => (8, text),
            text => (10, text),
        };
        let (digits, rest) = split_while(text, |&byte| char::from(byte).is_digit(radix));
        let value = read_number(digits, radix)
            .ok_or("expected a variable, a call or a number of at most 65536 bits")?;
        self.rest = trim(rest);
        Ok(Term::Literal(if is_negative { -value } else { value }))
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token.as_bytes()) {
            Ok(())
        } else {
            Err(format!("expected `{token}` in the expression"))
        }
    }

    fn eat(&mut self, token: &[u8]) -> bool {
        let Some(rest) = self.rest.strip_prefix(token) else {
            return false;
        };
        self.rest = trim(rest);
        true
    }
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
