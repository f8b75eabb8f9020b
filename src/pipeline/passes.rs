//! The passes that a `passes` block can name.

use crate::legalize::Refusal;
use crate::mir::Editor;
use crate::passes::{Context, arguments, localize, nan_boxing, threading};

/// Rust that changes a whole function, with the name that rules know it by.
#[derive(Clone, Copy)]
pub(crate) struct Pass {
    pub name: &'static str,
    /// Without it, LLVM may select wrong code or none.
    pub is_needed: bool,
    pub(super) work: Work,
}

#[derive(Clone, Copy)]
pub(super) enum Work {
    Legalize,
    AssignBanks,
    /// By the rewrite rules whose `pass` line names the stage.
    Combine,
    /// By the rewrite rules whose `peepholes` line has the listed name.
    Peepholes,
    Change(fn(&mut Editor, &Context)),
    /// Changes only PHIs and branches.
    Reroute(fn(&mut Editor)),
    ChangeOrRefuse(fn(&mut Editor, &Context) -> Result<(), Refusal>),
}

impl Pass {
    /// One that right code depends on.
    pub const fn needed(name: &'static str, run: fn(&mut Editor, &Context)) -> Pass {
        Pass::new(name, true, Work::Change(run))
    }

    /// The same, where it may find that the function cannot be compiled right.
    pub const fn refusing(
        name: &'static str,
        run: fn(&mut Editor, &Context) -> Result<(), Refusal>,
    ) -> Pass {
        Pass::new(name, true, Work::ChangeOrRefuse(run))
    }

    /// One that only makes the code better.
    pub const fn optional(name: &'static str, run: fn(&mut Editor, &Context)) -> Pass {
        Pass::new(name, false, Work::Change(run))
    }

    const fn new(name: &'static str, is_needed: bool, work: Work) -> Pass {
        Pass {
            name,
            is_needed,
            work,
        }
    }
}

pub(super) const LEGALIZE: Pass = Pass::new("legalize", true, Work::Legalize);
pub(super) const ASSIGN_BANKS: Pass = Pass::new("assign-banks", true, Work::AssignBanks);
pub(super) const COMBINE: Pass = Pass::new("combine", false, Work::Combine);
pub(super) const PEEPHOLES: Pass = Pass::new("peepholes", false, Work::Peepholes);

/// Those of every target.
pub(super) const SHARED: &[Pass] = &[
    Pass::needed("box-floats", nan_boxing::box_narrow_floats),
    Pass::needed("extend-arguments", arguments::extend_asserted_loads),
    LEGALIZE,
    COMBINE,
    Pass::optional("localize", localize::localize),
    Pass::new(
        "thread-branches",
        false,
        Work::Reroute(threading::thread_branches),
    ),
];
