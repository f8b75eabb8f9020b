//! The float formats that a target may give to the scalars of each width.

named_enum! {
    /// MIR's types say only how wide a float is. The rules say which format has that width.
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
    pub(crate) enum Format {
        Half = "half",
        BFloat = "bfloat",
        Single = "single",
        Double = "double",
        /// Intel's 80-bit format, which stores the leading bit of its significand.
        X87 = "x87",
        Quad = "quad",
        /// The sum of two doubles, as on PowerPC.
        DoubleDouble = "double_double",
    }
}

use serde::{Deserialize, Serialize};

use crate::named::named_enum;
impl Format {
    /// Those of a target with no `floats` line.
    pub const USUAL: [Format; 5] = [
        Format::Half,
        Format::Single,
        Format::Double,
        Format::X87,
        Format::Quad,
    ];

    pub fn bits(self) -> u32 {
        match self {
            Format::Half | Format::BFloat => 16,
            Format::Single => 32,
            Format::Double => 64,
            Format::X87 => 80,
            Format::Quad | Format::DoubleDouble => 128,
        }
    }

    /// The two letters that stand for it in the names of the compiler's runtime library.
    pub fn runtime_mode(self) -> &'static str {
        match self {
            Format::Half => "hf",
            Format::BFloat => "bf",
            Format::Single => "sf",
            Format::Double => "df",
            Format::X87 => "xf",
            Format::Quad | Format::DoubleDouble => "tf",
        }
    }
}
