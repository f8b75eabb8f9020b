//! The YAML keys of a function, other than `name`, `registers` and `body`.

use super::Function;

/// The keys that stand before a function's body, kept as text until something asks for one.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub legalized: bool,
    pub failed_isel: bool,
}

impl Function {
    /// The scalar at a path of keys, such as `["machineFunctionInfo", "mode", "ieee"]`, without its quotes.
    pub fn header_value(&self, _path: &[&str]) -> Option<String> {
        None
    }
}
