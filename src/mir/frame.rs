//! A function's stack frame: its objects, and what frame lowering must know of it.

use super::{Function, Operand, Symbol, SymbolKind};

/// What the prologue and the epilogue depend on.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Frame {
    /// The function makes a call, so its return address must be saved.
    pub has_calls: bool,
    /// The function has a call sequence, or something else that moves the stack pointer.
    pub adjusts_stack: bool,
    /// The stack pointer is changed in a way that frame lowering cannot follow.
    pub has_opaque_stack_adjustment: bool,
    /// The frame's address is read.
    pub is_frame_address_taken: bool,
    /// The return address is read.
    pub is_return_address_taken: bool,
    /// The most bytes that any call passes on the stack, once that is known.
    pub max_call_frame_size: Option<u64>,
    /// The largest alignment of any object, in bytes.
    pub max_align: u64,
}

impl Default for Frame {
    fn default() -> Frame {
        Frame {
            has_calls: false,
            adjusts_stack: false,
            has_opaque_stack_adjustment: false,
            is_frame_address_taken: false,
            is_return_address_taken: false,
            max_call_frame_size: None,
            max_align: 1,
        }
    }
}

/// An object of the frame, in bytes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct StackObject {
    /// 0 if it is known only at run time.
    pub size: u64,
    /// A power of two.
    pub align: u64,
    /// Where a fixed object lies, from the stack pointer on entry.
    pub offset: i64,
    /// It stands for a dynamic allocation.
    pub is_variable_sized: bool,
}

impl StackObject {
    pub(crate) fn new(size: u64, align: u64) -> StackObject {
        StackObject {
            size,
            align,
            offset: 0,
            is_variable_sized: false,
        }
    }
}

/// Each list is in order of id. Objects are only ever added.
#[derive(Clone, Debug, Default)]
pub(crate) struct Objects {
    pub stack: Vec<(u32, StackObject)>,
    pub fixed: Vec<(u32, StackObject)>,
}

impl Function {
    /// The facts about the frame.
    pub fn frame(&self) -> &Frame {
        self.header.frame.get(self, |from, it| from.frame(it))
    }

    /// The facts about the frame, to change them.
    pub fn frame_mut(&mut self) -> &mut Frame {
        self.frame();
        self.header.frame.edit()
    }

    /// The objects that frame lowering will place, each with its id.
    pub fn stack_objects(&self) -> &[(u32, StackObject)] {
        &self.objects().stack
    }

    /// The objects whose place the calling convention fixes, each with its id.
    pub fn fixed_stack_objects(&self) -> &[(u32, StackObject)] {
        &self.objects().fixed
    }

    /// Whether the function allocates dynamically, and so needs a frame pointer.
    pub fn has_variable_sized_objects(&self) -> bool {
        let mut objects = self.stack_objects().iter();
        objects.any(|(_, object)| object.is_variable_sized)
    }

    /// The object, fixed or not, that `operand` names.
    pub fn frame_object(&self, operand: Operand) -> Option<StackObject> {
        self.object_of(&self.symbol(operand)?)
    }

    /// The object that a name such as `%stack.2.buffer` or `%fixed-stack.0` stands for.
    pub fn stack_object(&self, operand: &str) -> Option<StackObject> {
        self.object_of(&Symbol::from_spelling(operand)?)
    }

    fn object_of(&self, symbol: &Symbol) -> Option<StackObject> {
        let (list, id) = match symbol.kind() {
            SymbolKind::Stack(id) => (self.stack_objects(), id),
            SymbolKind::FixedStack(id) => (self.fixed_stack_objects(), id),
            _ => return None,
        };
        let index = list.binary_search_by_key(&id, |entry| entry.0).ok()?;
        Some(list[index].1)
    }

    /// Adds an object, and returns its operand: `%stack.N`.
    pub fn add_stack_object(&mut self, size: u64, align: u64) -> Operand {
        self.add_placed_object(StackObject::new(size, align))
    }

    /// Adds the object that stands for a dynamic allocation, and returns its operand.
    pub fn add_variable_sized_object(&mut self, align: u64) -> Operand {
        self.add_placed_object(StackObject {
            is_variable_sized: true,
            ..StackObject::new(0, align)
        })
    }

    /// Adds an object at `offset` from the stack pointer on entry, and returns its operand: `%fixed-stack.N`.
    pub fn add_fixed_stack_object(&mut self, size: u64, offset: i64, align: u64) -> Operand {
        let object = StackObject {
            offset,
            ..StackObject::new(size, align)
        };
        let id = push(&mut self.objects_mut().fixed, object);
        self.add_object_name("%fixed-stack.", id)
    }

    fn add_placed_object(&mut self, object: StackObject) -> Operand {
        if object.align > self.frame().max_align {
            self.frame_mut().max_align = object.align;
        }
        let id = push(&mut self.objects_mut().stack, object);
        self.add_object_name("%stack.", id)
    }

    /// A host adds every object of every function, so this builds no [`Symbol`].
    fn add_object_name(&mut self, table: &str, id: u32) -> Operand {
        let mut name = self.add_text(table);
        name.len += self.add_text(itoa::Buffer::new().format(id)).len;
        Operand::Text(name)
    }

    fn objects(&self) -> &Objects {
        self.header.objects.get(self, |from, it| from.objects(it))
    }

    fn objects_mut(&mut self) -> &mut Objects {
        self.objects();
        self.header.objects.edit()
    }
}

/// Adds `object` under the next free id.
fn push(list: &mut Vec<(u32, StackObject)>, object: StackObject) -> u32 {
    let id = list.last().map_or(0, |last| last.0.saturating_add(1));
    list.push((id, object));
    id
}
