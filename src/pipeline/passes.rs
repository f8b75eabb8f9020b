//! The passes that a `passes` block can name.

use crate::legalize::Refusal;
use crate::mir::Editor;
use crate::passes::{
    Context, accesses, arguments, fall_through, localize, nan_boxing, tail_calls, threading,
};

/// Rust that changes a whole function, with the name that rules know it by.
#[derive(Clone, Copy)]
pub(crate) struct Pass {
    pub name: &'static str,
    /// Without it, LLVM may select wrong code or none.
    pub is_needed: bool,
    /// Rules that leave banks to the host need not list it.
    pub(super) goes_with_banks: bool,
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
    /// Only turns calls into jumps. No pass follows it.
    Jump(fn(&mut Editor, &Context)),
    /// Moves the arms of branches out of them, and makes selects of PHIs.
    Flatten(fn(&mut Editor)),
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

    /// The same pass, for work that the host does if it gives the banks.
    pub const fn with_banks(self) -> Pass {
        Pass {
            goes_with_banks: true,
            ..self
        }
    }

    /// One that does that by making selects of branches.
    pub const fn flattening(name: &'static str, run: fn(&mut Editor)) -> Pass {
        Pass::new(name, false, Work::Flatten(run))
    }

    const fn new(name: &'static str, is_needed: bool, work: Work) -> Pass {
        Pass {
            name,
            is_needed,
            goes_with_banks: false,
            work,
        }
    }
}

pub(super) const LEGALIZE: Pass = Pass::new("legalize", true, Work::Legalize);
const ASSIGN_BANKS: Pass = Pass::new("assign-banks", true, Work::AssignBanks).with_banks();
pub(super) const COMBINE: Pass = Pass::new("combine", false, Work::Combine);
pub(super) const PEEPHOLES: Pass = Pass::new("peepholes", false, Work::Peepholes);

/// Those of every target.
pub(super) const SHARED: &[Pass] = &[
    Pass::needed("box-floats", nan_boxing::box_narrow_floats),
    Pass::needed("extend-arguments", arguments::extend_asserted_loads),
    LEGALIZE,
    COMBINE,
    ASSIGN_BANKS,
    Pass::new("tail-calls", false, Work::Jump(tail_calls::jump_to_any)),
    Pass::new(
        "tail-library-calls",
        false,
        Work::Jump(tail_calls::jump_to_library),
    ),
    Pass::optional("merge-accesses", accesses::merge_accesses),
    Pass::optional("fall-through", fall_through::fall_through),
    Pass::optional("localize", localize::localize),
    Pass::new(
        "thread-branches",
        false,
        Work::Reroute(threading::thread_branches),
    ),
];
