//! The size of a function. Through all passes, an instruction with its value takes up to a kilobyte, so these keep
//! one function within 4 GB.

/// Of instructions and blocks together, before the first pass.
pub(crate) const MAX_SIZE: usize = 1_000_000;
/// Of virtual registers, those that passes have made and dropped too.
pub(crate) const MAX_VALUES: usize = 3_000_000;
pub(crate) const TOO_MANY_VALUES: &str = "a function may grow to at most 3000000 values";
/// Of a function's text. The densest takes twenty times as much once it is read.
pub(crate) const MAX_TEXT_BYTES: usize = 128 << 20;
