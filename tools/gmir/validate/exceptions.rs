//! The comments in which a test file says which of its functions get no full verdict, and why.
//!
//! ```text
//! # REFUSED: fadd_s128: the hardware has no quads
//! # UNKNOWN(tahiti, fiji): load_undef: no bit of the result is defined
//! # UNPROVED: mul_*, udiv_s64: solvers give up on wide products
//! ```

use std::fmt;

use glob::Pattern;

/// How a function falls short of a proof.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shortfall {
    Refused,
    Unknown,
    Unproved,
}

impl Shortfall {
    const ALL: [Shortfall; 3] = [Shortfall::Refused, Shortfall::Unknown, Shortfall::Unproved];

    pub fn keyword(self) -> &'static str {
        match self {
            Shortfall::Refused => "REFUSED",
            Shortfall::Unknown => "UNKNOWN",
            Shortfall::Unproved => "UNPROVED",
        }
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.keyword().to_lowercase())
    }
}

/// One name or pattern of a comment.
pub struct Exception {
    pub line: usize,
    pub shortfall: Shortfall,
    pub names: Pattern,
    is_used: bool,
}

#[derive(Default)]
pub struct Exceptions(Vec<Exception>);

impl Exceptions {
    /// Those of `source` that hold for a run with these labels. Fails with a line number and a message.
    pub fn read(source: &str, labels: &[&str]) -> Result<Exceptions, (usize, String)> {
        let mut all = Vec::new();
        for (line, text) in (1..).zip(source.lines()) {
            let Some((shortfall, rest)) = keyword(text) else {
                continue;
            };
            let Some(comment) = Comment::split(rest) else {
                let form = format!("# {}: NAME, NAME: REASON", shortfall.keyword());
                return Err((line, format!("expected `{form}`")));
            };
            if !comment.holds_for(labels) {
                continue;
            }
            for name in comment.names.split(',').map(str::trim) {
                let names = Pattern::new(name).map_err(|error| (line, error.to_string()))?;
                all.push(Exception {
                    line,
                    shortfall,
                    names,
                    is_used: false,
                });
            }
        }
        Ok(Exceptions(all))
    }

    /// Whether `function` may fall short in this way.
    pub fn excuse(&mut self, function: &str, shortfall: Shortfall) -> bool {
        let mut is_excused = false;
        for exception in &mut self.0 {
            if exception.shortfall == shortfall && exception.names.matches(function) {
                exception.is_used = true;
                is_excused = true;
            }
        }
        is_excused
    }

    /// Those that have excused no function.
    pub fn unused(&self) -> impl Iterator<Item = &Exception> {
        self.0.iter().filter(|exception| !exception.is_used)
    }
}

/// The keyword that opens a comment, and what follows it.
fn keyword(line: &str) -> Option<(Shortfall, &str)> {
    let comment = line.trim_start().strip_prefix(['#', ';'])?.trim_start();
    Shortfall::ALL.into_iter().find_map(|shortfall| {
        let rest = comment.strip_prefix(shortfall.keyword())?;
        rest.starts_with([':', '(']).then_some((shortfall, rest))
    })
}

struct Comment<'a> {
    /// Empty for every run.
    labels: &'a str,
    names: &'a str,
}

impl<'a> Comment<'a> {
    /// `None` if the names or the reason are missing.
    fn split(text: &'a str) -> Option<Comment<'a>> {
        let (labels, rest) = text.split_once(':')?;
        let (names, reason) = rest.split_once(':')?;
        let labels = labels.trim_matches(['(', ')', ' ']);
        let is_whole = !names.trim().is_empty() && !reason.trim().is_empty();
        is_whole.then_some(Comment { labels, names })
    }

    fn holds_for(&self, run: &[&str]) -> bool {
        let mut labels = self.labels.split(',').map(str::trim);
        self.labels.is_empty() || labels.any(|label| run.contains(&label))
    }
}
