//! Branches, jump tables, and edges that leave from a call.

use super::calls::{external_symbol, has_register_mask};
use crate::mir::{Block, Function, Inst, JumpTableKind, Opcode, Symbol, SymbolKind, Ty};
use crate::semantics::program::{Area, Hint};
use crate::semantics::{Step, Value};

/// The room that each block takes among the addresses of code.
const BLOCK_BYTES: u64 = 4;

/// False for any other instruction.
pub(super) fn define(step: &Step) -> bool {
    let block = |index: usize| step.operands().get(index)?.block();
    match (step.opcode(), block(0), block(1)) {
        (Opcode::Br, Some(to), _) => step.branch_if(step.constant(Ty::S1, 1), to),
        (Opcode::Brcond, _, Some(to)) => step.branch_if(step.arg(0), to),
        (Opcode::Br | Opcode::Brcond, ..) => step.graph.mistyped(()),
        (Opcode::Brindirect, ..) => step.branch_to(step.arg(0)),
        (Opcode::Brjt, ..) => {
            step.branch_to(step.jump_table_target(step.symbol(1), step.arg(2), Ty::S64))
        }
        _ => return false,
    }
    true
}

/// The call of `block` that may throw, with the landing pad to which it then goes. It is the last call before the
/// block's last `EH_LABEL`.
pub(in crate::semantics) fn invoke(function: &Function, block: Block) -> Option<(Inst, Block)> {
    let data = function.block(block);
    let mut successors = data.successors.iter().map(|successor| successor.block);
    let pad = successors.find(|&successor| function.is_landing_pad(successor))?;
    let is_label = |&inst: &Inst| function.opcode_name(inst) == "EH_LABEL";
    let end = data.insts.iter().rposition(is_label);
    let may_throw = |&&inst: &&Inst| {
        has_register_mask(function, inst) && external_symbol(function, inst).is_none()
    };
    let before = &data.insts[..end.unwrap_or(data.insts.len())];
    Some((*before.iter().rfind(may_throw)?, pad))
}

impl<'g> Step<'g> {
    /// Jumps to `address`, which came from a jump table or is that of a block whose address was taken.
    pub(crate) fn branch_to(&self, address: Value<'g>) {
        let block = self.state.borrow().block;
        let successors = block.map_or(&[][..], |block| &self.function.block(block).successors);
        let has_tables = self.function.jump_tables().next().is_some();
        for successor in successors.iter().filter(|_| has_tables) {
            let start = address.bits.like(self.block_address(successor.block));
            let is_there = self.derived(address.bits.eq(start), &[address]);
            self.branch_if(is_there, successor.block);
        }
        // Which block any other address names is not known, but it is the same one in both functions.
        let bits = vec![Ty::S1; successors.len()];
        let is_taken = self.observe("an indirect jump", &[address], &bits);
        for (successor, is_taken) in successors.iter().zip(is_taken) {
            self.branch_if(is_taken, successor.block);
        }
        self.abort();
    }

    /// The address, as a `ty`, of the block at `index` in a table such as `%jump-table.0`.
    pub(crate) fn jump_table_target(
        &self,
        table: Option<Symbol>,
        index: Value<'g>,
        ty: Ty,
    ) -> Value<'g> {
        let entries = match table.map(|symbol| symbol.kind) {
            Some(SymbolKind::JumpTable(id)) => self.jump_table_entries(id),
            _ => &[],
        };
        if entries.is_empty() {
            self.refuse("the function has no such jump table");
            return self.undefined(ty);
        }
        let count = entries.len() as u64;
        self.hint(index, Hint::Below(count));
        let is_inside = self.derived(index.bits.below(count), &[index]);
        self.require(is_inside, "reads past the end of its jump table");
        let address = |&block: &Block| self.constant(ty, self.block_address(block));
        self.choose_among(entries.iter().map(address).collect(), index)
    }

    /// What a jump table at `address` holds; nothing for a kind that only the target can read.
    pub(super) fn jump_table_contents(&self, id: u32, address: u64) -> Vec<Value<'g>> {
        let (bits, origin) = match self.function.jump_table_kind() {
            JumpTableKind::BlockAddress => (self.pointer_ty().bits(), 0),
            JumpTableKind::Custom32 => (32, 0),
            JumpTableKind::LabelDifference32 => (32, address),
            JumpTableKind::LabelDifference64 => (64, address),
            _ => return Vec::new(),
        };
        let entry = |&block: &Block| {
            let distance = self.block_address(block).wrapping_sub(origin);
            self.constant(Ty::scalar(bits), distance)
        };
        self.jump_table_entries(id).iter().map(entry).collect()
    }

    pub(super) fn jump_table_entries(&self, id: u32) -> &'g [Block] {
        let table = self.function.jump_tables().find(|table| table.0 == id);
        table.map_or(&[], |table| table.1)
    }

    fn block_address(&self, block: Block) -> u64 {
        Area::Code.range(self.pointer_ty().bits()).start + BLOCK_BYTES * u64::from(block.as_u32())
    }
}
