//! Operands that name an address: globals, external symbols, blocks, and entries of the function's own tables.

use std::fmt::{self, Write};

use super::ir_tokens::{Tokens, quote, unquote};
use super::{Function, Global, Module, Operand};

/// What a [`Symbol`] names.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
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
///
/// ```
/// use gmir::mir::{Function, Symbol};
///
/// let mut function = Function::new("f");
/// let operand = function.add_symbol(&Symbol::global("a b").with_offset(4).with_flags("page"));
/// let symbol = function.symbol(operand).unwrap();
/// assert_eq!((symbol.name(), symbol.offset), ("a b", 4));
/// assert_eq!(symbol.to_string(), r#"target-flags(page) @"a b" + 4"#);
/// ```
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Symbol {
    /// Bytes past what is named.
    pub offset: i64,
    /// The target's flags, with `, ` between them; empty for none.
    pub flags: String,
    kind: SymbolKind,
    name: String,
    /// What identifies the symbol in an operand. It tells the unnamed `@0` from `@"0"`, which `name` does not.
    spelling: String,
}

impl Symbol {
    fn new(kind: SymbolKind, name: String, spelling: String) -> Symbol {
        Symbol {
            offset: 0,
            flags: String::new(),
            kind,
            name,
            spelling,
        }
    }

    /// A global of the module, by its plain name.
    pub fn global(name: &str) -> Symbol {
        let spelling = format!("@{}", quote(name));
        Symbol::new(SymbolKind::Global, name.to_owned(), spelling)
    }

    /// A symbol outside the module, by its plain name.
    pub fn external(name: &str) -> Symbol {
        let spelling = format!("&{}", quote(name));
        Symbol::new(SymbolKind::External, name.to_owned(), spelling)
    }

    /// The address of the IR block `block` of `function`.
    pub fn block_address(function: &str, block: &str) -> Symbol {
        let spelling = format!(
            "blockaddress(@{}, %ir-block.{})",
            quote(function),
            quote(block)
        );
        Symbol::new(SymbolKind::BlockAddress, String::new(), spelling)
    }

    /// An entry of the constant pool.
    pub fn constant(id: u32) -> Symbol {
        Symbol::entry(SymbolKind::Constant(id), "%const", id)
    }

    /// A jump table.
    pub fn jump_table(id: u32) -> Symbol {
        Symbol::entry(SymbolKind::JumpTable(id), "%jump-table", id)
    }

    /// A stack object.
    pub fn stack(id: u32) -> Symbol {
        Symbol::entry(SymbolKind::Stack(id), "%stack", id)
    }

    /// A fixed stack object.
    pub fn fixed_stack(id: u32) -> Symbol {
        Symbol::entry(SymbolKind::FixedStack(id), "%fixed-stack", id)
    }

    fn entry(kind: SymbolKind, table: &str, id: u32) -> Symbol {
        Symbol::new(kind, String::new(), format!("{table}.{id}"))
    }

    /// The same symbol with another offset.
    pub fn with_offset(self, offset: i64) -> Symbol {
        Symbol { offset, ..self }
    }

    /// The same symbol with other target flags, such as `x86-tpoff` or `aarch64-pageoff, aarch64-nc`.
    pub fn with_flags(self, flags: &str) -> Symbol {
        let flags = flags.to_owned();
        Symbol { flags, ..self }
    }

    /// What is named.
    pub fn kind(&self) -> SymbolKind {
        self.kind
    }

    /// The name of a global or an external symbol, with no sigil, quotes or escapes; empty for other kinds.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What identifies the symbol, with no flags or offset: `@x`, `%const.0`. Equal spellings name the same thing.
    pub fn spelling(&self) -> &str {
        &self.spelling
    }

    /// Whether `flag` is among the target flags.
    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags.split(',').any(|own| own.trim() == flag)
    }

    /// What `module` says of it, if it is a global.
    pub fn global_in<'m>(&self, module: &'m Module) -> Option<&'m Global> {
        match self.kind {
            SymbolKind::Global => module.global(&self.name),
            _ => None,
        }
    }

    /// The inverse of `to_string`. The `base` of a memory operand is spelled in the same way.
    pub fn from_spelling(text: &str) -> Option<Symbol> {
        let (flags, rest) = match text.strip_prefix("target-flags(") {
            Some(rest) => rest.split_once(')')?,
            None => ("", text),
        };
        let rest = rest.trim_ascii_start();
        let (kind, length) = kind_and_length(rest)?;
        let (spelling, offset) = rest.split_at(length);
        let name = match kind {
            SymbolKind::Global | SymbolKind::External => unquote(&spelling[1..]),
            _ => String::new(),
        };
        let symbol = Symbol::new(kind, name, spelling.to_owned());
        Some(symbol.with_flags(flags).with_offset(signed_offset(offset)?))
    }
}

/// The kind of the symbol that starts `text`, and how many bytes name it.
fn kind_and_length(text: &str) -> Option<(SymbolKind, usize)> {
    let mut tokens = Tokens::new(text);
    let first = tokens.next()?;
    let kind = match first {
        "&" => tokens.next().map(|_| SymbolKind::External)?,
        "blockaddress" => tokens.group().map(|_| SymbolKind::BlockAddress)?,
        "<" if tokens.eat("mcsymbol") => return Some((SymbolKind::Label, text.rfind('>')? + 1)),
        _ if first.starts_with('@') => SymbolKind::Global,
        _ => {
            let mut parts = first.split('.');
            let table = parts.next()?;
            let id = parts.next()?.parse().ok()?;
            match table {
                "%const" => SymbolKind::Constant(id),
                "%jump-table" => SymbolKind::JumpTable(id),
                "%stack" => SymbolKind::Stack(id),
                "%fixed-stack" => SymbolKind::FixedStack(id),
                _ => return None,
            }
        }
    };
    Some((kind, text.len() - tokens.rest().len()))
}

/// The value of ` + 4` or ` - 4`, or 0 for nothing.
fn signed_offset(text: &str) -> Option<i64> {
    let text = text.trim_ascii();
    if text.is_empty() {
        return Some(0);
    }
    let (sign, digits) = text.split_at_checked(1)?;
    let magnitude: u64 = digits.trim_ascii_start().parse().ok()?;
    match sign {
        "+" => magnitude.try_into().ok(),
        "-" => 0i64.checked_sub_unsigned(magnitude),
        _ => None,
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.flags.is_empty() {
            write!(f, "target-flags({}) ", self.flags)?;
        }
        f.write_str(&self.spelling)?;
        match self.offset {
            0 => Ok(()),
            1.. => write!(f, " + {}", self.offset),
            _ => write!(f, " - {}", self.offset.unsigned_abs()),
        }
    }
}

impl Function {
    /// The symbol that `operand` names, if it names one.
    pub fn symbol(&self, operand: Operand) -> Option<Symbol> {
        match operand {
            Operand::Text(text) => Symbol::from_spelling(self.text(text)),
            _ => None,
        }
    }

    /// What `module` says of the global that `operand` names. A bare name, as nearly all are, is looked up as it stands.
    pub(crate) fn global_of<'m>(&self, operand: Operand, module: &'m Module) -> Option<&'m Global> {
        let Operand::Text(text) = operand else {
            return None;
        };
        match self.text(text).strip_prefix('@') {
            Some(name) if !name.bytes().any(|byte| byte == b'"' || byte == b' ') => {
                module.global(name)
            }
            _ => self.symbol(operand)?.global_in(module),
        }
    }

    /// The operand for `symbol`, with its flags and offset.
    pub fn add_symbol(&mut self, symbol: &Symbol) -> Operand {
        let mut text = self.add_text("");
        let before = self.added_text.len();
        // Writing to a string cannot fail.
        let _ = write!(self.added_text, "{symbol}");
        text.len = (self.added_text.len() - before) as u32;
        Operand::Text(text)
    }
}
