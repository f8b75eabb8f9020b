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

/// An input of a function that is called.
struct Input {
    /// Its key in the header's `argumentInfo`.
    key: &'static str,
    register: &'static str,
    mask: u32,
    renouncing_attribute: &'static str,
}

impl Input {
    const fn new(
        key: &'static str,
        register: &'static str,
        renouncing_attribute: &'static str,
    ) -> Input {
        Input {
            key,
            register,
            mask: u32::MAX,
            renouncing_attribute,
        }
    }

    /// Only the ten bits from `at` up.
    const fn ten_bits(self, at: u32) -> Input {
        Input {
            mask: 0x3ff << at,
            ..self
        }
    }
}

const FIXED: [Input; 11] = [
    Input::new("dispatchPtr", "sgpr4_sgpr5", "amdgpu-no-dispatch-ptr"),
    Input::new("queuePtr", "sgpr6_sgpr7", "amdgpu-no-queue-ptr"),
    Input::new("implicitArgPtr", "sgpr8_sgpr9", "amdgpu-no-implicitarg-ptr"),
    Input::new("dispatchID", "sgpr10_sgpr11", "amdgpu-no-dispatch-id"),
    Input::new("workGroupIDX", "sgpr12", "amdgpu-no-workgroup-id-x"),
    Input::new("workGroupIDY", "sgpr13", "amdgpu-no-workgroup-id-y"),
    Input::new("workGroupIDZ", "sgpr14", "amdgpu-no-workgroup-id-z"),
    Input::new("LDSKernelId", "sgpr15", "amdgpu-no-lds-kernel-id"),
    Input::new("workItemIDX", "vgpr31", "amdgpu-no-workitem-id-x").ten_bits(0),
    Input::new("workItemIDY", "vgpr31", "amdgpu-no-workitem-id-y").ten_bits(10),
    Input::new("workItemIDZ", "vgpr31", "amdgpu-no-workitem-id-z").ten_bits(20),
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
        let numbers = self
            .module
            .function_metadata(self.ir()?, "llvm.amdgcn.lds.kernel.id");
        numbers?.first().copied()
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
        let input = FIXED.iter().find(|input| input.key == key);
        input.is_some_and(|input| self.attribute(input.renouncing_attribute).is_some())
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
        let input = FIXED.iter().find(|input| input.key == key)?;
        self.has_fixed_inputs()
            .then(|| (input.register.to_owned(), input.mask))
    }

    /// The largest work-item id along an axis.
    pub fn last_work_item(self, axis: usize) -> u32 {
        let required = || {
            let sizes = self
                .module
                .function_metadata(self.ir()?, "reqd_work_group_size")?;
            sizes.get(axis).copied()
        };
        let largest = || {
            let (_, most) = self
                .attribute("amdgpu-flat-work-group-size")?
                .split_once(',')?;
            most.trim().parse().ok()
        };
        required().or_else(largest).unwrap_or(1024).clamp(1, 1024) as u32 - 1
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
