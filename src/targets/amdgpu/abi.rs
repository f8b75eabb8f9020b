//! What a function's header and attributes say of its inputs: where they arrive, and how large they can be.

use crate::mir::{Function, IrFunction, Module};

pub(super) const FLAT: u32 = 0;
pub(super) const REGION: u32 = 2;
pub(super) const LOCAL: u32 = 3;
pub(super) const PRIVATE: u32 = 5;
pub(super) const CONSTANT_32_BIT: u32 = 6;

/// Where the inputs of a function that is called arrive, by their keys in `argumentInfo`.
const FIXED: [(&str, &str, u32); 11] = [
    ("dispatchPtr", "sgpr4_sgpr5", u32::MAX),
    ("queuePtr", "sgpr6_sgpr7", u32::MAX),
    ("implicitArgPtr", "sgpr8_sgpr9", u32::MAX),
    ("dispatchID", "sgpr10_sgpr11", u32::MAX),
    ("workGroupIDX", "sgpr12", u32::MAX),
    ("workGroupIDY", "sgpr13", u32::MAX),
    ("workGroupIDZ", "sgpr14", u32::MAX),
    ("LDSKernelId", "sgpr15", u32::MAX),
    ("workItemIDX", "vgpr31", 0x3ff),
    ("workItemIDY", "vgpr31", 0x3ff << 10),
    ("workItemIDZ", "vgpr31", 0x3ff << 20),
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

    pub fn info(self, key: &str) -> Option<String> {
        self.function.header_value(&["machineFunctionInfo", key])
    }

    pub fn number(self, key: &str) -> Option<u64> {
        self.info(key).and_then(|text| parse_number(&text))
    }

    pub fn is_kernel(self) -> bool {
        matches!(self.convention(), "amdgpu_kernel" | "spir_kernel")
    }

    /// A kernel or a shader, which the hardware starts.
    pub fn is_entry(self) -> bool {
        let by_convention = self.is_kernel()
            || self.convention().len() == "amdgpu_ps".len()
                && self.convention().starts_with("amdgpu_");
        by_convention
            || self
                .info("isEntryFunction")
                .is_some_and(|value| value == "true")
    }

    /// Whether the function has LDS of its own to place variables in.
    pub fn owns_lds(self) -> bool {
        self.is_entry() || self.convention().starts_with("amdgpu_")
    }

    /// The physical register, and the mask of the input's bits in it. `None` if the function is not given that input.
    pub fn argument(self, key: &str) -> Option<(String, u32)> {
        let stated = |field| {
            self.function
                .header_value(&["machineFunctionInfo", "argumentInfo", key, field])
        };
        if let Some(register) = stated("reg") {
            let mask = stated("mask")
                .and_then(|mask| parse_number(&mask))
                .map_or(u32::MAX, |mask| mask as u32);
            return Some((register.trim_start_matches('$').to_owned(), mask)).filter(|_| mask != 0);
        }
        let fixed = FIXED
            .iter()
            .find(|row| row.0 == key)
            .filter(|_| !self.owns_lds());
        fixed.map(|&(_, register, mask)| (register.to_owned(), mask))
    }

    /// The largest work-item id along an axis.
    pub fn last_work_item(self, axis: usize) -> u32 {
        let required = self.ir().and_then(|ir| {
            self.module
                .function_metadata(ir, "reqd_work_group_size")?
                .get(axis)
                .copied()
        });
        let flat = self.ir().and_then(|ir| {
            ir.attribute("amdgpu-flat-work-group-size")?
                .split_once(',')?
                .1
                .trim()
                .parse()
                .ok()
        });
        required.or(flat).unwrap_or(1024).clamp(1, 1024) as u32 - 1
    }

    /// The input that leads to the implicit arguments, and their offset from it. `has_os` is false for `amdgcn--`, whose
    /// kernels start with 36 bytes of grid sizes.
    pub fn implicit_arguments(self, is_hsa: bool, has_os: bool) -> (&'static str, u64) {
        if !self.is_entry() {
            return ("implicitArgPtr", 0);
        }
        let explicit = self.number("explicitKernArgSize").unwrap_or(0).min(1 << 32);
        (
            "kernargSegmentPtr",
            explicit.next_multiple_of(if is_hsa { 8 } else { 4 }) + if has_os { 0 } else { 36 },
        )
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

fn parse_number(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or_else(
        || text.parse().ok(),
        |digits| u64::from_str_radix(digits, 16).ok(),
    )
}

/// The symbol of an operand such as `@name + 4`, without quotes, and its offset. Target flags are left out.
pub(super) fn symbol_of(operand: &str) -> (&str, &str, i64) {
    let plain = operand
        .strip_prefix("target-flags(")
        .and_then(|rest| rest.split_once(") "))
        .map_or(operand, |(_, rest)| rest);
    let offset = |sign: &str| {
        plain
            .rsplit_once(sign)
            .and_then(|(symbol, digits)| Some((symbol, digits.parse::<i64>().ok()?)))
    };
    let (symbol, offset) = offset(" + ")
        .or_else(|| offset(" - ").map(|(symbol, size)| (symbol, size.wrapping_neg())))
        .unwrap_or((plain, 0));
    (
        symbol,
        symbol.trim_start_matches('@').trim_matches('"'),
        offset,
    )
}
