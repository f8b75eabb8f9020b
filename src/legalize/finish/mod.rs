//! What happens to a function after the walk, when all of it is legal.

mod debug_values;
mod shield;
mod sweep;
