//! What assigning banks needs beyond the tables in `legalize-rules/amdgpu/banks/`.

mod conditions;
mod descriptors;
mod empty_waves;
mod gathers;
mod loads;
mod masks;
mod waterfall;

pub(super) use self::empty_waves::may_run_empty;
use super::Supports;
use super::uniformity::Waves;
use crate::banks::{Lanes, Repeated};
use crate::legalize::Refusal;
use crate::mir::{
    Editor, Function, Inst, InstData, Marks, Module, Name, NameSet, Operand, Place, Reg, Ty, name,
};
use crate::pipeline::Pass;
use crate::rules::Subtarget;

pub(super) const PASSES: &[Pass] = &[
    Pass::needed("share-masks", masks::share),
    Pass::needed("rejoin-first", masks::rejoin_first),
    Pass::needed("free-scalar-loads", loads::forget_addresses),
    Pass::refusing("check-empty-waves", empty_waves::check),
    Pass::refusing("select-half-gathers", gathers::select_half_gathers),
    Pass::needed("hide-stale-masks", conditions::hide_stale_masks),
    Pass::refusing("check-frozen-branches", conditions::check_frozen_branches),
];

impl Lanes for Waves {
    fn first_lane(&self) -> Name {
        name!("llvm.amdgcn.readfirstlane")
    }

    fn truth_to_mask(&self) -> Name {
        name!("G_AMDGPU_COPY_VCC_SCC")
    }

    fn running_lanes(&self) -> Name {
        name!("exec")
    }

    /// LLVM folds a plain move into its users, but not one that has a further operand.
    fn latch_word(&self, editor: &mut Editor, place: Place, word: Reg, is_shared: bool) -> Reg {
        let exec = Operand::Physical(name!("exec"), Marks::IMPLICIT);
        let class = if is_shared {
            name!("sreg_32")
        } else {
            name!("vgpr_32")
        };
        let source = editor.copy_into(place, class, word);
        let moved = editor.reg_in_class(Ty::S32, name!("vgpr_32"));
        let data = InstData::target(name!("V_MOV_B32_e32"));
        // LLVM sinks a move of a vector register out of its loop, unless it reads a part of `exec` by name.
        let anchor = match is_shared {
            true => exec,
            false => Operand::Physical(name!("exec_lo"), Marks::IMPLICIT),
        };
        editor.insert(place, data, &[moved], &[source.into(), exec, anchor]);
        editor.copy_into(place, name!("vgpr"), moved)
    }

    /// The processors that add two words at once also move two.
    fn moves_pairs(&self, subtarget: &Subtarget) -> bool {
        subtarget.supports("lshl_add_u64_inst")
    }

    fn is_convergent(&self, intrinsic: Name) -> bool {
        static CONVERGENT: NameSet = NameSet::after(
            "llvm.amdgcn.",
            &[
                "readfirstlane",
                "readlane",
                "ballot",
                "icmp",
                "fcmp",
                "wave.reduce.*",
            ],
        );
        CONVERGENT.contains(intrinsic)
    }

    fn reads_latest(&self, function: &Function, user: Inst) -> bool {
        masks::takes_mask(function, user)
    }

    fn run_for_each_value(
        &self,
        function: &mut Function,
        module: &Module,
        subtarget: &Subtarget,
        repeated: &[Repeated],
    ) -> Result<(), Refusal> {
        waterfall::run_for_each_value(function, module, subtarget, repeated)
    }
}
