//! The physical registers that are live into a function and into its blocks.

use super::{Block, Function, Name, Reg};

/// A physical register that holds an input of the function.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct LiveIn {
    /// Without the `$`.
    pub physical: Name,
    /// The virtual register that it is copied to.
    pub reg: Option<Reg>,
}

/// A physical register that holds a value at the start of a block.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct BlockLiveIn {
    /// Without the `$`.
    pub physical: Name,
    /// LLVM's mask of its parts that are live, if not all are.
    pub lanes: Option<u64>,
}

#[doc(hidden)]
impl Function {
    /// The function's live-ins. See also [`block_live_ins`](Self::block_live_ins).
    pub fn live_ins(&self) -> &[LiveIn] {
        self.header.live_ins.get(|| self.front_end().live_ins(self))
    }

    /// Lists `physical` among the function's live-ins and the entry block's, once, with `reg` as its virtual register.
    /// The caller adds the copy.
    pub fn add_live_in(&mut self, physical: Name, reg: Option<Reg>) {
        let mut listed = self.live_ins().iter();
        let index = listed.position(|entry| entry.physical == physical);
        if let Some(reg) = reg {
            self.regs[reg].in_header = true;
        }
        let list = self.header.live_ins.edit();
        match index {
            Some(index) => list[index].reg = reg.or(list[index].reg),
            None => list.push(LiveIn { physical, reg }),
        }
        if let Some(&entry) = self.layout.first() {
            self.add_block_live_in(entry, physical);
        }
    }

    /// The physical registers that are live into `block`.
    pub fn block_live_ins(&self, block: Block) -> impl Iterator<Item = Name> {
        self.blocks[block].live_ins.iter().map(|it| it.physical)
    }

    /// Makes `physical` live into `block`, unless it is.
    pub fn add_block_live_in(&mut self, block: Block, physical: Name) {
        if !self.block_live_ins(block).any(|name| name == physical) {
            let lanes = None;
            self.blocks[block]
                .live_ins
                .push(BlockLiveIn { physical, lanes });
        }
    }
}
