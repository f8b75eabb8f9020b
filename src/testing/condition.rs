//! The conditions of `REQUIRES`, `UNSUPPORTED`, `XFAIL` and `%if`: features, `!`, `&&`, `||` and parentheses.
//!
//! A feature's name may hold regular expressions in `{{ }}`, as in `target={{.*}}-linux{{.*}}`.

use regex::Regex;

const MAX_NESTING: usize = 100;

/// What a condition asks for.
pub(super) enum Feature<'a> {
    Named(&'a str),
    /// Any whose whole name matches.
    Matching(Regex),
}

/// Says whether a feature is there.
pub(super) type Features<'a> = &'a dyn Fn(&Feature) -> bool;

/// Returns `None` if `text` is malformed.
pub(super) fn evaluate(text: &str, features: Features) -> Option<bool> {
    let mut parser = Parser {
        rest: text,
        features,
    };
    let holds = parser.any(0)?;
    parser.rest.trim().is_empty().then_some(holds)
}

struct Parser<'a> {
    rest: &'a str,
    features: Features<'a>,
}

impl Parser<'_> {
    fn any(&mut self, depth: usize) -> Option<bool> {
        let mut holds = self.all(depth)?;
        while self.eat("||") {
            holds |= self.all(depth)?;
        }
        Some(holds)
    }

    fn all(&mut self, depth: usize) -> Option<bool> {
        let mut holds = self.operand(depth)?;
        while self.eat("&&") {
            holds &= self.operand(depth)?;
        }
        Some(holds)
    }

    fn operand(&mut self, depth: usize) -> Option<bool> {
        if depth > MAX_NESTING {
            return None;
        }
        if self.eat("!") {
            return self.operand(depth + 1).map(|holds| !holds);
        }
        if self.eat("(") {
            let holds = self.any(depth + 1)?;
            return self.eat(")").then_some(holds);
        }
        self.feature()
    }

    fn feature(&mut self) -> Option<bool> {
        let is_name_char = |c: char| c.is_alphanumeric() || "-+=._".contains(c);
        let start = self.rest.trim_start();
        let mut rest = start;
        let mut pattern = String::new();
        loop {
            let after = rest.trim_start_matches(is_name_char);
            pattern += &regex::escape(&rest[..rest.len() - after.len()]);
            rest = after;
            let Some(opened) = rest.strip_prefix("{{") else {
                break;
            };
            let (expression, after) = opened.split_once("}}")?;
            pattern += &format!("(?:{expression})");
            rest = after;
        }
        self.rest = rest;
        match &start[..start.len() - rest.len()] {
            "" => None,
            "true" => Some(true),
            name if name.contains("{{") => {
                let whole = Regex::new(&format!("^{pattern}$")).ok()?;
                Some((self.features)(&Feature::Matching(whole)))
            }
            name => Some((self.features)(&Feature::Named(name))),
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(token) else {
            return false;
        };
        self.rest = rest;
        true
    }
}
