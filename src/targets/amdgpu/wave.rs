//! The size of a wave, and with it the size of a mask that has one bit for each lane.

use crate::legalize::Builder;
use crate::mir::{Reg, Ty, name};
use crate::rules::Subtarget;

/// The lanes that run in lockstep.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Wave {
    Of32,
    Of64,
}

impl Wave {
    /// Rules that declare no `lane_mask` are for waves of 64.
    pub fn of(subtarget: &Subtarget) -> Wave {
        if subtarget.lane_mask() == Ty::S32 {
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

    /// Emits the number of the lane, as the count of the lanes below it.
    pub fn lane_number(self, b: &mut Builder) -> Reg {
        let all = b.constant(Ty::S32, -1);
        let zero = b.constant(Ty::S32, 0);
        let [low] = b.intrinsic(name!("llvm.amdgcn.mbcnt.lo"), [Ty::S32], &[all, zero]);
        match self {
            Wave::Of32 => low,
            Wave::Of64 => b.intrinsic(name!("llvm.amdgcn.mbcnt.hi"), [Ty::S32], &[all, low])[0],
        }
    }

    /// The register class of a lane mask.
    pub fn mask_class(self) -> &'static str {
        match self {
            Wave::Of32 => "sreg_32_xm0_xexec",
            Wave::Of64 => "sreg_64_xexec",
        }
    }
}
