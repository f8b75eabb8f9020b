//! The addresses of symbols, and the stack.

use crate::mir::{Opcode, Symbol, SymbolKind, Ty};
use crate::semantics::program::{Area, Hint};
use crate::semantics::{Step, Value};

/// Each of the input's stack objects has this share of its area.
const OBJECTS_IN_AREA: u64 = 1 << 12;

/// False for any other instruction.
pub(super) fn define(step: &Step) -> bool {
    let ty = step.result_ty(0);
    match (step.opcode(), step.stack_pointer()) {
        (Opcode::GlobalValue, _) => step.set_result(0, step.global_value(step.symbol(0), ty)),
        (Opcode::FrameIndex | Opcode::BlockAddr | Opcode::JumpTable | Opcode::ConstantPool, _) => {
            step.set_result(0, step.symbol_address(step.symbol(0), ty));
        }
        (Opcode::Stacksave, Some(pointer)) => step.set_result(0, step.read_register(pointer, ty)),
        (Opcode::Stackrestore, Some(pointer)) => step.write_register(pointer, step.arg(0)),
        (Opcode::DynStackalloc, Some(pointer)) => {
            let top = step.read_register(pointer, ty);
            let size = step.arg(0);
            step.hint_address(top, 16);
            step.hint(size, Hint::Offset { align: 16 });
            let align = step.immediate(1).max(1) as u64;
            let lowered = top.bits - size.bits.zext(top.width());
            let start = step.derived(lowered & top.bits.like(align.wrapping_neg()), &[top, size]);
            step.write_register(pointer, start);
            step.set_result(0, start);
        }
        (Opcode::DynStackalloc, None) => {
            step.note_unmodelled();
            let size = step.arg(0).zext(ty.bits());
            let effect = format!("an allocation at alignment {}", step.immediate(1));
            step.set_result(0, step.observe(&effect, &[size], &[ty])[0]);
        }
        _ => return false,
    }
    true
}

impl<'g> Step<'g> {
    /// The address that a symbol such as `@name + 4`, `%stack.0`, `%const.0` or `%jump-table.0` stands for. Target
    /// flags are ignored. Loads read the contents of the constant pool and of jump tables.
    pub(crate) fn symbol_address(&self, symbol: Option<Symbol>, ty: Ty) -> Value<'g> {
        let Some(symbol) = symbol else {
            return self.graph.mistyped(self.undefined(ty));
        };
        let address = match symbol.kind {
            SymbolKind::Stack(id) => self.stack_object(&symbol, id, Area::Stack, ty),
            SymbolKind::FixedStack(id) => self.stack_object(&symbol, id, Area::FixedStack, ty),
            SymbolKind::Constant(_) | SymbolKind::JumpTable(_) => self.table(&symbol, ty),
            _ => return self.past(self.linked_address(&symbol, ty), symbol.offset),
        };
        self.past(self.constant(ty, address), symbol.offset)
    }

    /// What the addresses of this thread's variables are counted from.
    pub(crate) fn thread_pointer(&self, ty: Ty) -> Value<'g> {
        let pointer = self.input("the thread pointer", ty);
        self.hint_address(pointer, 1 << 12);
        pointer
    }

    /// How far the thread-local variable that `symbol` names lies from the [`thread_pointer`](Self::thread_pointer).
    pub(crate) fn thread_offset(&self, symbol: Option<Symbol>, ty: Ty) -> Value<'g> {
        let Some(symbol) = symbol else {
            return self.graph.mistyped(self.undefined(ty));
        };
        // Every model can state an offset of this size.
        let offset = self.input(&format!("the offset of {}", symbol.base()), Ty::scalar(24));
        let align = self.alignment(&symbol);
        self.hint(offset, Hint::Offset { align });
        self.past(offset.zext(ty.bits()).cast(ty), symbol.offset)
    }

    /// As the target's semantics name it, or else its rules.
    pub(super) fn stack_pointer(&self) -> Option<&'g str> {
        let described = || Some(self.subtarget?.stack()?.pointer.as_str());
        self.target.stack_pointer().or_else(described)
    }

    fn global_value(&self, symbol: Option<Symbol>, ty: Ty) -> Value<'g> {
        let global = symbol.and_then(|symbol| symbol.global_in(self.module));
        if global.is_none_or(|global| global.thread_local.is_none()) {
            return self.symbol_address(symbol, ty);
        }
        let base = self.thread_pointer(ty);
        base.with_bits(base.bits + self.thread_offset(symbol, ty).bits)
    }

    fn past(&self, address: Value<'g>, offset: i64) -> Value<'g> {
        let offset = self.graph.int(64, offset as u64).sext(address.width());
        address.with_bits(address.bits + offset)
    }

    fn alignment(&self, symbol: &Symbol) -> u64 {
        let stated = symbol.global_in(self.module).map_or(1, |it| it.align);
        stated.clamp(1, 1 << 20).next_power_of_two()
    }

    fn linked_address(&self, symbol: &Symbol, ty: Ty) -> Value<'g> {
        let global = symbol.global_in(self.module);
        if let Some(address) = global.and_then(|global| global.absolute_address) {
            return self.constant(ty, address);
        }
        let address = self.input(&symbol.base().to_string(), ty);
        self.hint_address(address, self.alignment(symbol));
        address
    }

    /// The input's objects lie at fixed addresses, by their numbers. Those that a pass adds lie in an area of their own.
    fn stack_object(&self, symbol: &Symbol, id: u32, area: Area, ty: Ty) -> u64 {
        let name = &symbol.base().to_string();
        let is_new = area == Area::Stack
            && self.before.is_some_and(|before| {
                before.function.frame_object(symbol.kind).is_none()
                    && !before.stack_objects.contains(&id)
            });
        if is_new {
            let object = self.function.frame_object(symbol.kind);
            let (size, align) = object.map_or((0, 1), |object| (object.size, object.align));
            return self.place(name, Area::Added, ty, size, align);
        }
        // A tail call's arguments are other objects than the incoming ones, at the same offsets.
        let fixed = (area == Area::FixedStack).then(|| self.function.frame_object(symbol.kind));
        if let Some(object) = fixed.flatten() {
            let range = area.range(ty.bits());
            let middle = range.start.midpoint(range.end);
            return middle.wrapping_add_signed(object.offset);
        }
        if u64::from(id) >= OBJECTS_IN_AREA {
            self.refuse("the function has too many stack objects");
        }
        if area == Area::Stack {
            self.program().stack_objects.insert(id);
        }
        let range = area.range(ty.bits());
        let stride = ((range.end - range.start) / OBJECTS_IN_AREA).max(256);
        range.start + u64::from(id) * stride
    }

    /// Places an entry of the constant pool or a jump table, and fills it.
    fn table(&self, symbol: &Symbol, ty: Ty) -> u64 {
        let (address, contents) = match symbol.kind {
            SymbolKind::JumpTable(id) => {
                let size = 8 * self.jump_table_entries(id).len() as u64;
                let address = self.place(&symbol.base().to_string(), Area::Tables, ty, size, 8);
                (address, self.jump_table_contents(id, address))
            }
            _ => {
                let value = self.pool_constant(symbol);
                let size = value.map_or(256, |value| value.width().div_ceil(8).into());
                let address = self.place(&symbol.base().to_string(), Area::Tables, ty, size, 64);
                (address, value.into_iter().collect())
            }
        };
        let bytes = contents.into_iter().flat_map(|value| {
            let part = self.in_memory_order(value);
            let words = part.bits.words().unwrap_or_default();
            let bytes = words.into_iter().flat_map(u64::to_le_bytes);
            bytes.take(part.width() as usize / 8)
        });
        let bytes: Vec<u8> = bytes.collect();
        self.program().tables.insert(address, bytes);
        address
    }

    fn pool_constant(&self, symbol: &Symbol) -> Option<Value<'g>> {
        let function = self.function;
        let names_it = |&&it: &&_| function.symbol(it).map(|it| it.kind) == Some(symbol.kind);
        let constant = function.pool_constant(*self.operands().iter().find(names_it)?)?;
        let bits = self.graph.words(constant.ty.bits(), &constant.words);
        Some(Value::defined(bits).cast(constant.ty))
    }

    /// The address of `name` in `area`: that of the input's function if it has one, or else the next that is free.
    fn place(&self, name: &str, area: Area, ty: Ty, size: u64, align: u64) -> u64 {
        let range = area.range(ty.bits());
        let mut state = self.state.borrow_mut();
        let placement = &mut state.program.placement;
        if let Some(&address) = placement.addresses.get(name) {
            return address;
        }
        let used = placement.used.entry(area).or_default();
        let address = (range.start + *used).next_multiple_of(align.clamp(16, 1 << 20));
        // The gap keeps an access that runs over from finding a neighbour's bytes.
        *used = address - range.start + size.min(1 << 32) + 16;
        let is_full = *used > range.end - range.start;
        placement.addresses.insert(name.to_owned(), address);
        if area == Area::Added {
            state.program.added_stack = range;
        }
        drop(state);
        if is_full {
            self.refuse("the function's stack objects or tables are too large");
        }
        address
    }
}
