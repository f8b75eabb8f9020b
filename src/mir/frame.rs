//! A function's stack frame: its objects, and what frame lowering must know of it.

use super::{Function, Operand, SymbolKind};

/// What the prologue and the epilogue depend on.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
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

impl Frame {
    /// The flags, by their keys under `frameInfo`.
    pub(crate) fn flags(&mut self) -> [(&'static str, &mut bool); 5] {
        [
            ("isFrameAddressTaken", &mut self.is_frame_address_taken),
            ("isReturnAddressTaken", &mut self.is_return_address_taken),
            ("adjustsStack", &mut self.adjusts_stack),
            ("hasCalls", &mut self.has_calls),
            (
                "hasOpaqueSPAdjustment",
                &mut self.has_opaque_stack_adjustment,
            ),
        ]
    }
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
pub struct Objects {
    pub(crate) stack: Vec<(u32, StackObject)>,
    pub(crate) fixed: Vec<(u32, StackObject)>,
}

#[doc(hidden)]
impl Function {
    /// The facts about the frame.
    pub fn frame(&self) -> &Frame {
        self.header.frame.get(|| self.front_end().frame())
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

    /// The object, fixed or not, that a symbol of this kind names.
    pub fn frame_object(&self, kind: SymbolKind) -> Option<StackObject> {
        let (list, id) = match kind {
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
        self.add_symbol(SymbolKind::FixedStack(id))
    }

    fn add_placed_object(&mut self, object: StackObject) -> Operand {
        if object.align > self.frame().max_align {
            self.frame_mut().max_align = object.align;
        }
        let id = push(&mut self.objects_mut().stack, object);
        self.add_symbol(SymbolKind::Stack(id))
    }

    fn objects(&self) -> &Objects {
        self.header.objects.get(|| self.front_end().objects())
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
