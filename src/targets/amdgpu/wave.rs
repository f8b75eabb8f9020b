//! The size of a wave, and with it the size of a mask that has one bit for each lane.

use crate::mir::Ty;
use crate::rules::Subtarget;

/// The lanes that run in lockstep.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Wave {
    Of32,
    Of64,
}

impl Wave {
    /// As `is_wave32` in the rules.
    pub fn of(subtarget: &Subtarget) -> Wave {
        if subtarget.has("gfx10") && !subtarget.has("wavefrontsize64") {
            Wave::Of32
        } else {
            Wave::Of64
        }
    }

    pub fn lanes(self) -> u32 {
        match self {
            Wave::Of32 => 32,
            Wave::Of64 => 64,
        }
    }

    pub fn mask_type(self) -> Ty {
        Ty::scalar(self.lanes())
    }

    /// The register class of a lane mask.
    pub fn mask_class(self) -> &'static str {
        match self {
            Wave::Of32 => "sreg_32_xm0_xexec",
            Wave::Of64 => "sreg_64_xexec",
        }
    }
}
