//! What a function's header and attributes say of its inputs: where they arrive, and how large they can be.

use super::Supports;
use super::work_groups::Clusters;
use crate::mir::{Function, Info, IrFunction, Module};
use crate::rules::Subtarget;

pub(super) const FLAT: u32 = 0;
pub(super) const REGION: u32 = 2;
pub(super) const LOCAL: u32 = 3;
pub(super) const PRIVATE: u32 = 5;
pub(super) const GLOBAL: u32 = 1;
pub(super) const CONSTANT: u32 = 4;
pub(super) const CONSTANT_32_BIT: u32 = 6;

/// The inputs of a function that is called: the key in the header's `argumentInfo`, the register, the mask of the bits
/// in it, and the attribute that renounces it.
#[rustfmt::skip]
const FIXED: [(&str, &str, u32, &str); 11] = [
    ("dispatchPtr", "sgpr4_sgpr5", !0, "amdgpu-no-dispatch-ptr"),
    ("queuePtr", "sgpr6_sgpr7", !0, "amdgpu-no-queue-ptr"),
    ("implicitArgPtr", "sgpr8_sgpr9", !0, "amdgpu-no-implicitarg-ptr"),
    ("dispatchID", "sgpr10_sgpr11", !0, "amdgpu-no-dispatch-id"),
    ("workGroupIDX", "sgpr12", !0, "amdgpu-no-workgroup-id-x"),
    ("workGroupIDY", "sgpr13", !0, "amdgpu-no-workgroup-id-y"),
    ("workGroupIDZ", "sgpr14", !0, "amdgpu-no-workgroup-id-z"),
    ("LDSKernelId", "sgpr15", !0, "amdgpu-no-lds-kernel-id"),
    ("workItemIDX", "vgpr31", 0x3ff, "amdgpu-no-workitem-id-x"),
    ("workItemIDY", "vgpr31", 0x3ff << 10, "amdgpu-no-workitem-id-y"),
    ("workItemIDZ", "vgpr31", 0x3ff << 20, "amdgpu-no-workitem-id-z"),
];

/// What the runtime provides in memory, before GFX9 has registers for it.
#[derive(Clone, Copy)]
pub(super) enum Provided {
    Aperture(u32),
    QueuePointer,
}

#[derive(Clone, Copy)]
pub(super) struct Abi<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
}

impl<'a> Abi<'a> {
    fn ir(self) -> Option<&'a IrFunction> {
        self.module.function(self.function.name())
    }

    fn convention(self) -> &'a str {
        self.ir().map_or("", |ir| &ir.calling_convention)
    }

    /// A number of the header's `machineFunctionInfo`.
    pub fn number(self, key: &str) -> Option<u64> {
        self.function.target_info(&[key])?.as_int()?.try_into().ok()
    }

    /// The register that the header names at `path`, without its `$`.
    fn register(self, path: &[&str]) -> Option<String> {
        let info = self.function.target_info(path)?;
        Some(info.as_name()?.trim_start_matches('$').to_owned())
    }

    pub fn is_kernel(self) -> bool {
        matches!(self.convention(), "amdgpu_kernel" | "spir_kernel")
    }

    pub fn is_pixel_shader(self) -> bool {
        self.convention() == "amdgpu_ps"
    }

    /// Whether a pixel shader may call it. After a kill, LLVM makes such a call even if no lane is left.
    pub fn may_start_without_lanes(self, subtarget: &Subtarget) -> bool {
        self.convention().starts_with("amdgpu_gfx") || subtarget.supports("pal") && !self.is_entry()
    }

    /// The number that LLVM has given this kernel, by which the functions that it calls find their LDS.
    pub fn lds_kernel_id(self) -> Option<i64> {
        self.metadata("llvm.amdgcn.lds.kernel.id", 0)
    }

    /// A shader of the graphics pipeline.
    pub fn is_graphics_stage(self) -> bool {
        matches!(
            self.convention(),
            "amdgpu_vs" | "amdgpu_ls" | "amdgpu_hs" | "amdgpu_es" | "amdgpu_gs" | "amdgpu_ps"
        )
    }

    /// A kernel or a shader, which the hardware starts.
    pub fn is_entry(self) -> bool {
        self.is_kernel()
            || self.is_graphics_stage()
            || self.convention() == "amdgpu_cs"
            || self.function.target_info(&["isEntryFunction"]) == Some(Info::Bool(true))
    }

    /// Whether the function has LDS of its own to place variables in.
    pub fn owns_lds(self) -> bool {
        self.is_entry()
            || matches!(
                self.convention(),
                "amdgpu_gfx" | "amdgpu_cs_chain" | "amdgpu_cs_chain_preserve"
            )
    }

    /// Whether a caller passes on a kernel's inputs, in the registers of [`FIXED`].
    fn has_fixed_inputs(self) -> bool {
        !self.owns_lds() && self.convention() != "amdgpu_gfx_whole_wave"
    }

    fn attribute(self, key: &str) -> Option<&'a str> {
        self.ir()?.attribute(key)
    }

    fn metadata(self, key: &str, index: usize) -> Option<i64> {
        let numbers = self.module.function_metadata(self.ir()?, key)?;
        numbers.get(index).copied()
    }

    pub fn clusters(self) -> Clusters {
        Clusters::from_attribute(self.attribute("amdgpu-cluster-dims"))
    }

    /// The name of the register.
    pub fn stack_pointer(self) -> String {
        let stated = self.register(&["stackPtrOffsetReg"]);
        // A kernel has the placeholder `sp_reg` there, and reserves no other register until LLVM replaces that.
        stated.unwrap_or_else(|| "sgpr32".to_owned())
    }

    /// Whether the function has declared that it does not need this input. The header of a function that is called
    /// still names a register then, but no caller fills it.
    fn renounces(self, key: &str) -> bool {
        let input = FIXED.iter().find(|input| input.0 == key);
        input.is_some_and(|(.., attribute)| self.attribute(attribute).is_some())
    }

    /// The physical register, and the mask of the input's bits in it. `None` if the function is not given that input.
    pub fn argument(self, key: &str) -> Option<(String, u32)> {
        if !self.is_entry() && self.renounces(key) {
            return None;
        }
        if let Some(register) = self.register(&["argumentInfo", key, "reg"]) {
            let mask = self.function.target_info(&["argumentInfo", key, "mask"]);
            let mask = mask
                .and_then(|mask| mask.as_int())
                .map_or(u32::MAX, |mask| mask as u32);
            return (mask != 0).then_some((register, mask));
        }
        let &(_, register, mask, _) = FIXED.iter().find(|input| input.0 == key)?;
        self.has_fixed_inputs().then(|| (register.to_owned(), mask))
    }

    /// The largest work-item id along an axis.
    pub fn last_work_item(self, axis: usize) -> u32 {
        let required = self.metadata("reqd_work_group_size", axis);
        let largest = || {
            let (_, most) = self
                .attribute("amdgpu-flat-work-group-size")?
                .split_once(',')?;
            most.trim().parse().ok()
        };
        required.or_else(largest).unwrap_or(1024).clamp(1, 1024) as u32 - 1
    }

    /// The input that leads to the implicit arguments, and their offset from it. `None` if the function has none.
    pub fn implicit_arguments(self, subtarget: Option<&Subtarget>) -> Option<(&'static str, u64)> {
        /// Where a triple names no system, a kernel's arguments start with the grid's sizes.
        const GRID_SIZES: u64 = 36;

        if self.renounces("implicitArgPtr") {
            return None;
        }
        if !self.is_entry() {
            return Some(("implicitArgPtr", 0));
        }
        let explicit = self.number("explicitKernArgSize").unwrap_or(0).min(1 << 32);
        let runs_on = |system| subtarget.is_none_or(|subtarget| subtarget.supports(system));
        let offset = if runs_on("hsa") {
            explicit.next_multiple_of(8)
        } else if runs_on("mesa") || runs_on("pal") {
            explicit.next_multiple_of(4)
        } else {
            explicit.next_multiple_of(4) + GRID_SIZES
        };
        Some(("kernargSegmentPtr", offset))
    }

    /// Code objects from version 5 keep these among the implicit arguments, and older ones in the queue.
    pub fn has_them_in_arguments(self) -> bool {
        self.module
            .flag("amdhsa_code_object_version")
            .is_none_or(|version| version >= 500)
    }
}

impl Provided {
    pub fn offset_in_arguments(self) -> u64 {
        match self {
            Provided::Aperture(PRIVATE) => 192,
            Provided::Aperture(_) => 196,
            Provided::QueuePointer => 200,
        }
    }

    pub fn offset_in_queue(space: u32) -> u64 {
        if space == PRIVATE { 0x44 } else { 0x40 }
    }
}
