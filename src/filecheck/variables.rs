//! String and numeric variables: their names, known once the checks are parsed, and their values during a run.

use hashbrown::HashMap;
use num_bigint::BigInt;

use super::numeric::Format;
use super::source::split_while;

/// An index into [`Names::declarations`].
pub(super) type Variable = usize;

/// `@LINE`.
pub(super) const LINE: Variable = 0;

#[derive(Clone, Default)]
pub(super) struct Declaration {
    pub name: String,
    /// Whether a pattern or a flag defines it as a string.
    pub is_string: bool,
    /// Its format, once it has been defined or used as a number.
    pub format: Option<Format>,
    /// The line that first defined it as a number.
    pub line: Option<usize>,
}

pub(super) struct Names {
    by_name: HashMap<String, Variable>,
    pub declarations: Vec<Declaration>,
}

impl Names {
    pub fn new() -> Self {
        let mut names = Self {
            by_name: HashMap::new(),
            declarations: Vec::new(),
        };
        names.intern(b"@LINE");
        names
    }

    pub fn intern(&mut self, name: &[u8]) -> Variable {
        let name = String::from_utf8_lossy(name);
        *self.by_name.entry_ref(&*name).or_insert_with(|| {
            self.declarations.push(Declaration {
                name: name.to_string(),
                ..Declaration::default()
            });
            self.declarations.len() - 1
        })
    }

    pub fn name(&self, variable: Variable) -> &str {
        &self.declarations[variable].name
    }
}

/// Takes a variable's name, with its `$` or `@`, off the front of `text`.
pub(super) fn take_name<'a>(text: &mut &'a [u8]) -> Option<&'a [u8]> {
    let unsigned = match *text {
        [b'$' | b'@', rest @ ..] => rest,
        plain => plain,
    };
    let is_name_byte = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let (letters, rest) = split_while(unsigned, is_name_byte);
    if letters.first().is_none_or(u8::is_ascii_digit) {
        return None;
    }
    text.split_off(..text.len() - rest.len())
}

/// `text`, if all of it is a name that checks may define, as one with `@` is not.
pub(super) fn own_name(mut text: &[u8]) -> Option<&[u8]> {
    let name = take_name(&mut text)?;
    (text.is_empty() && !name.starts_with(b"@")).then_some(name)
}

#[derive(Clone)]
pub(super) enum Value {
    Text(Vec<u8>),
    Number(BigInt),
}

#[derive(Clone, Default)]
pub(super) struct Values(HashMap<Variable, Value>);

impl Values {
    pub fn text(&self, variable: Variable) -> Option<&[u8]> {
        match self.0.get(&variable)? {
            Value::Text(text) => Some(text),
            Value::Number(_) => None,
        }
    }

    pub fn number(&self, variable: Variable) -> Option<&BigInt> {
        match self.0.get(&variable)? {
            Value::Number(number) => Some(number),
            Value::Text(_) => None,
        }
    }

    pub fn set(&mut self, variable: Variable, value: Value) {
        self.0.insert(variable, value);
    }

    pub fn forget(&mut self, variable: Variable) {
        self.0.remove(&variable);
    }

    pub fn forget_locals(&mut self, names: &Names) {
        self.0
            .retain(|&variable, _| names.name(variable).starts_with('$'));
    }
}
