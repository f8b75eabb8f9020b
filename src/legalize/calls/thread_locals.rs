//! Moving the addresses of thread-local variables to their users.
//!
//! LLVM's translator leaves every global, and every constant expression of one, at the start of the function. Making a
//! thread-local address may call the loader, or read a thread pointer that is not there yet. So each block that uses one
//! gets its own, just before its first user there, which as a rule is `llvm.threadlocal.address`.

use hashbrown::HashMap;

use crate::mir::{Block, Effects, Function, Inst, Module, Opcode, Operand, Reg};

/// Each block repeats the expressions that it needs, so what lies deeper in one stays where it is.
const MAX_DEPTH: u32 = 16;

/// What was done to a function.
#[derive(Default)]
pub(crate) struct Moved {
    /// They still stand in the entry block, but only debug instructions name their results.
    pub originals: Vec<Inst>,
    /// Each block's instructions as they were.
    blocks: Vec<(Block, Vec<Inst>)>,
}

impl Moved {
    pub fn undo(self, function: &mut Function) {
        for (block, insts) in self.blocks {
            function.blocks[block].insts = insts;
        }
    }
}

pub(crate) fn move_to_users(function: &mut Function, module: &Module) -> Moved {
    if !module.has_thread_locals {
        return Moved::default();
    }
    let addresses = addresses_in_entry(function, module);
    if addresses.is_empty() {
        return Moved::default();
    }
    let mut originals: Vec<Inst> = addresses.values().map(|address| address.inst).collect();
    originals.sort();
    let blocks: Vec<_> = (function.layout.iter())
        .map(|&block| (block, function.blocks[block].insts.clone()))
        .collect();
    let mut mover = Mover {
        function,
        addresses,
        copies: HashMap::new(),
        output: Vec::new(),
    };
    mover.run();
    Moved { originals, blocks }
}

/// A thread-local variable's address, or a constant expression of one.
#[derive(Clone, Copy)]
struct Address {
    inst: Inst,
    depth: u32,
}

fn addresses_in_entry(function: &Function, module: &Module) -> HashMap<Reg, Address> {
    use Opcode::*;
    let mut addresses: HashMap<Reg, Address> = HashMap::new();
    let Some(&entry) = function.layout.first() else {
        return addresses;
    };
    for &inst in &function.blocks[entry].insts {
        let &[Operand::Reg(result, _)] = function.defs(inst) else {
            continue;
        };
        let args = function.args(inst);
        let depth = match function.inst(inst).opcode {
            GlobalValue => (args.first())
                .and_then(|&symbol| function.global_of(symbol, module)?.thread_local)
                .map(|_| 0),
            // All that a constant expression can become.
            Copy | PtrAdd | Ptrtoint | Inttoptr | AddrspaceCast | Bitcast | Trunc | Add | Sub
            | Xor | BuildVector => {
                let depth_of = |arg: &Operand| Some(addresses.get(&arg.reg()?)?.depth + 1);
                args.iter().filter_map(depth_of).max()
            }
            _ => None,
        };
        let is_pinned = function.reg(result).in_header || !function.reg(result).class.is_none();
        if let Some(depth) = depth.filter(|&depth| depth <= MAX_DEPTH && !is_pinned) {
            addresses.insert(result, Address { inst, depth });
        }
    }
    addresses
}

struct Mover<'f> {
    function: &'f mut Function,
    addresses: HashMap<Reg, Address>,
    /// The register that holds an address in a block.
    copies: HashMap<(Block, Reg), Reg>,
    /// The new instructions of the block in hand.
    output: Vec<Inst>,
}

impl Mover<'_> {
    fn run(&mut self) {
        let layout = self.function.layout.clone();
        let phi_inputs = self.phi_inputs();
        for &block in &layout {
            self.visit_block(block, phi_inputs.get(&block).map_or(&[], Vec::as_slice));
        }
        // Only now has every block made what the PHIs read.
        for &block in &layout {
            for index in 0..self.function.blocks[block].insts.len() {
                let inst = self.function.blocks[block].insts[index];
                if self.function.inst(inst).opcode == Opcode::Phi {
                    self.function.blocks[block].insts[index] = self.with_copied_inputs(inst);
                }
            }
        }
    }

    /// The addresses that PHIs read at the end of each block.
    fn phi_inputs(&self) -> HashMap<Block, Vec<Reg>> {
        let mut inputs: HashMap<Block, Vec<Reg>> = HashMap::new();
        let is_phi = |&inst: &Inst| self.function.inst(inst).opcode == Opcode::Phi;
        for phi in self.function.insts().filter(is_phi) {
            for (value, from) in self.function.incoming(phi) {
                if self.addresses.contains_key(&value) {
                    inputs.entry(from).or_default().push(value);
                }
            }
        }
        inputs
    }

    fn visit_block(&mut self, block: Block, phi_inputs: &[Reg]) {
        let insts = self.function.blocks[block].insts.clone();
        let is_branch = |&inst: &Inst| {
            let opcode = self.function.inst(inst).opcode;
            opcode.effects() == Effects::Branch
        };
        let exit = (self.function.start_of_early_exit(block))
            .or_else(|| insts.iter().position(is_branch))
            .unwrap_or(insts.len());
        let (body, ending) = insts.split_at(exit);
        for &inst in body {
            self.place(block, inst);
        }
        for &address in phi_inputs {
            self.copy_in(block, address);
        }
        // Nothing may stand among the instructions that leave the block.
        for &inst in ending {
            self.with_copied_operands(block, inst);
        }
        for &inst in ending {
            self.place(block, inst);
        }
        self.function.blocks[block].insts = std::mem::take(&mut self.output);
    }

    fn place(&mut self, block: Block, inst: Inst) {
        let is_original = |result: Reg| self.addresses.contains_key(&result);
        let stays = self.function.inst(inst).opcode == Opcode::Phi
            || self.function.is_debug(inst)
            || self.function.results(inst).any(is_original);
        let inst = match stays {
            true => inst,
            false => self.with_copied_operands(block, inst),
        };
        self.output.push(inst);
    }

    /// `inst`, or one like it that reads the block's own copies of addresses.
    fn with_copied_operands(&mut self, block: Block, inst: Inst) -> Inst {
        let mut args = self.function.args(inst).to_vec();
        for arg in &mut args {
            if let Operand::Reg(reg, _) = arg {
                *reg = self.copy_in(block, *reg);
            }
        }
        self.function.with_args(inst, &args)
    }

    fn with_copied_inputs(&mut self, phi: Inst) -> Inst {
        let mut args = self.function.args(phi).to_vec();
        for pair in args.chunks_mut(2) {
            if let [Operand::Reg(value, _), Operand::Block(from)] = pair {
                *value = *self.copies.get(&(*from, *value)).unwrap_or(value);
            }
        }
        self.function.with_args(phi, &args)
    }

    /// The block's own copy of `value` if that is an address, and otherwise `value`.
    fn copy_in(&mut self, block: Block, value: Reg) -> Reg {
        let Some(&Address { inst, .. }) = self.addresses.get(&value) else {
            return value;
        };
        if let Some(&copy) = self.copies.get(&(block, value)) {
            return copy;
        }
        let copy = self.function.add_reg(self.function.ty(value));
        // Noted first, as llc lets an instruction read its own result.
        self.copies.insert((block, value), copy);
        let model = self.with_copied_operands(block, inst);
        let args = self.function.args(model).to_vec();
        let data = *self.function.inst(inst);
        self.output
            .push(self.function.make_inst(data, &[copy.into()], &args));
        copy
    }
}
