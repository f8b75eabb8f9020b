//! What is replaced in a RUN line before it is split into words: `%(line)`, `%if`, and the names of `DEFINE:`.
//!
//! These stand for pieces of a command. Paths stand for one word, and come later; see `paths`.

use super::condition::{self, Features};

const MAX_COMMAND_BYTES: usize = 1 << 20;
const MAX_NESTING: usize = 100;
/// Stands for `%%` meanwhile, so that its second `%` starts nothing. No command can hold it.
const ESCAPED_PERCENT: &str = "\0";

/// The names that `DEFINE:` has made so far, in order.
#[derive(Default)]
pub(super) struct Macros(Vec<Macro>);

struct Macro {
    /// With its `%{` and `}`.
    name: String,
    value: String,
}

impl Macros {
    /// `definition` is `%{name} = value`.
    pub fn define(&mut self, definition: &str) -> Result<(), String> {
        let new = Macro::parse(definition)?;
        if self.0.iter().any(|known| known.name == new.name) {
            let name = new.name;
            return Err(format!("`{name}` is defined already; use `REDEFINE:`"));
        }
        self.0.push(new);
        Ok(())
    }

    pub fn redefine(&mut self, definition: &str) -> Result<(), String> {
        let new = Macro::parse(definition)?;
        match self.0.iter_mut().find(|known| known.name == new.name) {
            Some(known) => *known = new,
            None => return Err(format!("`{}` is not defined; use `DEFINE:`", new.name)),
        }
        Ok(())
    }

    /// As in lit, each name is replaced once, the latest first. So a value may use the names defined before it.
    pub fn expand(&self, line: &str, features: Features) -> Result<String, String> {
        let mut line = line.replace("%%", ESCAPED_PERCENT);
        for Macro { name, value } in self.0.iter().rev() {
            if line.len() + line.matches(name).count() * value.len() > MAX_COMMAND_BYTES {
                return Err(format!("`{name}` grows the line past the limit of 1 MiB"));
            }
            line = line.replace(name, value);
        }
        let mut branches = Branches {
            rest: &line,
            features,
        };
        Ok(branches.text(0)?.replace(ESCAPED_PERCENT, "%%"))
    }
}

impl Macro {
    fn parse(definition: &str) -> Result<Macro, String> {
        let (name, value) = definition
            .split_once('=')
            .ok_or("expected `%{name} = value`")?;
        let name = name.trim();
        let inner = name.strip_prefix("%{").and_then(|it| it.strip_suffix('}'));
        let inner = inner.unwrap_or_default();
        let starts_well = inner.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        let is_name_char = |c: char| c.is_ascii_alphanumeric() || "-_:".contains(c);
        if !starts_well || !inner.chars().all(is_name_char) {
            return Err(format!("`{name}` is not a name such as `%{{flags}}`"));
        }
        Ok(Macro {
            name: name.to_owned(),
            value: value.trim().replace("%%", ESCAPED_PERCENT),
        })
    }
}

/// Replaces `%(line)`, `%(line+N)` and `%(line-N)`.
pub(super) fn expand_line_numbers(text: &str, line: usize) -> String {
    let text = text.replace("%%", ESCAPED_PERCENT);
    let number = |piece: &str| {
        let (offset, rest) = piece.split_once(')')?;
        let offset: i32 = match offset.replace(' ', "").as_str() {
            "" => 0,
            signed if signed.starts_with(['+', '-']) => signed.parse().ok()?,
            _ => return None,
        };
        Some(format!("{}{rest}", line as i64 + i64::from(offset)))
    };
    let mut pieces = text.split("%(line");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        expanded += &number(piece).unwrap_or_else(|| format!("%(line{piece}"));
    }
    expanded.replace(ESCAPED_PERCENT, "%%")
}

/// Reads `%if CONDITION %{ TEXT %} %else %{ TEXT %}`, where the `%else` part is optional.
struct Branches<'a> {
    rest: &'a str,
    features: Features<'a>,
}

impl Branches<'_> {
    /// Up to the end of the line or, inside a branch, past its `%}`.
    fn text(&mut self, depth: usize) -> Result<String, String> {
        if depth > MAX_NESTING {
            return Err(format!("`%if` is nested more than {MAX_NESTING} deep"));
        }
        let mut text = String::new();
        while let Some((before, after)) = self.rest.split_once('%') {
            text += before;
            self.rest = after;
            if let Some(rest) = after.strip_prefix("if ") {
                self.rest = rest;
                text += &self.choice(depth)?;
            } else if depth > 0
                && let Some(rest) = after.strip_prefix('}')
            {
                self.rest = rest;
                return Ok(text);
            } else {
                text.push('%');
            }
        }
        if depth > 0 {
            return Err("a branch of `%if` lacks its `%}`".into());
        }
        Ok(text + self.rest)
    }

    /// After `%if`.
    fn choice(&mut self, depth: usize) -> Result<String, String> {
        let (condition, rest) = self.rest.split_once("%{").ok_or("`%if` lacks its `%{`")?;
        let holds = condition::evaluate(condition, self.features)
            .ok_or_else(|| format!("`{}` is not a condition", condition.trim()))?;
        self.rest = rest;
        let if_true = self.text(depth + 1)?;
        let mut if_false = String::new();
        if let Some(rest) = self.rest.trim_start().strip_prefix("%else") {
            let rest = rest.trim_start().strip_prefix("%{");
            self.rest = rest.ok_or("`%else` lacks its `%{`")?;
            if_false = self.text(depth + 1)?;
        }
        Ok(if holds { if_true } else { if_false })
    }
}
