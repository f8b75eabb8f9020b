//! What a validation comes to.

use std::fmt;

/// Whether a function refines the one that it was made from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Right on all inputs.
    Proved,
    /// Right on the inputs that were tried. Every instruction that changed ran, and its result was compared.
    Tested {
        /// How many runs from the entry gave a defined result.
        trials: u32,
        /// Why a proof that was asked for is lacking, or what else weakens the verdict.
        unproved: Option<String>,
    },
    /// No difference was seen, but not all that changed was compared. With how much was, and the reason.
    Partial(String),
    /// With the inputs and both results.
    Differs(String),
    /// With the reason.
    Unknown(String),
}

impl Verdict {
    /// `proved`, `tested`, `partial`, `differs` or `unknown`.
    #[doc(hidden)]
    pub fn word(&self) -> &'static str {
        match self {
            Verdict::Proved => "proved",
            Verdict::Tested { .. } => "tested",
            Verdict::Partial(_) => "partial",
            Verdict::Differs(_) => "differs",
            Verdict::Unknown(_) => "unknown",
        }
    }

    /// Whether it is proved or tested.
    pub fn holds(&self) -> bool {
        matches!(self, Verdict::Proved | Verdict::Tested { .. })
    }

    /// Adds, to the verdict on runs from the entry, what checking each change by itself has shown: that `checked` of
    /// `changed` instructions were compared, and why the others were not.
    pub(super) fn with_changes(
        self,
        checked: usize,
        changed: usize,
        gap: Option<String>,
    ) -> Verdict {
        let share = format!("{checked} of {changed} changed instructions were checked");
        match (self, gap) {
            (verdict @ (Verdict::Proved | Verdict::Partial(_) | Verdict::Differs(_)), _) => verdict,
            (Verdict::Unknown(reason), _) if checked == 0 => Verdict::Unknown(reason),
            (Verdict::Unknown(reason), Some(_)) => Verdict::Unknown(format!("{reason}\n{share}")),
            (_, Some(gap)) => Verdict::Partial(format!("{share}\n{gap}")),
            (verdict @ Verdict::Tested { .. }, None) => verdict,
            (_, None) => Verdict::Tested {
                trials: 0,
                unproved: None,
            },
        }
    }
}

/// The word, and then the details on indented lines.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.word())?;
        match self {
            Verdict::Differs(details)
            | Verdict::Partial(details)
            | Verdict::Unknown(details)
            | Verdict::Tested {
                unproved: Some(details),
                ..
            } => details.lines().try_for_each(|line| write!(f, "\n  {line}")),
            _ => Ok(()),
        }
    }
}

/// A count of each verdict. It displays as `N proved, N tested, N unknown, N differ`, and then `, N partial` if
/// there are any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// How many were [`Verdict::Proved`].
    pub proved: usize,
    /// How many were [`Verdict::Tested`].
    pub tested: usize,
    /// How many were [`Verdict::Partial`].
    pub partial: usize,
    /// How many were [`Verdict::Unknown`].
    pub unknown: usize,
    /// How many were [`Verdict::Differs`].
    pub differ: usize,
}

impl Tally {
    /// Counts one more.
    pub fn add(&mut self, verdict: &Verdict) {
        match verdict {
            Verdict::Proved => self.proved += 1,
            Verdict::Tested { .. } => self.tested += 1,
            Verdict::Partial(_) => self.partial += 1,
            Verdict::Unknown(_) => self.unknown += 1,
            Verdict::Differs(_) => self.differ += 1,
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} proved, {} tested, {} unknown, {} differ",
            self.proved, self.tested, self.unknown, self.differ
        )?;
        match self.partial {
            0 => Ok(()),
            count => write!(f, ", {count} partial"),
        }
    }
}

/// A verdict, with how much of the function it rests on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// As [`Validator::check`](super::Validator::check) gives it.
    pub verdict: Verdict,
    /// How many blocks the input has that a path leads to; 0 if no trial was run.
    pub blocks: usize,
    /// How many of them were reached in a trial that was compared to its end.
    pub blocks_reached: usize,
}

impl From<Verdict> for Report {
    fn from(verdict: Verdict) -> Report {
        Report {
            verdict,
            blocks: 0,
            blocks_reached: 0,
        }
    }
}
