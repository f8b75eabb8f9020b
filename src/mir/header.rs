//! All that a function has besides its body: properties, frame, live-ins, tables and the target's information.
//!
//! Most functions need few of these, so a front end may leave each to be worked out when it is first asked for.

use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::{Arc, OnceLock};

use super::{
    Frame, Function, Info, JumpTables, LiveIn, Objects, PoolEntry, TargetInfoSource, Text,
};

/// A function's properties. Its frame, live-ins, tables and target information are reached through [`Function`].
#[derive(Clone, Debug)]
pub struct Header {
    /// The legalizer has run.
    pub legalized: bool,
    /// A pass gave up on the function, and later ones leave it alone.
    pub failed_isel: bool,
    /// Blocks list the physical registers that are live into them.
    pub tracks_liveness: bool,
    pub(crate) frame: Part<Frame>,
    pub(crate) objects: Part<Objects>,
    pub(crate) live_ins: Part<Vec<LiveIn>>,
    pub(crate) constants: Part<Vec<PoolEntry>>,
    pub(crate) jump_tables: JumpTables,
    /// Values by their paths, with `.` between keys. They hide what `deferred` has.
    pub(crate) target_info: Vec<(String, Info)>,
    /// A host's answers for the paths that `target_info` lacks.
    pub(crate) target_info_source: Option<Arc<dyn TargetInfoSource>>,
    pub(crate) deferred: Option<&'static dyn Deferred>,
    /// What the front end carries for its own use, in slots of its choice.
    pub(crate) sections: [Text; Header::SECTIONS],
    /// More of the same, each with its name.
    pub(crate) unknown: Vec<(Text, Text)>,
}

impl Header {
    pub(crate) const SECTIONS: usize = 37;
}

impl Default for Header {
    fn default() -> Header {
        Header {
            legalized: false,
            failed_isel: false,
            tracks_liveness: false,
            frame: Part::default(),
            objects: Part::default(),
            live_ins: Part::default(),
            constants: Part::default(),
            jump_tables: JumpTables::default(),
            target_info: Vec::new(),
            target_info_source: None,
            deferred: None,
            sections: [Text::EMPTY; Header::SECTIONS],
            unknown: Vec::new(),
        }
    }
}

/// A front end that works out the parts of a header on demand. Each method gives the part as it was before any edit.
pub(crate) trait Deferred: Debug + Sync + RefUnwindSafe {
    fn frame(&self, function: &Function) -> Frame;
    fn objects(&self, function: &Function) -> Objects;
    fn live_ins(&self, function: &Function) -> Vec<LiveIn>;
    fn constants(&self, function: &Function) -> Vec<PoolEntry>;
    fn has_target_info(&self, function: &Function) -> bool;
    fn target_info(&self, function: &Function, path: &[&str]) -> Option<Info>;
}

/// One part of a header, which is loaded on first use.
#[derive(Clone, Debug, Default)]
pub(crate) struct Part<T> {
    value: OnceLock<T>,
    is_edited: bool,
}

impl<T: Default> Part<T> {
    pub(super) fn get(&self, function: &Function, load: fn(&dyn Deferred, &Function) -> T) -> &T {
        self.value.get_or_init(|| match function.header.deferred {
            Some(front_end) => load(front_end, function),
            None => T::default(),
        })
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
