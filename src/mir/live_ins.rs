//! The physical registers that are live into a function and into its blocks.

use super::{Block, Function, Reg};

/// A physical register that holds an input of the function.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct LiveIn {
    /// Without the `$`.
    pub physical: String,
    /// The virtual register that it is copied to.
    pub reg: Option<Reg>,
}

impl Function {
    /// The function's live-ins. See also [`block_live_ins`](Self::block_live_ins).
    pub fn live_ins(&self) -> Vec<LiveIn> {
        self.loaded_live_ins().clone()
    }

    /// Lists `physical` (without its `$`) among the function's live-ins and the entry block's, once, with `reg` as its
    /// virtual register. The caller adds the copy.
    pub fn add_live_in(&mut self, physical: &str, reg: Option<Reg>) {
        let mut listed = self.loaded_live_ins().iter();
        let index = listed.position(|entry| entry.physical == physical);
        if let Some(reg) = reg {
            self.regs[reg].in_header = true;
        }
        let list = self.header.live_ins.edit();
        match index {
            Some(index) => list[index].reg = reg.or(list[index].reg),
            None => list.push(LiveIn {
                physical: physical.to_owned(),
                reg,
            }),
        }
        if let Some(&entry) = self.layout.first() {
            self.add_block_live_in(entry, physical);
        }
    }

    /// The physical registers that are live into `block`, without their `$` and lane masks.
    pub fn block_live_ins(&self, block: Block) -> impl Iterator<Item = &str> {
        let list = self.text(self.blocks[block].live_ins).split(',');
        list.filter_map(|item| item.trim_ascii().strip_prefix('$')?.split(':').next())
    }

    /// Makes `physical` (without its `$`) live into `block`, unless it is.
    pub fn add_block_live_in(&mut self, block: Block, physical: &str) {
        if self.block_live_ins(block).any(|name| name == physical) {
            return;
        }
        let longer = match self.text(self.blocks[block].live_ins) {
            "" => format!("${physical}"),
            listed => format!("{listed}, ${physical}"),
        };
        self.blocks[block].live_ins = self.add_text(&longer);
    }

    fn loaded_live_ins(&self) -> &Vec<LiveIn> {
        let live_ins = &self.header.live_ins;
        live_ins.get(self, |from, it| from.live_ins(it))
    }
}
