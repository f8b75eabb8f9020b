//! The conditions of `REQUIRES`, `UNSUPPORTED` and `XFAIL`: features, `!`, `&&`, `||` and parentheses.

const MAX_NESTING: usize = 100;

/// Returns `None` if `text` is malformed.
pub(super) fn evaluate(text: &str, has_feature: &dyn Fn(&str) -> bool) -> Option<bool> {
    let mut parser = Parser {
        rest: text,
        has_feature,
    };
    parser.any(0).filter(|_| parser.rest.trim().is_empty())
}

struct Parser<'a> {
    rest: &'a str,
    has_feature: &'a dyn Fn(&str) -> bool,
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
            return self.any(depth + 1).filter(|_| self.eat(")"));
        }
        let text = self.rest.trim_start();
        self.rest = text.trim_start_matches(|c: char| c.is_alphanumeric() || "-+=._".contains(c));
        let feature = &text[..text.len() - self.rest.len()];
        (!feature.is_empty()).then(|| feature == "true" || (self.has_feature)(feature))
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest
            .trim_start()
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }
}
