//! Passes that any target can use. What one must know of a target, it is given as facts.

pub(crate) mod accesses;
pub(crate) mod alignment;
pub(crate) mod arguments;
pub(crate) mod demand;
pub(crate) mod fall_through;
pub(crate) mod localize;
pub(crate) mod nan_boxing;
pub(crate) mod pressure;
pub(crate) mod tail_calls;
pub(crate) mod threading;

use std::cell::OnceCell;

use crate::mir::{Module, Uniformity};
use crate::rules::{Rules, Subtarget};

/// What the passes of one stage share, for one function.
pub(crate) struct Context<'a> {
    pub rules: &'a Rules,
    pub subtarget: &'a Subtarget,
    pub module: &'a Module,
    /// Found by the first pass that asks. Values that are made later count as divergent.
    pub uniformity: OnceCell<Uniformity>,
}
