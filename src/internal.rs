//! What only gmir's tools, tests and plugin need. Any release may change it.
//!
//! Each module has what its public namesake has, and more. Methods of public types that belong here are `#[doc(hidden)]`.

pub use crate::legalize::reference::lowering_reference;

#[cfg(feature = "cli")]
pub mod driver {
    pub use crate::driver::hidden::*;
    pub use crate::driver::*;
}

pub mod filecheck {
    pub use crate::filecheck::hidden::*;
    pub use crate::filecheck::*;
}

pub mod mir {
    pub use crate::mir::hidden::*;
    pub use crate::mir::*;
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
    pub use crate::text::hidden::*;
    pub use crate::text::*;
}

pub mod upgrade {
    pub use crate::upgrade::*;
}
