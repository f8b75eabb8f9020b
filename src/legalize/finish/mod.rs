//! What happens to a function after the walk, when all of it is legal.

mod debug_values;
pub(super) mod remake;
mod shield;
mod sweep;
