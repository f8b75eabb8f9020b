//! What a function keeps of where it came from: a file, or a host's own function.
//!
//! What no rule reads is not converted. The function holds a [`Handle`] in its place, and asks the front end only to
//! write a message, or for a part of the header that a pass needs after all.

use std::any::Any;
use std::borrow::Cow;
use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::{Block, Frame, Function, Info, Inst, LiveIn, Objects, PoolEntry, Reg};

/// Something that only the front end can look into, such as a value of the IR or a metadata node.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct Handle(pub u32);

impl Handle {
    /// Nothing.
    pub const NONE: Handle = Handle(u32::MAX);

    /// Whether it is [`Handle::NONE`].
    #[inline]
    pub(crate) fn is_none(self) -> bool {
        self == Handle::NONE
    }
}

impl Default for Handle {
    fn default() -> Handle {
        Handle::NONE
    }
}

/// Each method speaks of the function as it was given. One that a front end leaves out says that there is nothing.
pub trait FrontEnd: Any + Debug + Send + Sync + RefUnwindSafe {
    /// How a file writes what `handle` stands for.
    fn spell(&self, _handle: Handle) -> Option<&str> {
        None
    }

    /// What a file has after the operands of `origin`, such as `debug-location !7`.
    fn trailer(&self, _origin: Inst) -> &str {
        ""
    }

    /// The `N` of `%N`. A register that was added since gets one past all of the file's.
    fn reg_number(&self, reg: Reg) -> u32 {
        reg.as_u32()
    }

    /// The same for `bb.N`.
    fn block_number(&self, block: Block) -> u32 {
        block.as_u32()
    }

    /// The facts about the frame.
    fn frame(&self) -> Frame {
        Frame::default()
    }

    /// The objects of the frame.
    fn objects(&self) -> Objects {
        Objects::default()
    }

    /// The live-ins of `function`.
    fn live_ins(&self, _function: &Function) -> Vec<LiveIn> {
        Vec::new()
    }

    /// The constant pool.
    fn constants(&self) -> Vec<PoolEntry> {
        Vec::new()
    }

    /// Whether the target has said anything of the function.
    fn has_target_info(&self) -> bool {
        false
    }

    /// The value at a path of keys under one of the header's own.
    fn info(&self, _section: &str, _path: &[&str]) -> Option<Info> {
        None
    }
}

/// The front end of a function that was built by hand.
#[derive(Debug)]
struct Nobody;

impl FrontEnd for Nobody {}

impl Function {
    /// Where the function came from.
    #[inline]
    pub(crate) fn front_end(&self) -> &dyn FrontEnd {
        self.front_end.as_deref().unwrap_or(&Nobody)
    }

    /// Says where the function came from, once it has been given whole.
    #[doc(hidden)]
    pub fn set_front_end(&mut self, front_end: Arc<dyn FrontEnd>) {
        self.front_end = Some(front_end);
        self.given_regs = self.regs.len();
        self.has_retyped_regs = false;
    }

    /// What `handle` stands for, as text. Equal texts are the same thing, also in two functions.
    pub(crate) fn spell(&self, handle: Handle) -> Cow<'_, str> {
        match self.front_end().spell(handle) {
            Some(spelling) => spelling.into(),
            None if handle.is_none() => "".into(),
            None => format!("!{}", handle.0).into(),
        }
    }

    /// The `N` of `bb.N`.
    pub(crate) fn block_number(&self, block: Block) -> u32 {
        self.front_end().block_number(block)
    }

    /// The register as a file spells it: `%4` or `%sum`.
    pub(crate) fn reg_name(&self, reg: Reg) -> String {
        match self.regs[reg].name {
            Handle::NONE => format!("%{}", self.front_end().reg_number(reg)),
            name => format!("%{}", self.spell(name)),
        }
    }
}
