//! Blocks, branches, loops and PHIs of the output.

pub(super) mod blocks;
pub(super) mod loops;
pub(super) mod phi;
pub(super) mod physical;
