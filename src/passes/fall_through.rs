//! Drops the jump after a conditional branch, where one of the two leads to the next block.
//!
//! LLVM's translator always makes both, and at -O0 no later pass drops either. A jump by itself stays, as a debugger may
//! have no other place to stop for its line.
//!
//! At -O0, no later pass needs the editor's tables, which would cost three times as much as this pass.

use cranelift_entity::{EntityRef, EntitySet};

use super::Context;
use crate::mir::{Block, Editor, Function, Inst, Opcode, Operand, Reg};

struct Shortener<'f> {
    function: &'f mut Function,
    /// By register: how many operands name it, those of debug instructions aside. It may be too many.
    mentions: Vec<u32>,
    debug_insts: Vec<Inst>,
    /// The constants of one bit that are true.
    truths: EntitySet<Reg>,
    /// The conditions that no longer have their old values.
    turned: EntitySet<Reg>,
}

pub(crate) fn fall_through(editor: &mut Editor, _: &Context) {
    if editor.layout().len() < 2 {
        return;
    }
    editor.lend(|function| {
        let mut shortener = Shortener::new(function);
        for index in 1..shortener.function.layout().len() {
            let layout = shortener.function.layout();
            shortener.shorten(layout[index - 1], layout[index]);
        }
        shortener.mend_debug_values();
    });
}

impl Shortener<'_> {
    /// It goes through the pools, as a walk by blocks takes far longer. So it also counts what earlier passes dropped.
    fn new(function: &mut Function) -> Shortener<'_> {
        let no_register = function.reg_count();
        let mut mentions = vec![0; no_register + 1];
        for operand in &function.operands {
            mentions[operand.reg().map_or(no_register, Reg::index)] += 1;
        }
        let mut debug_insts = Vec::new();
        let mut truths = EntitySet::new();
        for inst in function.insts.keys() {
            if function.is_debug(inst) {
                debug_insts.push(inst);
            } else if function.opcode(inst) == Opcode::Constant
                && let [Operand::Reg(result, _), Operand::Int { bits: 1, value: -1 }] =
                    *function.operands(inst)
            {
                truths.insert(result);
            }
        }
        for reg in debug_insts.iter().flat_map(|&it| function.sources(it)) {
            mentions[reg.index()] -= 1;
        }
        Shortener {
            function,
            mentions,
            debug_insts,
            truths,
            turned: EntitySet::new(),
        }
    }

    fn shorten(&mut self, block: Block, next: Block) -> Option<()> {
        let function = &*self.function;
        let [.., branch, jump] = function.block(block).insts[..] else {
            return None;
        };
        if [branch, jump].map(|it| function.opcode(it)) != [Opcode::Brcond, Opcode::Br] {
            return None;
        }
        let otherwise = function.args(jump).first()?.block()?;
        if otherwise != next {
            function
                .args(branch)
                .get(1)?
                .block()
                .filter(|&it| it == next)?;
            let opposite = self.invert(function.arg(branch, 0)?, block)?;
            let turned = [opposite.into(), otherwise.into()];
            self.function.operands_mut(branch).copy_from_slice(&turned);
        }
        self.function.block_mut(block).insts.pop();
        Some(())
    }

    /// The opposite of the condition of the branch that ends `block`. `None` unless that costs nothing.
    fn invert(&mut self, condition: Reg, block: Block) -> Option<Reg> {
        let function = &*self.function;
        // Its definition and the branch.
        let is_own = self.mentions[condition.index()] == 2 && !function.reg(condition).in_header;
        if !is_own || function.ty(condition).bits() != 1 {
            return None;
        }
        let place = self.place_of_definition(condition, block)?;
        let maker = function.block(block).insts[place];
        let opposite = match (function.opcode(maker), function.args(maker)) {
            (Opcode::Icmp | Opcode::Fcmp, &[Operand::Predicate(predicate), ..]) => {
                self.function.operands_mut(maker)[1] = predicate.inverse().into();
                condition
            }
            (Opcode::Xor, &[Operand::Reg(opposite, _), Operand::Reg(mask, _)])
                if self.truths.contains(mask) =>
            {
                self.function.block_mut(block).insts.remove(place);
                opposite
            }
            _ => return None,
        };
        self.turned.insert(condition);
        Some(opposite)
    }

    fn place_of_definition(&self, reg: Reg, block: Block) -> Option<usize> {
        let insts = &self.function.block(block).insts;
        (insts.iter()).rposition(|&inst| self.function.result(inst) == Some(reg))
    }

    /// A debug value of an old condition must not see the new one.
    fn mend_debug_values(&mut self) {
        for &inst in &self.debug_insts {
            for place in 0..self.function.operands(inst).len() {
                let reg = self.function.operands(inst)[place].reg();
                if reg.is_some_and(|it| self.turned.contains(it)) {
                    self.function.operands_mut(inst)[place] = Operand::NO_REGISTER;
                }
            }
        }
    }
}
