//! What only gmir's tools, tests and plugin need. Any release may change it.
//!
//! A module with a public namesake has what that has, and more. Methods of public types that belong here are `#[doc(hidden)]`.

pub use crate::legalize::reference::lowering_reference;
#[cfg(feature = "cli")]
pub use crate::process::{run_until, text_of};

#[cfg(feature = "cli")]
pub mod driver {
    pub use crate::driver::hidden::*;
    pub use crate::driver::*;
}

#[cfg(feature = "cli")]
pub mod editing {
    pub use crate::editing::*;
}

#[cfg(feature = "cli")]
pub mod filecheck {
    pub use crate::filecheck::*;
}

#[cfg(feature = "cli")]
pub mod import {
    pub use crate::import::*;
    pub use crate::llvm::Llvm;
}

#[cfg(feature = "cli")]
pub mod inspect {
    pub use crate::inspect::*;
}

pub mod mir {
    pub use crate::mir::hidden::*;
    pub use crate::mir::*;
}

pub mod pipeline {
    pub use crate::pipeline::suspects::*;
    pub use crate::pipeline::*;
}

pub mod rules {
    pub use crate::rules::hidden::*;
    pub use crate::rules::*;
}

pub mod semantics {
    pub use crate::semantics::hidden::*;
    pub use crate::semantics::*;
}

#[cfg(feature = "cli")]
pub mod testing {
    pub use crate::testing::hidden::*;
    pub use crate::testing::*;
}

pub mod text {
    pub use crate::text::*;
}

#[cfg(feature = "cli")]
pub mod upgrade {
    pub use crate::upgrade::*;
}
