//! Which functions gmir takes.
//!
//! The host's translator and selector pass over much that they do not support. So the host tells what a function
//! *needs*, one name at a time, and the `admit` blocks say of each name whether the result is known to be right.

use serde::{Deserialize, Serialize};

use super::features::FeatureTest;
use super::{Rules, Subtarget};
use crate::named::named_enum;

named_enum! {
    /// The sort of thing that a function needs. Each has its own `admit` block.
    #[repr(u8)]
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
    pub enum Need {
        /// The calling convention of the function, or of one of its calls.
        Convention = "convention",
        /// An attribute of the function, of a call, or of a callee.
        Attribute = "attribute",
        /// An attribute of an argument or a result.
        ArgumentAttribute = "argument_attribute",
        /// The type of an argument.
        Argument = "argument",
        /// The same, in a function that passes or takes arguments on the stack.
        StackArgument = "stack_argument",
        /// The same, past the last fixed parameter.
        VariadicArgument = "variadic_argument",
        /// The type of a result.
        Result = "result",
        /// The type of a member of an aggregate that is passed or returned.
        Member = "member",
        /// An operand bundle.
        Bundle = "bundle",
        /// An instruction, a marker of a call, or a property of the function that has no other sort.
        Operation = "operation",
        /// An intrinsic, without its type suffixes.
        Intrinsic = "intrinsic",
        /// A constraint of inline assembly.
        Constraint = "constraint",
        /// A module flag.
        ModuleFlag = "module_flag",
        /// The code model.
        CodeModel = "code_model",
        /// An option of the host's code generator.
        Option = "option",
        /// A feature of the host's subtarget, also one that the CPU implies.
        Feature = "feature",
        /// An operation on a vector of fixed length, with the registers in which the host would hold that.
        Vector = "vector",
    }
}

const REQUESTS: [&str; 2] = ["switch_by_branches", "pairs_as_words"];

/// What the rules say of one need.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Admission<'r> {
    /// The function may be taken.
    Taken {
        /// The host's passes that must then pass over it.
        without: &'r [String],
    },
    /// It must not be, for this reason.
    Refused(&'r str),
    /// It must not be, as no line names the need.
    Unlisted,
}

/// One line of an `admit` block.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Line {
    pub need: Need,
    pub names: Vec<String>,
    /// The names with a `*`, which stands for any text.
    pub patterns: Vec<String>,
    pub condition: FeatureTest,
    /// `None` for a line that takes.
    pub refusal: Option<String>,
    pub without: Vec<String>,
}

/// The `admit` blocks of one target.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Lists {
    /// The target's own come before those of `generic/`.
    pub lines: Vec<Line>,
    /// The target has a block of its own, and so vouches only for what is listed.
    pub are_closed: bool,
}

impl Line {
    /// `bare` is `need` with no value. A name that has none stands for all its values.
    fn names(&self, need: &str, bare: &str) -> bool {
        self.names.iter().any(|name| name == bare || name == need)
            || self.patterns.iter().any(|pattern| fits(pattern, need))
    }
}

/// Whether `text` is `pattern`, with any text for each `*`.
fn fits(pattern: &str, text: &str) -> bool {
    // The first byte settles most.
    let first = pattern.as_bytes().first();
    let may_fit = first == Some(&b'*') || first == text.as_bytes().first();
    let Some((head, end)) = may_fit.then(|| pattern.rsplit_once('*')).flatten() else {
        return false;
    };
    let mut pieces = head.split('*');
    let rest = pieces.next().and_then(|start| text.strip_prefix(start));
    rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some_and(|rest| rest.ends_with(end))
}

impl Rules {
    /// Whether a function with this need may be taken. `name` is spelled `NAME` or `NAME=VALUE`.
    #[doc(hidden)]
    pub fn admit(&self, subtarget: &Subtarget, need: Need, name: &str) -> Admission<'_> {
        let bare = name.split_once('=').map_or(name, |(bare, _)| bare);
        let applies = |line: &&Line| {
            line.need == need
                && line.condition.holds(subtarget.features())
                && line.names(name, bare)
        };
        if let Some(line) = self.admission.lines.iter().find(applies) {
            return match &line.refusal {
                Some(reason) => Admission::Refused(reason),
                None => Admission::Taken {
                    without: &line.without,
                },
            };
        }
        // The tables vouch for what they know by name.
        let is_known = match need {
            Need::Feature => self.description.knows_feature(name),
            // The tables can split any vector, so lines name only those that the host compiles better.
            Need::Vector => true,
            _ => false,
        };
        // These are no needs, but ways to show a function to the translator, which rules must ask for.
        let is_request = need == Need::Operation && REQUESTS.contains(&name);
        if is_known || !self.admission.are_closed && !is_request {
            Admission::Taken { without: &[] }
        } else {
            Admission::Unlisted
        }
    }
}
