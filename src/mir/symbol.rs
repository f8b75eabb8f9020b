//! Operands that name an address: globals, external symbols, blocks, and entries of the function's own tables.

use std::borrow::Cow;
use std::fmt;

use cranelift_entity::entity_impl;

use super::ir_tokens::{quote, unquote};
use super::{Function, Global, Module, Name, Operand};

/// What a [`Symbol`] names.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum SymbolKind {
    /// A variable, alias or function of the module.
    Global,
    /// A symbol that only the linker knows, such as a library function.
    External,
    /// The address of a block of LLVM IR.
    BlockAddress,
    /// A label of the assembler's.
    Label,
    /// The entry of the constant pool with this id.
    Constant(u32),
    /// The jump table with this id.
    JumpTable(u32),
    /// The stack object with this id.
    Stack(u32),
    /// The fixed stack object with this id.
    FixedStack(u32),
}

/// An address that is fixed by link time or by frame layout. Read one with [`Function::symbol`], and make an operand of
/// it with [`Function::add_symbol`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Symbol {
    /// What is named.
    pub kind: SymbolKind,
    /// What follows the sigil of a global or an external symbol, with its quotes, so that the unnamed `@0` differs from
    /// `@"0"`. All of a block's address or a label. Of a stack object, the name in the IR, which is only a comment.
    pub name: Name,
    /// The target's flags, with `, ` between them.
    pub flags: Name,
    /// Bytes past what is named.
    pub offset: i64,
}

/// A [`Symbol`] in a function's pool.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct SymbolRef(u32);
entity_impl!(SymbolRef, "symbol");

impl Symbol {
    /// A symbol with no flags or offset.
    pub fn new(kind: SymbolKind, name: Name) -> Symbol {
        Symbol {
            kind,
            name,
            flags: Name::NONE,
            offset: 0,
        }
    }

    /// A global of the module, by its plain name.
    pub(crate) fn global(name: &str) -> Symbol {
        Symbol::new(SymbolKind::Global, Name::new(&quote(name)))
    }

    /// A symbol outside the module, by its plain name.
    pub(crate) fn external(name: &str) -> Symbol {
        Symbol::new(SymbolKind::External, Name::new(&quote(name)))
    }

    /// The same symbol with another offset.
    pub fn with_offset(self, offset: i64) -> Symbol {
        Symbol { offset, ..self }
    }

    /// The same symbol with other target flags, such as `x86-tpoff` or `aarch64-pageoff, aarch64-nc`.
    pub fn with_flags(self, flags: impl Into<Name>) -> Symbol {
        let flags = flags.into();
        Symbol { flags, ..self }
    }

    /// What is named, with no flags, offset or comment. Two such symbols are equal if they name the same thing.
    pub(crate) fn base(self) -> Symbol {
        match self.kind {
            SymbolKind::Stack(_) | SymbolKind::FixedStack(_) => self.kind.into(),
            kind => Symbol::new(kind, self.name),
        }
    }

    /// The name of a global or an external symbol, with no sigil, quotes or escapes.
    pub fn plain_name(self) -> Cow<'static, str> {
        match self.name.as_str() {
            quoted if quoted.starts_with('"') => unquote(quoted).into(),
            bare => bare.into(),
        }
    }

    /// Whether `flag` is among the target flags.
    pub(crate) fn has_flag(self, flag: &str) -> bool {
        self.flags.as_str().split(',').any(|own| own.trim() == flag)
    }

    /// What `module` says of it, if it is a global.
    pub fn global_in(self, module: &Module) -> Option<&Global> {
        match self.kind {
            SymbolKind::Global => module.global(&self.plain_name()),
            _ => None,
        }
    }
}

/// For an entry of one of the function's tables.
impl From<SymbolKind> for Symbol {
    fn from(kind: SymbolKind) -> Symbol {
        Symbol::new(kind, Name::NONE)
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = self.name;
        if !self.flags.is_none() {
            write!(f, "target-flags({}) ", self.flags)?;
        }
        let dot = if name.is_none() { "" } else { "." };
        match self.kind {
            SymbolKind::Global => write!(f, "@{name}"),
            SymbolKind::External => write!(f, "&{name}"),
            SymbolKind::BlockAddress | SymbolKind::Label => write!(f, "{name}"),
            SymbolKind::Constant(id) => write!(f, "%const.{id}"),
            SymbolKind::JumpTable(id) => write!(f, "%jump-table.{id}"),
            SymbolKind::Stack(id) => write!(f, "%stack.{id}{dot}{name}"),
            SymbolKind::FixedStack(id) => write!(f, "%fixed-stack.{id}{dot}{name}"),
        }?;
        match self.offset {
            0 => Ok(()),
            1.. => write!(f, " + {}", self.offset),
            _ => write!(f, " - {}", self.offset.unsigned_abs()),
        }
    }
}

#[doc(hidden)]
impl Function {
    /// The symbol that `operand` names, if it names one.
    #[inline]
    pub fn symbol(&self, operand: Operand) -> Option<Symbol> {
        match operand {
            Operand::Symbol(symbol) => Some(self.symbols[symbol]),
            _ => None,
        }
    }

    /// What `module` says of the global that `operand` names.
    pub(crate) fn global_of<'m>(&self, operand: Operand, module: &'m Module) -> Option<&'m Global> {
        self.symbol(operand)?.global_in(module)
    }

    /// The operand for `symbol`, with its flags and offset.
    #[inline]
    pub fn add_symbol(&mut self, symbol: impl Into<Symbol>) -> Operand {
        Operand::Symbol(self.symbols.push(symbol.into()))
    }
}
