//! What the reader remembers of a function's text, so that the printer can keep to it.
//!
//! Each table covers only what was read. Registers, blocks and instructions added later lie past its end.

use super::{Function, Inst, Reg};

#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    /// [`Origin::NAMED`] for `%name`.
    pub reg_numbers: Vec<u32>,
    /// One more than the largest of `reg_numbers`.
    pub free_reg_number: u32,
    /// How many registers there were once `registers` had been read.
    pub declared_regs: usize,
    /// The entries of `registers` that say more than a class.
    pub reg_details: Vec<(Reg, RegDetails)>,
    pub blocks: Vec<BlockOrigin>,
    pub free_block_number: u32,
    pub lines: Vec<Line>,
    /// Something that was read has since been changed in place.
    pub edited: bool,
    /// A register that was read may have another type or class than its lines say.
    pub retyped: bool,
    pub was_legalized: bool,
    pub author: Author,
    /// For each entry of `callSites` and then `calledGlobals`, the position of its call.
    pub calls: Vec<Option<u32>>,
}

/// What a file says of a register besides its class. No pass reads it.
#[derive(Clone, Debug, Default)]
pub(crate) struct RegDetails {
    pub preferred: String,
    pub flags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) enum Author {
    #[default]
    Person,
    Llc,
    /// llc with `-simplify-mir`.
    LlcSimplified,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BlockOrigin {
    pub number: u32,
    pub lists_successors: bool,
}

/// How much source, from an instruction's position, may stand for it in the output.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Line {
    /// 0 where the printer would write it another way.
    pub len: u16,
    /// llc wrote it but cannot read it, so it stands only while the function is as it was read.
    pub needs_repair: bool,
    /// Its operands are known to suit its opcode.
    pub is_verified: bool,
}

/// Whether control can run on past a target instruction that ended a block when it was read.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Ending {
    Unknown,
    FallsThrough,
    Barrier,
}

impl Origin {
    pub const NAMED: u32 = u32::MAX;

    #[inline]
    pub fn forget_line(&mut self, inst: Inst) {
        if let Some(line) = self.lines.get_mut(inst.as_u32() as usize) {
            *line = Line::default();
            self.edited = true;
        }
    }

    #[inline]
    pub fn forget_reg(&mut self, reg: Reg) {
        self.retyped |= (reg.as_u32() as usize) < self.reg_numbers.len();
    }
}

impl Function {
    /// No pass has run, and the body is the one that was read.
    pub(crate) fn is_as_read(&self) -> bool {
        let origin = &self.origin;
        !(origin.edited || origin.retyped)
            && origin.was_legalized == self.header.legalized
            && origin.reg_numbers.len() == self.regs.len()
            && origin.blocks.len() == self.layout.len()
            && origin.lines.len() == self.insts.len()
            && self.insts().eq(self.insts.keys())
    }

    /// The `N` of `bb.N`: the file's, or one past all of those for a new block.
    pub fn block_number(&self, block: super::Block) -> u32 {
        let index = block.as_u32();
        let read = &self.origin.blocks;
        read.get(index as usize).map_or_else(
            || self.origin.free_block_number + (index - read.len() as u32),
            |b| b.number,
        )
    }

    /// The register as the file spells it: `%4` or `%sum`. A new one has a number past all of the file's.
    pub fn reg_name(&self, reg: Reg) -> String {
        match self.reg_number(reg) {
            Origin::NAMED => format!("%{}", self.text(self.regs[reg].name)),
            number => format!("%{number}"),
        }
    }

    pub(crate) fn reg_number(&self, reg: Reg) -> u32 {
        if !self.regs[reg].name.is_empty() {
            return Origin::NAMED;
        }
        let index = reg.as_u32();
        let read = &self.origin.reg_numbers;
        read.get(index as usize)
            .copied()
            .unwrap_or_else(|| self.origin.free_reg_number + (index - read.len() as u32))
    }
}
