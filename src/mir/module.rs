//! What gmir needs to know of the LLVM IR module at the head of a `.mir` file.

use hashbrown::HashMap;

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub(crate) triple: Option<String>,
    pub(crate) functions: HashMap<String, IrFunction>,
    pub(crate) globals: HashMap<String, Global>,
}

impl Module {
    pub fn triple(&self) -> Option<&str> {
        self.triple.as_deref()
    }

    /// A function that the module defines or declares, by its unquoted name.
    pub fn function(&self, name: &str) -> Option<&IrFunction> {
        self.functions.get(name)
    }

    /// A variable, alias or function, by its unquoted name without the `@`.
    pub fn global(&self, name: &str) -> Option<&Global> {
        self.globals.get(name)
    }
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct IrFunction {
    /// `amdgpu_kernel`, `fastcc`; empty for the default.
    pub calling_convention: String,
    pub(crate) attributes: std::sync::Arc<[(String, String)]>,
}

impl IrFunction {
    /// The value of `"key"="value"`; empty for an attribute that has none.
    pub fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Global {
    pub space: u32,
    /// Bytes, with padding.
    pub size: u64,
    /// As stated, or else that of the type.
    pub align: u64,
    /// `internal`, `extern_weak`; `external` where none is stated.
    pub linkage: String,
    /// `dso_local`, or implied by its linkage or visibility.
    pub is_dso_local: bool,
    pub is_function: bool,
    pub is_declaration: bool,
    /// The one address that `!absolute_symbol` allows.
    pub absolute_address: Option<u64>,
}

/// What float instructions do with denormal numbers, on input and on output.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum DenormalMode {
    #[default]
    Ieee,
    /// Flushed to a zero of the same sign.
    PreserveSign,
    PositiveZero,
    /// Known only at run time.
    Dynamic,
}

impl DenormalMode {
    /// The input and output modes that a function's attributes give floats of `bits`.
    pub fn of(function: Option<&IrFunction>, bits: u32) -> (DenormalMode, DenormalMode) {
        let attribute = |key| function.and_then(|function| function.attribute(key));
        let for_width = attribute("denormal-fp-math-f32").filter(|_| bits == 32);
        let value = for_width.or_else(|| attribute("denormal-fp-math")).unwrap_or("ieee");
        let (output, input) = value.split_once(',').unwrap_or((value, value));
        let mode = |name| match name {
            "preserve-sign" => DenormalMode::PreserveSign,
            "positive-zero" => DenormalMode::PositiveZero,
            "dynamic" => DenormalMode::Dynamic,
            _ => DenormalMode::Ieee,
        };
        (mode(input), mode(output))
    }
}
