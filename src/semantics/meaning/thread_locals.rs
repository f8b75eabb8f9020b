//! Finding a thread-local variable may take a call, which may fail. So an output may make that call only where the input
//! needs the address. LLVM's translator leaves each `G_GLOBAL_VALUE` in the entry block, and so its place says nothing.

use hashbrown::HashMap;

use crate::mir::{Block, Function, Module, Opcode, Reg, Symbol, Ty};
use crate::semantics::{Step, Value};

/// For each block, the variables whose addresses it uses, or hands to a PHI.
struct Needs(HashMap<Block, Vec<Symbol>>);

impl Needs {
    fn of(module: &Module, function: &Function) -> Needs {
        let variable = |inst| {
            let is_address = function.opcode(inst) == Opcode::GlobalValue;
            let symbol = function.symbol(*function.args(inst).first().filter(|_| is_address)?)?;
            symbol.global_in(module)?.thread_local?;
            Some((function.result(inst)?, symbol))
        };
        let variables: HashMap<Reg, Symbol> = function.insts().filter_map(variable).collect();
        let mut needs: HashMap<Block, Vec<Symbol>> = HashMap::new();
        let mut note = |reg: Reg, block: Block| {
            if let Some(&symbol) = variables.get(&reg) {
                needs.entry(block).or_default().push(symbol);
            }
        };
        for &block in function.layout().iter().filter(|_| !variables.is_empty()) {
            for &inst in &function.block(block).insts {
                if function.is_phi(inst) {
                    function
                        .incoming(inst)
                        .for_each(|(reg, from)| note(reg, from));
                } else if !function.is_debug(inst) {
                    function.sources(inst).for_each(|reg| note(reg, block));
                }
            }
        }
        Needs(needs)
    }
}

impl<'g> Step<'g> {
    /// Says that the variables that `block` needs can be found.
    pub(in crate::semantics) fn need_thread_locals(&self, block: Block) {
        let needs = self.remembered(|| Needs::of(self.module, self.function));
        for symbol in needs.0.get(&block).into_iter().flatten() {
            self.require_findable(symbol);
        }
    }

    /// As [`thread_offset`](Self::thread_offset), for an instruction that asks the runtime.
    pub(crate) fn call_for_thread_offset(&self, symbol: Option<Symbol>, ty: Ty) -> Value<'g> {
        symbol.inspect(|symbol| self.require_findable(symbol));
        self.thread_offset(symbol, ty)
    }

    fn require_findable(&self, symbol: &Symbol) {
        // An input would often be zero, as that is an edge case. This is, in one trial of eight.
        let question = format!("whether {} is there", symbol.base());
        let chance = self.opaque(&question, Ty::scalar(3), &[]);
        let is_alone = self.noise().is_zero();
        let is_there = chance.bits.any() | self.graph.bool(is_alone);
        self.require_term(
            is_there,
            "looks for a thread-local variable that need not be there",
        );
    }
}
