//! The built-in rules, ready to use. To read their text would take longer than a small compile's whole middle.
//!
//! This is a crate of its own so that a change to gmir does not compile the plugin's C++ again.

/// For each of `gmir::targets::all`, what its `with_compiled` takes.
pub const COMPILED: &[&[u8]] = include!(concat!(env!("OUT_DIR"), "/compiled.rs"));
