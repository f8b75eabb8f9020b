//! What gmir needs to know of the LLVM IR module at the head of a `.mir` file.

use hashbrown::HashMap;

use super::Operand;
use super::data_layout::{DataLayout, Sizer};
use super::ir_tokens::Tokens;

/// The data layout, globals, flags and function signatures that machine functions refer to.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub(crate) triple: Option<String>,
    pub(crate) functions: HashMap<String, IrFunction>,
    /// What stands for each function of a module that lists none.
    any_function: Option<IrFunction>,
    pub(crate) globals: HashMap<String, Global>,
    /// Whether any of those is thread-local.
    pub(crate) has_thread_locals: bool,
    /// The module's own `target datalayout`.
    pub(crate) stated_layout: Option<String>,
    pub(crate) layout: DataLayout,
    /// The body of each `%name = type`, in the order of the file.
    pub(crate) types: Vec<(String, String)>,
    /// The size and alignment of each named type.
    pub(crate) type_sizes: HashMap<String, (u64, u64)>,
    /// The metadata nodes that are lists of integers.
    pub(crate) integer_lists: HashMap<u32, Vec<i64>>,
    /// The metadata nodes that are one string.
    pub(crate) strings: HashMap<u32, String>,
    pub(crate) flags: Vec<(String, i64)>,
    pub(crate) string_flags: Vec<(String, String)>,
}

impl Module {
    /// An empty module, for a host to fill. `data_layout` is LLVM's string.
    pub fn new(triple: &str, data_layout: &str) -> Module {
        Module {
            triple: Some(triple.to_owned()),
            stated_layout: Some(data_layout.to_owned()),
            layout: DataLayout::parse(data_layout),
            ..Module::default()
        }
    }

    /// Adds or replaces a variable, or the symbol of a function.
    #[doc(hidden)]
    pub fn add_global(&mut self, name: &str, global: Global) {
        self.has_thread_locals |= global.thread_local.is_some();
        self.globals.insert(name.to_owned(), global);
    }

    /// Adds or replaces a function. Unless [`add_global`](Self::add_global) says otherwise, it is an external definition.
    #[doc(hidden)]
    pub fn add_function(&mut self, name: &str, function: IrFunction) {
        self.functions.insert(name.to_owned(), function);
        self.globals.entry_ref(name).or_insert_with(|| Global {
            is_function: true,
            ..Global::variable(0, 0, 1)
        });
    }

    /// Makes `!node` a list of integers.
    #[doc(hidden)]
    pub fn add_metadata_integers(&mut self, node: u32, integers: &[i64]) {
        self.integer_lists.insert(node, integers.to_vec());
    }

    /// Makes `!node` a string.
    #[doc(hidden)]
    pub fn add_metadata_string(&mut self, node: u32, string: &str) {
        self.strings.insert(node, string.to_owned());
    }

    /// Adds a module flag, unless the module has one of that name.
    #[doc(hidden)]
    pub fn set_default_flag(&mut self, name: &str, value: i64) {
        if self.flag(name).is_none() {
            self.flags.push((name.to_owned(), value));
        }
    }

    /// Gives an attribute to each function that lacks it. In a module with no functions, any name then finds one.
    pub(crate) fn set_default_attribute(&mut self, key: &str, value: &str) {
        if self.functions.is_empty() {
            self.any_function.get_or_insert_default();
        }
        for function in self.functions.values_mut().chain(&mut self.any_function) {
            if function.attribute(key).is_none() {
                let own = function.attributes.iter().cloned();
                function.attributes = own.chain([(key.to_owned(), value.to_owned())]).collect();
            }
        }
    }

    /// The target triple, if the module states one.
    #[doc(hidden)]
    pub fn triple(&self) -> Option<&str> {
        self.triple.as_deref()
    }

    /// A function that the module defines or declares, by its unquoted name.
    #[doc(hidden)]
    pub fn function(&self, name: &str) -> Option<&IrFunction> {
        self.functions.get(name).or(self.any_function.as_ref())
    }

    /// A variable, alias or function, by its unquoted name without the `@`.
    pub(crate) fn global(&self, name: &str) -> Option<&Global> {
        self.globals.get(name)
    }

    /// Whether the data layout puts the most significant byte first.
    #[doc(hidden)]
    pub fn is_big_endian(&self) -> bool {
        self.layout.is_big_endian == Some(true)
    }

    /// By the data layout, which makes it 64 where it does not say.
    pub(crate) fn pointer_bits(&self, space: u32) -> u32 {
        self.layout.pointer(space).0
    }

    /// The integers of the node that is attached to `function` as `!kind`, such as `reqd_work_group_size`.
    pub(crate) fn function_metadata(&self, function: &IrFunction, kind: &str) -> Option<&[i64]> {
        let (_, node) = function.metadata.iter().find(|(name, _)| name == kind)?;
        self.integer_lists.get(node).map(Vec::as_slice)
    }

    /// The string of a metadata operand such as `!3`, where `!3 = !{!"name"}`.
    #[doc(hidden)]
    pub fn metadata_string(&self, operand: Operand) -> Option<&str> {
        let Operand::Metadata(node) = operand else {
            return None;
        };
        self.strings.get(&node).map(String::as_str)
    }

    /// A module flag whose value is an integer.
    #[doc(hidden)]
    pub fn flag(&self, name: &str) -> Option<i64> {
        self.flags
            .iter()
            .find(|flag| flag.0 == name)
            .map(|flag| flag.1)
    }

    /// A module flag whose value is a string, such as `target-abi`.
    #[doc(hidden)]
    pub fn string_flag(&self, name: &str) -> Option<&str> {
        let flag = self.string_flags.iter().find(|flag| flag.0 == name)?;
        Some(&flag.1)
    }

    /// Sizes the types and globals, by the module's data layout or else by `fallback`.
    pub(crate) fn lay_out(&mut self, fallback: Option<&str>) {
        self.layout = DataLayout::parse(self.stated_layout.as_deref().or(fallback).unwrap_or(""));
        self.type_sizes = Sizer::size_named_types(&self.layout, &self.types);
        let sizer = Sizer {
            layout: &self.layout,
            named: &self.type_sizes,
        };
        for global in self
            .globals
            .values_mut()
            .filter(|global| !global.is_function)
        {
            let (size, align) = sizer
                .size_of(&mut Tokens::new(&global.ty))
                .unwrap_or((0, 1));
            global.size = size;
            global.align = global.stated_align.unwrap_or(align);
        }
    }
}

/// The convention and attributes of a function.
#[derive(Clone, Debug, Default)]
pub struct IrFunction {
    /// `amdgpu_kernel`, `fastcc`; empty for the default.
    pub calling_convention: String,
    /// Its parameters end in `...`.
    pub is_variadic: bool,
    pub(crate) attributes: std::sync::Arc<[(String, String)]>,
    /// Each attachment's kind and node.
    pub(crate) metadata: Vec<(String, u32)>,
}

impl IrFunction {
    /// A function with no attributes. The convention is empty for the default.
    pub fn new(calling_convention: &str) -> IrFunction {
        IrFunction {
            calling_convention: calling_convention.to_owned(),
            ..IrFunction::default()
        }
    }

    /// Replaces the attributes. Each is a key and a value, which may be empty.
    pub fn with_attributes<'a>(
        self,
        list: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> IrFunction {
        let owned = |(key, value): (&str, &str)| (key.to_owned(), value.to_owned());
        let attributes = list.into_iter().map(owned).collect();
        IrFunction { attributes, ..self }
    }

    /// Attaches `!node` as `!kind`; see [`Module::add_metadata_integers`].
    pub fn with_metadata(mut self, kind: &str, node: u32) -> IrFunction {
        self.metadata.push((kind.to_owned(), node));
        self
    }
    /// The value of `"key"="value"`; empty for an attribute that has none.
    pub(crate) fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes
            .iter()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value.as_str())
    }
}

/// A variable, alias or function, as a symbol.
#[derive(Clone, Debug, Default)]
pub struct Global {
    /// The address space.
    pub space: u32,
    /// Bytes, with padding.
    pub size: u64,
    /// As stated, or else that of the type.
    pub align: u64,
    /// `internal`, `extern_weak`; `external` where none is stated.
    pub linkage: String,
    /// `dso_local`, or implied by its linkage or visibility.
    pub is_dso_local: bool,
    /// It is code.
    pub is_function: bool,
    /// It is code that takes variable arguments.
    pub is_variadic: bool,
    /// Another module defines it.
    pub is_declaration: bool,
    /// It has `!absolute_symbol`: its address is a number that does not move with the code.
    pub is_absolute: bool,
    /// The one address that `!absolute_symbol` allows.
    pub absolute_address: Option<u64>,
    /// The model that the IR states, if each thread has its own copy. Code generation may choose a more local one.
    pub thread_local: Option<TlsModel>,
    /// Declared `constant`: nothing writes it.
    pub is_constant: bool,
    /// An alias or an `ifunc`, not an object of its own.
    pub is_alias: bool,
    /// An `ifunc`, whose address the loader chooses.
    pub is_ifunc: bool,
    /// Who outside the module can see it.
    pub visibility: Visibility,
    /// The section that the IR puts it in.
    pub section: Option<String>,
    /// The code model that the IR gives this one variable: `small`, `large`.
    pub code_model: Option<String>,
    pub(crate) ty: String,
    pub(crate) stated_align: Option<u64>,
}

impl Global {
    /// A definition with external linkage, in an address space. Size and alignment are in bytes.
    pub fn variable(space: u32, size: u64, align: u64) -> Global {
        Global {
            space,
            size,
            align,
            linkage: "external".to_owned(),
            ..Global::default()
        }
    }
}

/// How the address of a thread-local variable is found, from the most general way to the most local.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum TlsModel {
    /// By a call, for a variable of any module.
    GeneralDynamic,
    /// By a call for the module's block, and a constant offset.
    LocalDynamic,
    /// By an offset from the thread pointer that the loader stores.
    InitialExec,
    /// By a constant offset from the thread pointer.
    LocalExec,
}

/// The visibility of a symbol to the dynamic linker.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Visibility {
    /// Other modules can see it and replace it.
    #[default]
    Default,
    /// Other modules cannot see it.
    Hidden,
    /// Other modules can see it, but not replace it.
    Protected,
}

/// What float instructions do with denormal numbers, on input and on output.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum DenormalMode {
    /// They are kept.
    #[default]
    Ieee,
    /// Flushed to a zero of the same sign.
    PreserveSign,
    /// Flushed to +0.
    PositiveZero,
    /// Known only at run time.
    Dynamic,
}

impl DenormalMode {
    /// The input and output modes that a function's attributes give floats of `bits`.
    pub fn of(function: Option<&IrFunction>, bits: u32) -> (DenormalMode, DenormalMode) {
        let attribute = |key| function.and_then(|function| function.attribute(key));
        let for_width = attribute("denormal-fp-math-f32").filter(|_| bits == 32);
        let value = for_width
            .or_else(|| attribute("denormal-fp-math"))
            .unwrap_or("ieee");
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
