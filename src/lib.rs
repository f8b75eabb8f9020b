//! A legalizer for LLVM's generic machine IR, driven by rule tables.
//!
//! ```
//! use gmir::pipeline::Pipeline;
//! use gmir::text::{Style, print_function};
//!
//! let pipeline = Pipeline::new(&gmir::targets::amdgpu(), "amdgcn-mesa-mesa3d", "fiji", "")?;
//! let mut file = pipeline.parse(include_str!("../examples/load.mir"))?;
//! pipeline.worker().run(&file.module, &mut file.functions[0])?;
//! assert!(print_function(&file.functions[0], Style::Simplified).contains("G_ZEXTLOAD"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | Run passes, or describe a back end | [`pipeline`] |
//! | Build or walk a function | [`mir`] |
//! | Read and print `.mir` files | [`text`] |
//! | Write a custom action | [`legalize`] |
//! | Run or validate a function | [`semantics`] |
//! | Load, explain or check rules | [`rules`], [`inspect`] |
//! | Match output against checks | [`filecheck`] |
//!
//! The default feature `cli` adds `driver` and `testing`, and their command-line dependencies. The library has no global
//! state, and never prints or exits.

#![warn(missing_docs)]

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
