//! Rewrites: a pattern of operations, and what to put in its place. Tables and combiners share them.

mod build;
mod combiner_rules;
mod inquiry;
mod matcher;
mod node;
mod shape;
mod sieve;
mod subjects;
pub(crate) mod traits;

pub(crate) use build::{Built, Made, Output, Replaced, ResultBuilder, Values, Wanted};
pub(crate) use combiner_rules::{Body, CombinerRule, Form, Guard, Rewrites, Spelling};
pub(crate) use inquiry::{HeaderFacts, Inquiry, Root, Site};
pub(crate) use matcher::{Bound, Definitions, Match, Order};
pub(crate) use node::{Change, Instruction, MAX_NAMES, Node, Operator, Replacement, Rewrite, Step};
pub(crate) use sieve::Sieve;
pub(crate) use subjects::Subjects;
