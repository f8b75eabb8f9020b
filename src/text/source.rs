//! What the reader remembers of a function's text, so that the printer can keep to it.
//!
//! Each table covers only what was read. Registers, blocks and instructions added later lie past its end.

use std::any::Any;
use std::sync::{Arc, LazyLock};

use super::Key;
use crate::mir::{Function, Handle, Inst, Reg};

/// Some bytes of a [`Source`]. Offsets past the end of its text go on into what the reader added.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(super) struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    pub const EMPTY: Span = Span { start: 0, len: 0 };

    pub fn is_empty(self) -> bool {
        self.len == 0
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Source {
    /// The function's YAML document.
    pub(super) text: Arc<str>,
    /// The line of the file on which it starts, from 1.
    pub first_line: usize,
    /// Sections and lists that were not laid out as llc would, once they are.
    pub(super) added: String,
    /// By [`Handle`].
    pub(super) handles: Vec<Span>,
    /// By [`Key`], each with its key; empty for a function that was not read.
    pub(super) sections: Vec<Span>,
    /// The sections that gmir has no key for.
    pub(super) unknown: Vec<Span>,
    /// [`NAMED`](crate::mir::display::NAMED) for `%name`.
    pub(super) reg_numbers: Vec<u32>,
    /// One more than the largest of `reg_numbers`.
    pub(super) free_reg_number: u32,
    /// How many registers there were once `registers` had been read.
    pub(super) declared_regs: usize,
    /// The entries of `registers` that say more than a class.
    pub(super) reg_details: Vec<(Reg, RegDetails)>,
    pub(super) blocks: Vec<BlockSource>,
    pub(super) free_block_number: u32,
    /// By instruction.
    pub(super) lines: Vec<Line>,
    pub(super) was_legalized: bool,
    pub(super) author: Author,
    /// For each entry of `callSites` and then `calledGlobals`, its call.
    pub(super) calls: Vec<Option<Inst>>,
}

/// What a file says of a register besides its class. No pass reads it.
#[derive(Clone, Debug, Default)]
pub(super) struct RegDetails {
    pub preferred: String,
    pub flags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(super) enum Author {
    #[default]
    Person,
    Llc,
    /// llc with `-simplify-mir`.
    LlcSimplified,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BlockSource {
    pub number: u32,
    /// What stands between `bb.N` and the colon: `.entry`, ` (%ir-block.3, align 16)`.
    pub label: Span,
    pub lists_successors: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Line {
    /// Where the instruction starts.
    pub position: u32,
    /// How many bytes from there may stand for it in the output; 0 where the printer would write it another way.
    pub len: u16,
    /// What follows the operands and precedes `::`, with no leading comma.
    pub trailer: Handle,
    /// llc wrote it but cannot read it, so it stands only while the function is as it was read.
    pub needs_repair: bool,
    /// Its operands are known to suit its opcode.
    pub is_verified: bool,
    pub ending: Ending,
}

/// Whether control can run on past a target instruction that ended a block when it was read.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(super) enum Ending {
    #[default]
    Unknown,
    FallsThrough,
    Barrier,
}

impl Source {
    /// That of `function`; an empty one if it was not read from text.
    pub fn of(function: &Function) -> &Source {
        static EMPTY: LazyLock<Source> = LazyLock::new(Source::default);
        let front_end: &dyn Any = function.front_end();
        front_end.downcast_ref::<Source>().unwrap_or_else(|| &EMPTY)
    }

    /// An empty one in the storage of this one.
    pub(super) fn recycled(mut self) -> Source {
        self.added.clear();
        self.handles.clear();
        self.reg_numbers.clear();
        self.blocks.clear();
        self.lines.clear();
        Source {
            added: self.added,
            handles: self.handles,
            reg_numbers: self.reg_numbers,
            blocks: self.blocks,
            lines: self.lines,
            ..Source::default()
        }
    }

    #[inline]
    pub(super) fn slice(&self, span: Span) -> &str {
        let (start, len) = (span.start as usize, span.len as usize);
        match start.checked_sub(self.text.len()) {
            Some(added) => &self.added[added..added + len],
            None => &self.text[start..start + len],
        }
    }

    pub(super) fn add(&mut self, text: &str) -> Span {
        let start = (self.text.len() + self.added.len()) as u32;
        self.added.push_str(text);
        let len = text.len() as u32;
        Span { start, len }
    }

    pub(super) fn handle(&mut self, span: Span) -> Handle {
        if span.is_empty() {
            return Handle::NONE;
        }
        self.handles.push(span);
        Handle(self.handles.len() as u32 - 1)
    }

    /// The section with its key, in llc's layout; empty where it is absent.
    pub(super) fn section_text(&self, key: Key) -> &str {
        let span = self.sections.get(key as usize);
        span.map_or("", |&span| self.slice(span))
    }

    pub(super) fn line(&self, inst: Inst) -> Option<&Line> {
        self.lines.get(inst.as_u32() as usize)
    }

    /// The number and the text of the line from which `origin` was read.
    pub fn written(&self, origin: Inst) -> Option<(u32, &str)> {
        let position = self.line(origin)?.position;
        Some((position, self.text[position as usize..].lines().next()?))
    }

    /// Where each line ends, to count lines by.
    pub fn line_ends(&self) -> impl Iterator<Item = usize> {
        memchr::memchr_iter(b'\n', self.text.as_bytes())
    }

    /// No pass has run, and the body is the one that was read.
    pub(super) fn is_unchanged(&self, function: &Function) -> bool {
        !function.has_retyped_regs
            && self.was_legalized == function.header.legalized
            && self.reg_numbers.len() == function.regs.len()
            && self.blocks.len() == function.layout.len()
            && self.lines.len() == function.insts.len()
            && function.insts().eq(function.insts.keys())
            && function.insts().all(|inst| function.is_as_given(inst))
    }
}

/// The edits by which a test is made shorter.
impl Function {
    fn edit_source(&mut self, edit: impl FnOnce(&mut Source)) {
        let mut source = Source::of(self).clone();
        edit(&mut source);
        self.front_end = Some(Arc::new(source));
        self.has_retyped_regs = true;
    }

    /// Leaves the function as if its document had no such key.
    pub(crate) fn remove_section(&mut self, key: Key) {
        self.edit_source(|source| {
            if let Some(section) = source.sections.get_mut(key as usize) {
                *section = Span::EMPTY;
            }
        });
        let header = &mut self.header;
        match key {
            Key::TracksRegLiveness => header.tracks_liveness = false,
            Key::JumpTable => header.jump_tables = Default::default(),
            Key::FrameInfo => header.frame = Default::default(),
            Key::Stack | Key::FixedStack => header.objects = Default::default(),
            Key::LiveIns => header.live_ins = Default::default(),
            Key::Constants => header.constants = Default::default(),
            Key::MachineFunctionInfo => header.target_info.clear(),
            _ => {}
        }
    }

    pub(crate) fn remove_labels(&mut self) {
        let remove = |block: &mut BlockSource| block.label = Span::EMPTY;
        self.edit_source(|source| source.blocks.iter_mut().for_each(remove));
    }

    /// Gives the registers these numbers, and numbers the blocks in layout order.
    pub(crate) fn renumber(&mut self, reg_numbers: Vec<u32>) {
        let layout = self.layout.clone();
        self.edit_source(|source| {
            source.reg_numbers = reg_numbers;
            for (number, block) in (0..).zip(layout) {
                source.blocks[block.as_u32() as usize].number = number;
            }
        });
    }
}
