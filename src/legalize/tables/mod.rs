//! Asking the tables about an operation, carrying out what they say, and telling of it.

pub(crate) mod answer_table;
mod check;
pub(super) mod decisions;
mod dispatch;
pub(super) mod hosted;
mod query;
pub(super) mod rewrite;
pub(super) mod trace;
pub(super) mod wording;
