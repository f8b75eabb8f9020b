//! The typed forms of operands that the scanner takes as one piece of text.

use crate::mir::ir_tokens::Tokens;
use crate::mir::{Fragment, Name, Operand, Symbol, SymbolKind, WideFormat};

/// The symbol that `text` spells, with its flags and offset.
pub(super) fn symbol(text: &str) -> Option<Symbol> {
    let (flags, rest) = match text.strip_prefix("target-flags(") {
        Some(rest) => rest.split_once(')')?,
        None => ("", text),
    };
    let rest = rest.trim_ascii_start();
    let (kind, length) = kind_and_length(rest)?;
    let (spelling, offset) = rest.split_at(length);
    let offset = signed_offset(offset)?;
    let name = match kind {
        SymbolKind::Global | SymbolKind::External => spelling[1..].trim_ascii_start(),
        SymbolKind::BlockAddress | SymbolKind::Label => spelling,
        _ => spelling.splitn(3, '.').nth(2).unwrap_or(""),
    };
    let symbol = Symbol::new(kind, Name::new(name));
    Some(symbol.with_flags(flags).with_offset(offset))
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

/// The format and the bits, low word first, of a constant such as `x86_fp80 0xK3FFF8000000000000000`.
pub(super) fn wide_float(text: &str) -> Option<(WideFormat, [u64; 2])> {
    let (ty, digits) = text.split_once(" 0x")?;
    let format = WideFormat::from_name(ty)?;
    let bits = u128::from_str_radix(digits.get(1..)?, 16).ok()?;
    let (first, second) = ((bits >> 64) as u64, bits as u64);
    // The formats of 128 bits are written low word first.
    Some(match format {
        WideFormat::X87 => (format, [second, first]),
        _ => (format, [first, second]),
    })
}

/// A register mask, a subregister index, a numbered node, or an expression that only names a part of a variable.
pub(super) fn simple(text: &str) -> Option<Operand> {
    if text.starts_with("csr_") || text.starts_with("CustomRegMask") {
        return Some(Operand::RegisterMask(Name::new(text)));
    }
    if let Some(index) = text.strip_prefix("%subreg.") {
        return Some(Operand::Subregister(Name::new(index)));
    }
    let node = text.strip_prefix('!')?;
    let Some(list) = node.strip_prefix("DIExpression(") else {
        return node.parse().ok().map(Operand::Metadata);
    };
    let words: Vec<&str> = list
        .strip_suffix(')')?
        .split(',')
        .map(str::trim_ascii)
        .collect();
    match words[..] {
        [""] => Some(Operand::Expression(Fragment::WHOLE)),
        ["DW_OP_LLVM_fragment", offset, bits] => Some(Operand::Expression(Fragment {
            offset: offset.parse().ok()?,
            bits: bits.parse().ok().filter(|&bits| bits > 0)?,
        })),
        _ => None,
    }
}
