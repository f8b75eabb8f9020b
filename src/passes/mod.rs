//! Passes that any target can use. What one must know of a target, it is given as facts.

pub(crate) mod arguments;
pub(crate) mod demand;
pub(crate) mod nan_boxing;
pub(crate) mod pressure;
