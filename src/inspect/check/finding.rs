//! What a check of the rules reports.

use std::collections::BTreeMap;
use std::fmt;

use crate::inspect::wording::count;
use crate::named::named_enum;
use crate::rules::Location;

named_enum! {
    /// The ways in which a rule can be at fault.
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub enum FindingKind {
        /// An operation that no rule matches.
        Gap = "gap",
        /// Rules lead back to where they began.
        Cycle = "cycle",
        /// A rule asks for something that its action cannot do.
        Inapplicable = "inapplicable",
        /// The validator found a difference.
        Wrong = "wrong",
        /// A target instruction is not as LLVM describes it.
        IllFormed = "ill-formed",
        /// The validator could not judge a rewrite rule.
        Unchecked = "unchecked",
        /// Earlier rules take all that a rule matches.
        Shadowed = "shadowed",
        /// A rule's own conditions never hold.
        NeverMatches = "never matches",
        /// Nothing uses a set, a `def` or a group.
        Unused = "unused",
        /// A rule calls legal what llc's legalizer does not.
        TooPermissive = "too permissive",
        /// A rule calls legal what llc cannot select.
        Unselectable = "unselectable",
    }
}

/// One fault, which may show in many cases.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Finding {
    /// What is wrong.
    pub kind: FindingKind,
    /// The rule at fault, as `FILE.rules:LINE`. A gap may have none.
    pub location: Option<String>,
    /// One sentence, with a case that shows it.
    pub message: String,
    /// The details; each may have several lines.
    pub notes: Vec<String>,
}

/// Displays the findings, and then what was covered.
#[derive(Clone, Debug)]
pub struct Report {
    /// Those that break the most cases come first.
    pub findings: Vec<Finding>,
    /// A heading, and then a line for each kind of check.
    pub covered: Vec<String>,
}

impl Finding {
    pub(super) fn new(kind: FindingKind, location: Option<Location>, message: String) -> Finding {
        Finding {
            kind,
            location: location.map(|at| at.to_string()),
            message,
            notes: Vec::new(),
        }
    }

    /// Says that it stands for `cases` in all.
    pub(super) fn counting(mut self, cases: usize) -> Finding {
        if cases > 1 {
            let more = count(cases - 1, "more case");
            self.notes.push(format!("and {more} like it"));
        }
        self
    }
}

/// One finding for each key, however many cases have it.
pub(super) struct Grouped<K>(pub BTreeMap<K, (Finding, usize)>);

impl<K: Ord> Grouped<K> {
    pub fn add(&mut self, key: K, note: String, first: impl FnOnce() -> Finding) {
        let with_note = || Finding {
            notes: vec![note],
            ..first()
        };
        self.0.entry(key).or_insert_with(|| (with_note(), 0)).1 += 1;
    }

    pub fn into_findings(self) -> impl Iterator<Item = Finding> {
        self.0.into_values().map(|(it, cases)| it.counting(cases))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        writeln!(f, "{}: {}", self.kind.name(), self.message)?;
        for line in self.notes.iter().flat_map(|note| note.lines()) {
            writeln!(f, "  {line}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for finding in &self.findings {
            write!(f, "{finding}")?;
        }
        writeln!(f, "{}", self.covered.join("\n  "))?;
        writeln!(f, "  {}", count(self.findings.len(), "finding"))
    }
}
