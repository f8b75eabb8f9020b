//! All that a function has besides its body: properties, frame, live-ins, tables and the target's information.
//!
//! Most functions need few of these, so the [front end](super::FrontEnd) is asked for each only when a pass needs it.

use std::sync::OnceLock;

use super::{Frame, Info, JumpTables, LiveIn, Objects, PoolEntry};

/// A function's properties. Its frame, live-ins, tables and target information are reached through
/// [`Function`](super::Function).
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// The legalizer has run.
    pub legalized: bool,
    /// Each virtual register has a bank or a class.
    pub has_banks: bool,
    /// A pass gave up on the function, and later ones leave it alone.
    pub failed_isel: bool,
    /// It calls something that may return twice, and so needs its frame to its end.
    pub calls_setjmp: bool,
    /// Blocks list the physical registers that are live into them.
    pub tracks_liveness: bool,
    pub(crate) frame: Part<Frame>,
    pub(crate) objects: Part<Objects>,
    pub(crate) live_ins: Part<Vec<LiveIn>>,
    pub(crate) constants: Part<Vec<PoolEntry>>,
    pub(crate) jump_tables: JumpTables,
    /// Values by their paths, with `.` between keys. They hide what the front end has.
    pub(crate) target_info: Vec<(String, Info)>,
}

/// One part of a header, which is loaded on first use.
#[derive(Clone, Debug, Default)]
pub(crate) struct Part<T> {
    value: OnceLock<T>,
    is_edited: bool,
}

impl<T> Part<T> {
    pub(super) fn get(&self, load: impl FnOnce() -> T) -> &T {
        self.value.get_or_init(load)
    }

    /// [`Part::get`] must have been called.
    pub(super) fn edit(&mut self) -> &mut T {
        self.is_edited = true;
        self.value.get_mut().expect("the part was loaded")
    }

    /// The value, if it may differ from what the front end has.
    pub fn edited(&self) -> Option<&T> {
        self.value.get().filter(|_| self.is_edited)
    }
}
