//! A legalizer for LLVM's generic machine IR, driven by rule tables.

mod combine;
#[cfg(feature = "cli")]
pub mod driver;
pub mod filecheck;
pub mod inspect;
pub mod legalize;
pub mod mir;
pub mod pipeline;
pub mod rules;
pub mod semantics;
pub mod targets;
#[cfg(feature = "cli")]
pub mod testing;
pub mod text;
