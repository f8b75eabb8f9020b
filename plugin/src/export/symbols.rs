//! Operands and memory operands that gmir holds as text, and what LLVM needs to find or make each.

use gmir::mir::{Function, Mem, MemData, Operand, Symbol, SymbolKind, Text};

use super::{Edit, record};
use crate::bridge::{self, NONE, OperandKind};
use crate::encoding::{self, ALIASING, BASES, ORDERINGS, RANGE};

impl<'a> Edit<'a> {
    pub(super) fn text_operand(&mut self, text: Text) -> bridge::Operand {
        let given = self.snapshot.given.iter().copied();
        let by_text = self
            .given_by_text
            .get_or_insert_with(|| given.zip(0..).collect());
        if let Some(&handle) = by_text.get(&text) {
            return record(OperandKind::Given, handle, 0);
        }
        let symbol = self.function.symbol(Operand::Text(text));
        let Some(((kind, id), symbol)) = symbol.and_then(|it| Some((self.find(&it)?, it))) else {
            return self.named(OperandKind::Spelled, text);
        };
        self.symbols.push((kind, id, symbol));
        record(OperandKind::Symbol, self.symbols.len() as u32 - 1, 0)
    }

    /// How LLVM can find what `symbol` names, if it exists.
    fn find(&mut self, symbol: &Symbol) -> Option<(bridge::SymbolKind, u32)> {
        use bridge::SymbolKind as Kind;
        let function = self.function;
        let among = |kind, id: u32, count: usize| ((id as usize) < count).then_some((kind, id));
        match symbol.kind() {
            SymbolKind::External => Some((Kind::External, 0)),
            SymbolKind::Constant(id) => {
                function.pool_constants().nth(id as usize)?;
                Some((Kind::Constant, id))
            }
            SymbolKind::JumpTable(id) => among(Kind::JumpTable, id, function.jump_tables().count()),
            SymbolKind::Stack(id) => among(Kind::Stack, id, function.stack_objects().len()),
            SymbolKind::FixedStack(id) => {
                among(Kind::FixedStack, id, function.fixed_stack_objects().len())
            }
            // An unnamed global has a number, and a name with escapes may not be UTF-8.
            SymbolKind::Global if symbol.spelling()[1..].starts_with(starts_bare_name) => {
                Some((Kind::Global, 0))
            }
            kind => {
                let given = self.snapshot.given.iter().zip(0..);
                let spelled = given.filter_map(|(&text, handle)| {
                    let symbol = function.symbol(Operand::Text(text))?;
                    Some((symbol.spelling().to_owned(), handle))
                });
                let by_symbol = self
                    .given_by_symbol
                    .get_or_insert_with(|| spelled.collect());
                match by_symbol.get(symbol.spelling()) {
                    Some(&handle) => Some((Kind::Given, handle)),
                    None => (kind == SymbolKind::Global).then_some((Kind::Global, 0)),
                }
            }
        }
    }

    pub(super) fn mem(&self, mem: Mem) -> bridge::Mem<'a> {
        if (mem.as_u32() as usize) < self.input.mems.len() {
            return bridge::Mem {
                given: mem.as_u32(),
                ..bridge::Mem::default()
            };
        }
        mem_record(self.function, self.function.mem(mem))
    }
}

fn starts_bare_name(first: char) -> bool {
    first.is_ascii_alphabetic() || first == '_' || first == '.'
}

pub(super) fn symbol_record(
    (kind, id, symbol): &(bridge::SymbolKind, u32, Symbol),
) -> bridge::Symbol<'_> {
    bridge::Symbol {
        kind: *kind,
        id: *id,
        offset: symbol.offset,
        name: symbol.name().into(),
        flags: symbol.flags.as_str().into(),
    }
}

/// A base or a piece of metadata that is not understood is left out, which only makes LLVM assume less.
fn mem_record<'a>(function: &'a Function, mem: &MemData) -> bridge::Mem<'a> {
    let number_after = |prefix: &str, text: &str| text.strip_prefix(prefix)?.parse::<u32>().ok();
    let base_name = function.text(mem.base);
    let base = BASES.iter().find_map(|&(kind, name)| {
        let id = number_after(name, base_name).or((name == base_name).then_some(0))?;
        Some((kind, id))
    });
    let (base, base_id) = base.unwrap_or_default();
    let mut aliasing = [NONE; ALIASING.len()];
    for item in function.text(mem.aliasing).split_terminator(',') {
        for (handle, prefix) in aliasing.iter_mut().zip(ALIASING) {
            *handle = number_after(prefix, item.trim_ascii_start()).unwrap_or(*handle);
        }
    }
    let scope = function.text(mem.scope).split('"').nth(1).unwrap_or("");
    bridge::Mem {
        given: NONE,
        flags: encoding::mem_flag_bits(mem.flags),
        ordering: encoding::number_in(&ORDERINGS, mem.ordering) as u8,
        failure_ordering: encoding::number_in(&ORDERINGS, mem.failure_ordering) as u8,
        ty: encoding::type_record(mem.ty),
        base,
        base_id,
        space: mem.space,
        offset: mem.offset,
        base_align: mem.base_align.max(1),
        notes: bridge::MemNotes {
            aliasing,
            range_node: number_after(RANGE, function.text(mem.range)).unwrap_or(NONE),
            scope: scope.into(),
            target_flags: function.text(mem.target_flags).into(),
        },
    }
}
