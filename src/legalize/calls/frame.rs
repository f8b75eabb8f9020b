//! Lowerings that every CPU needs, and that rest on the target's stack, frame and tables.

use crate::legalize::{Builder, Described, Fill, Op, lowering};
use crate::mir::Opcode::*;
use crate::mir::{Base, Flags, JumpTableKind, MemData, MemFlags, Operand, Reg, SymbolKind, Ty};
use crate::rules::description::Stack;

pub(crate) const LOWERINGS: &[Described] = &[
    lowering!(
        "allocate_on_stack",
        &[DynStackalloc],
        allocate_on_stack,
        "Moves the `stack_pointer` down, and aligns it",
    ),
    lowering!(
        "copy_stack_pointer",
        &[Stacksave, Stackrestore],
        copy_stack_pointer,
        "A copy from or to the `stack_pointer`",
    ),
    lowering!(
        "named_register",
        &[ReadRegister, WriteRegister],
        named_register,
        "`(NAME, REGISTER, …)`: a copy of a word from or to the reserved register that follows its name",
    ),
    lowering!(
        "jump_by_table",
        &[Brjt],
        jump_by_table,
        "Loads the entry, and branches to the address that it gives",
    ),
    lowering!(
        "start_argument_list",
        &[Vastart],
        start_argument_list,
        "`(KEY)`: stores the address of the stack object whose index the target's function information has under that key",
    ),
    lowering!(
        "next_argument",
        &[Vaarg],
        next_argument,
        "For a list that is one pointer: aligns it, loads, and steps on by whole words",
    ),
    lowering!(
        "load_from_pool",
        &[Constant, Fconstant, BuildVector, MergeValues],
        load_from_pool,
        "Loads a constant from the constant pool",
    ),
    lowering!(
        "frame_address",
        &[Intrinsic, IntrinsicWSideEffects],
        frame_at_depth,
        "`(REGISTER, LINK)`, for `llvm.frameaddress`: the frame pointer. Each frame keeps its caller's at the offset `LINK`",
    ),
    lowering!(
        "return_address",
        &[Intrinsic, IntrinsicWSideEffects],
        return_address,
        "`(REGISTER, LINK, SLOT)`, for `llvm.returnaddress`: what lies at the offset `SLOT` from that frame's address",
    ),
];

impl<'a> Builder<'a> {
    fn declared_stack(&mut self) -> Option<&'a Stack> {
        let reason = "this lowering needs a `stack_pointer` in the rules";
        self.subtarget.stack().or_else(|| self.decline(reason))
    }

    /// `table[index]`, from the constant pool. The table's length is a multiple of eight.
    pub(crate) fn look_up_byte(&mut self, table: &[u8], index: Reg) -> Reg {
        let (chunks, _) = table.as_chunks();
        let words: Vec<u64> = chunks.iter().copied().map(u64::from_le_bytes).collect();
        let stored = Ty::vector(table.len() as u32, Ty::S8);
        let entry = self.edit_header(|function| function.add_pool_constant(stored, &words, 1));
        let pointer = self.default_pointer();
        let start = self.op_with(ConstantPool, Flags::NONE, pointer, &[entry]);
        let offset = self.zext(index, pointer.as_scalar());
        let address = self.op(PtrAdd, pointer, &[start, offset]);
        let mem = MemData::constant(Base::ConstantPool, Ty::S8, 1, 0);
        self.load(Load, Ty::S8, address, mem)
    }
}

/// `top = (top - size) & -align`. The size is already a multiple of the stack's own alignment.
fn allocate_on_stack(b: &mut Builder, op: &Op) -> Option<Reg> {
    let stack = b.declared_stack()?;
    if b.module()
        .function(b.function.name())
        .is_some_and(|ir| ir.attribute("probe-stack").is_some())
    {
        return b.decline("the function asks for stack probes, which this lowering does not make");
    }
    let pointer = b.ty(op.def(0));
    let top = b.copy_out(Operand::register(&stack.pointer), pointer);
    let top = b.cast(top, pointer.as_scalar());
    let size = b.zext(op.arg(0), pointer.as_scalar());
    let mut start = b.sub(top, size);
    if op.imm(1) > 1 {
        start = b.and_imm(start, op.imm(1).wrapping_neg());
    }
    let start = b.cast(start, pointer);
    b.copy(Operand::register(&stack.pointer), start);
    Some(start)
}

fn copy_stack_pointer(b: &mut Builder, op: &Op) {
    let Some(stack) = b.declared_stack() else {
        return;
    };
    if op.opcode == Stackrestore {
        return b.copy(Operand::register(&stack.pointer), op.arg(0));
    }
    let top = b.copy_out(Operand::register(&stack.pointer), b.ty(op.def(0)));
    b.finish(op, top);
}

fn named_register(b: &mut Builder, op: &Op) {
    let value = op.defs().first().copied().unwrap_or_else(|| op.arg(1));
    let name = b.module().metadata_string(op.args()[0]);
    let mut pairs = b.parameters().chunks_exact(2);
    let pair = pairs.find(|pair| Some(pair[0].as_str()) == name);
    let Some([_, register]) = pair.filter(|_| b.ty(value) == b.subtarget().word()) else {
        return b.refuse("no reserved register has that name and size");
    };
    if op.opcode == WriteRegister {
        return b.copy(Operand::register(register), value);
    }
    let read = b.copy_out(Operand::register(register), b.ty(value));
    b.finish(op, read);
}

/// An entry is an address, or the distance from the table to one. A short entry is signed.
fn jump_by_table(b: &mut Builder, op: &Op) {
    let [table, index] = op.regs();
    let pointer = b.ty(table);
    let (entry_type, is_relative) =
        match b.function.jump_table_kind() {
            JumpTableKind::BlockAddress => (pointer, false),
            JumpTableKind::Custom32 => (Ty::S32, false),
            JumpTableKind::LabelDifference32 => (Ty::S32, true),
            JumpTableKind::LabelDifference64 => (Ty::S64, true),
            _ => return b.refuse(
                "this lowering is for entries that are addresses, or distances from their table",
            ),
        };
    let bytes = entry_type.bits().div_ceil(8);
    let index = b.zext(index, pointer.as_scalar());
    let offset = b.mul_imm(index, bytes.into());
    let address = b.binary(PtrAdd, table, offset);
    let mem = MemData::constant(
        Base::JumpTable,
        entry_type,
        bytes.next_power_of_two().into(),
        0,
    );
    let is_short = entry_type.bits() < pointer.bits();
    let entry = match is_short {
        true => b.load(Sextload, pointer.as_scalar(), address, mem),
        false => b.load(Load, entry_type, address, mem),
    };
    let destination = if is_relative {
        b.binary(PtrAdd, table, entry)
    } else {
        b.cast(entry, pointer)
    };
    b.emit(&Op::new(Brindirect, &[], &[destination.into()]));
}

/// LLVM numbers fixed objects from -1 down, and MIR from 0 up in the opposite order.
fn start_argument_list(b: &mut Builder, op: &Op) {
    let key = b.parameter(0);
    let Some(index) = b
        .function
        .target_info(&[key])
        .and_then(|info| info.as_int())
    else {
        return b.refuse(&format!(
            "the function's information has no `{key}`, to say where its arguments lie"
        ));
    };
    let fixed_objects = b
        .function
        .fixed_stack_objects()
        .last()
        .map_or(0, |&(id, _)| i64::from(id) + 1);
    let object = match (
        u32::try_from(index),
        u32::try_from(fixed_objects.saturating_add(index)),
    ) {
        (Ok(id), _) => SymbolKind::Stack(id),
        (_, Ok(id)) => SymbolKind::FixedStack(id),
        _ => return b.refuse(&format!("`{key}` names no stack object")),
    };
    let list = op.arg(0);
    let pointer = b.ty(list);
    let object = b.function.add_symbol(object);
    let first = b.op_with(FrameIndex, Flags::NONE, pointer, &[object]);
    let mem = pointer_access(MemFlags::STORE, pointer);
    b.store(first, list, mem);
}

fn pointer_access(kind: MemFlags, pointer: Ty) -> MemData {
    let align = pointer.bits().div_ceil(8).next_power_of_two();
    MemData::new(kind, pointer, align.into(), pointer.space())
}

impl Builder<'_> {
    /// A plain load, `offset` bytes after `base`, in address space 0.
    pub(crate) fn load_field(&mut self, ty: Ty, base: Reg, offset: i64, align: u64) -> Reg {
        let address = self.offset(base, offset);
        let mem = MemData::new(MemFlags::LOAD, ty, align, 0);
        self.load(Load, ty, address, mem)
    }

    /// A plain store that is aligned to its size, `offset` bytes after `base`, in address space 0.
    pub(crate) fn store_field(&mut self, value: Reg, base: Reg, offset: i64) {
        let ty = self.ty(value);
        let address = self.offset(base, offset);
        let mem = MemData::new(MemFlags::STORE, ty, (ty.bits() / 8).into(), 0);
        self.store(value, address, mem);
    }

    /// The pointer that `address` points at, which has its type.
    fn load_pointer(&mut self, address: Reg) -> Reg {
        let ty = self.ty(address);
        self.load(Load, ty, address, pointer_access(MemFlags::LOAD, ty))
    }

    /// The first address from `pointer` on that is a multiple of `align`.
    pub(crate) fn align_up(&mut self, pointer: Reg, align: i64) -> Reg {
        let beyond = self.offset(pointer, align - 1);
        let mask = self.constant(self.ty(pointer).as_scalar(), -align);
        self.binary(Ptrmask, beyond, mask)
    }

    /// Whether a variable argument of type `ty` is passed as floats are. `None` after a refusal.
    ///
    /// `G_VAARG` has lost the IR's type. The plugin lists the sizes that the function's `va_arg` instructions take of
    /// each class, as the metadata `va_arg.floats` and `va_arg.integers`.
    pub(crate) fn is_float_argument(&mut self, ty: Ty) -> Option<bool> {
        if !ty.is_scalar() {
            return Some(ty.is_vector());
        }
        let module = self.module();
        let lists = |kind: &str| {
            let function = module.function(self.function.name());
            let sizes = function.and_then(|function| module.function_metadata(function, kind));
            sizes.is_some_and(|sizes| sizes.contains(&ty.bits().into()))
        };
        match (lists("va_arg.floats"), lists("va_arg.integers")) {
            (true, false) => Some(true),
            (false, true) => Some(false),
            _ => {
                self.decline("floats and integers lie in different areas, and nothing tells which this `G_VAARG` takes")
            }
        }
    }
}

fn next_argument(b: &mut Builder, op: &Op) -> Option<Reg> {
    let list = op.arg(0);
    let pointer = b.ty(list);
    let ty = b.ty(op.def(0));
    let slot = i64::from(b.subtarget.word().bits().div_ceil(8));
    let align = op.imm(1).max(slot);
    if align.count_ones() != 1 {
        return b.decline("an alignment is a power of two");
    }
    let mut address = b.load_pointer(list);
    if align > slot {
        address = b.align_up(address, align);
    }
    let slots = Ty::scalar(ty.bits().next_multiple_of(8 * slot as u32));
    let next = b.offset(address, (slots.bits() / 8).into());
    b.store(next, list, pointer_access(MemFlags::STORE, pointer));
    // A short value lies at the low end of its slot, which in big-endian order is the far one.
    let loaded = if b.is_big_endian { slots } else { ty };
    let value = b.load(
        Load,
        loaded,
        address,
        MemData::new(MemFlags::LOAD, loaded, align as u64, pointer.space()),
    );
    Some(b.cast(value, ty))
}

/// Deeper frames would only make the code long.
const MAX_FRAME_DEPTH: u64 = 1024;

fn return_address(b: &mut Builder, op: &Op) -> Option<Reg> {
    let frame = frame_at_depth(b, op)?;
    b.edit_header(|function| function.frame_mut().is_return_address_taken = true);
    load_from_frame(b, frame, 2)
}

fn frame_at_depth(b: &mut Builder, op: &Op) -> Option<Reg> {
    let depth = op.args().get(1).and_then(|depth| match *depth {
        Operand::Reg(reg, _) => b.constant_value(reg),
        other => other.imm().map(|depth| depth as u64),
    });
    let (Some(register), &[def], Some(depth @ ..=MAX_FRAME_DEPTH)) =
        (b.parameters().first(), op.defs(), depth)
    else {
        return b.decline(&format!(
            "this lowering needs a register, and a constant depth of at most {MAX_FRAME_DEPTH}"
        ));
    };
    b.edit_header(|function| function.frame_mut().is_frame_address_taken = true);
    let own = b.copy_out(Operand::register(register), b.ty(def));
    (0..depth).try_fold(own, |frame, _| load_from_frame(b, frame, 1))
}

/// The pointer at the offset that the rule's parameter of this index gives.
fn load_from_frame(b: &mut Builder, frame: Reg, parameter: usize) -> Option<Reg> {
    let Some(offset) = b.number(parameter) else {
        return b.decline("this lowering needs its offsets as numbers");
    };
    let address = b.offset(frame, offset);
    Some(b.load_pointer(address))
}

fn load_from_pool(b: &mut Builder, op: &Op) -> Option<Reg> {
    let ty = b.ty(op.def(0));
    let Some(words) = b.artifact_views(op).and_then(|views| {
        let bits = b.cast(views[0], ty.as_scalar());
        let defined = b.with_zeros_for_undefined(bits);
        b.constant_words(defined)
    }) else {
        return b.decline("this lowering is for constants");
    };
    let stored = ty.with_lane_bits(ty.lane_bits());
    let align = ty.bits().div_ceil(8).next_power_of_two().min(64);
    let entry = b.edit_header(|function| function.add_pool_constant(stored, &words, align.into()));
    let address = b.op_with(ConstantPool, Flags::NONE, b.default_pointer(), &[entry]);
    let mem = MemData::constant(Base::ConstantPool, ty, align.into(), 0);
    let value = b.load(Load, ty, address, mem);
    Some(b.resize(value, ty, Fill::Any))
}
