//! A legalizer for LLVM's generic machine IR, driven by rule tables.
//!
//! All work goes through a [`Pipeline`]: a [`Backend`], a subtarget, and a list of passes.
//!
//! # Legalize a file
//!
//! ```
//! let backend = gmir::targets::amdgpu();
//! let pipeline = gmir::Pipeline::new(&backend, "amdgcn-mesa-mesa3d", "fiji", "")?;
//! let legal = pipeline.run_on_text(include_str!("../examples/load.mir"))?;
//! assert!(legal.contains("G_ZEXTLOAD"));
//! # Ok::<(), gmir::Error>(())
//! ```
//!
//! # Describe a machine, build a function, and check that its meaning is kept
//!
//! ```
//! use gmir::mir::{Function, FunctionBuilder, Module, Opcode, Ty};
//! use gmir::rules::RuleFile;
//! use gmir::semantics::Validator;
//! use gmir::{Backend, Pipeline};
//!
//! let rules = "format 1
//!     target toy
//!     G_CONSTANT, G_SUB, G_XOR, G_ASHR { legal s32 }";
//! let backend = Backend::new(vec![RuleFile::new("toy.rules", rules)]);
//! let pipeline = Pipeline::new(&backend, "toy", "", "")?;
//!
//! let mut input = Function::new("magnitude");
//! let mut builder = FunctionBuilder::new(&mut input);
//! let x = builder.read_register("r0", Ty::S32);
//! let magnitude = builder.op(Opcode::Abs, Ty::S32, &[x]);
//! builder.write_register("r0", magnitude);
//!
//! // Each thread keeps one worker for all its functions.
//! let module = Module::default();
//! let mut output = input.clone();
//! pipeline.worker().run(&module, &mut output)?;
//!
//! assert!(output.insts().all(|inst| output.inst(inst).opcode != Opcode::Abs));
//! let validator = Validator::new(pipeline.semantics()).with_subtarget(pipeline.subtarget());
//! assert!(validator.check(&module, &input, &output).holds());
//! # Ok::<(), gmir::Error>(())
//! ```
//!
//! # Further
//!
//! | To | Start at |
//! |---|---|
//! | Choose passes and settings | [`Pipeline`] |
//! | Build or walk a function | [`mir`] |
//! | Write a custom action | [`legalize`] |
//! | Tell the validator what a target's instructions mean | [`semantics`] |
//!
//! The default feature `cli` adds `driver` and `testing`, and their command-line dependencies. The library never prints
//! or exits. Its only global state is the table that keeps each distinct name that it has read.

#![warn(missing_docs)]
// Some of what the core offers serves only the tools.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod banks;
mod combine;
#[cfg(feature = "cli")]
pub mod driver;
#[cfg(feature = "cli")]
mod editing;
#[cfg(feature = "cli")]
mod filecheck;
#[cfg(feature = "cli")]
mod grouped;
#[cfg(feature = "cli")]
mod import;
#[cfg(feature = "cli")]
mod inspect;
#[doc(hidden)]
pub mod internal;
mod ledger;
pub mod legalize;
#[cfg(feature = "cli")]
mod llvm;
pub mod mir;
mod named;
mod passes;
pub mod pipeline;
#[cfg(feature = "cli")]
mod process;
pub mod rules;
pub mod semantics;
pub mod targets;
#[cfg(feature = "cli")]
pub mod testing;
mod text;
#[cfg(feature = "cli")]
mod upgrade;

pub use pipeline::{Backend, Error, Pipeline};
