//! One function of a pair, indexed for finding what a pass changed.

use std::cell::OnceCell;
use std::sync::Arc;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::mir::{Block, Cfg, Function, Inst, KnownBits, Marks, Opcode, Operand, Reg, Users};

/// What an instruction's results depend on.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum Kind {
    /// It is a debug instruction, or no path leads to it.
    #[default]
    Absent,
    /// On its operands alone.
    Pure,
    /// On the edge that was taken.
    Phi,
    /// Also on its place in its block, or it has an effect, or it may trap.
    Effect,
}

pub(super) struct Side<'f> {
    pub function: &'f Function,
    pub cfg: Arc<Cfg>,
    definitions: SecondaryMap<Reg, PackedOption<Inst>>,
    places: SecondaryMap<Inst, (Kind, PackedOption<Block>)>,
    /// For a block of the input, itself. For a new one, the block of the input that leads to it.
    heads: SecondaryMap<Block, PackedOption<Block>>,
    /// By head, those of all its blocks.
    effects: SecondaryMap<Block, Vec<Inst>>,
    /// The heads of new blocks.
    grown: EntitySet<Block>,
    /// Constants, and what is computed from them alone.
    literals: EntitySet<Reg>,
    users: OnceCell<Users>,
}

impl<'f> Side<'f> {
    /// Blocks from number `given_blocks` on are new.
    pub fn new(function: &'f Function, given_blocks: usize) -> Side<'f> {
        let mut side = Side {
            function,
            cfg: Cfg::of(function),
            definitions: SecondaryMap::with_capacity(function.reg_count()),
            places: SecondaryMap::new(),
            heads: SecondaryMap::new(),
            effects: SecondaryMap::new(),
            grown: EntitySet::new(),
            literals: EntitySet::new(),
            users: OnceCell::new(),
        };
        for index in 0..side.cfg.reachable {
            let block = side.cfg.order[index];
            let is_given = (block.as_u32() as usize) < given_blocks;
            let head = side.head(block).filter(|_| !is_given).unwrap_or(block);
            side.heads[block] = head.into();
            if !is_given {
                side.grown.insert(head);
            }
            for successor in &function.block(block).successors {
                if side.heads[successor.block].is_none() {
                    side.heads[successor.block] = head.into();
                }
            }
            for &inst in &function.block(block).insts {
                side.add(inst, block, head);
            }
        }
        side
    }

    fn add(&mut self, inst: Inst, block: Block, head: Block) {
        let function = self.function;
        let kind = kind_of(function, inst);
        self.places[inst] = (kind, block.into());
        if kind == Kind::Effect {
            self.effects[head].push(inst);
        }
        let is_literal = kind == Kind::Pure && function.sources(inst).all(|it| self.is_literal(it));
        for reg in function.results(inst) {
            self.definitions[reg] = inst.into();
            if is_literal {
                self.literals.insert(reg);
            }
        }
    }

    /// Those that a path leads to, in reverse post-order.
    pub fn blocks(&self) -> &[Block] {
        &self.cfg.order[..self.cfg.reachable]
    }

    pub fn definition(&self, reg: Reg) -> Option<Inst> {
        self.definitions[reg].expand()
    }

    /// The definition of `reg`, or else its name.
    pub fn quote(&self, reg: Reg) -> String {
        let definition = self.definition(reg).map(|inst| self.function.quote(inst));
        definition.unwrap_or_else(|| self.function.reg_name(reg))
    }

    pub fn kind(&self, inst: Inst) -> Kind {
        self.places[inst].0
    }

    pub fn block_of(&self, inst: Inst) -> Option<Block> {
        self.places[inst].1.expand()
    }

    /// `None` if no path leads to `block`.
    pub fn head(&self, block: Block) -> Option<Block> {
        self.heads[block].expand()
    }

    pub fn head_of(&self, inst: Inst) -> Option<Block> {
        self.head(self.block_of(inst)?)
    }

    pub fn effects(&self, head: Block) -> &[Inst] {
        &self.effects[head]
    }

    pub fn has_grown(&self, head: Block) -> bool {
        self.grown.contains(head)
    }

    pub fn is_literal(&self, reg: Reg) -> bool {
        self.literals.contains(reg)
    }

    /// Each input of `phi` that a path brings, with the head of the block that it comes from.
    pub fn incoming(&self, phi: Inst) -> impl Iterator<Item = (Reg, Block)> {
        let incoming = self.function.incoming(phi);
        incoming.filter_map(|(reg, from)| Some((reg, self.head(from)?)))
    }

    /// Whether `reg` is a PHI to which each trip round a loop adds something.
    pub fn is_counter(&self, reg: Reg) -> bool {
        let function = self.function;
        let is_step = |inst: Inst| {
            matches!(
                function.opcode(inst),
                Opcode::Add | Opcode::Sub | Opcode::PtrAdd
            ) && function.sources(inst).any(|source| source == reg)
        };
        let phi = self
            .definition(reg)
            .filter(|&inst| self.kind(inst) == Kind::Phi);
        let inputs = phi.into_iter().flat_map(|phi| function.sources(phi));
        inputs
            .filter_map(|input| self.definition(input))
            .any(is_step)
    }

    /// How many low bits of `counter` are zero however far it counts: those that its start and its steps all have.
    pub fn low_zeros_of_counter(&self, counter: Reg) -> u32 {
        let function = self.function;
        let ty = function.ty(counter);
        if !ty.is_scalar() || ty.bits() > 64 || !self.is_counter(counter) {
            return 0;
        }
        let term = |input: Reg| {
            let sum = self
                .definition(input)
                .filter(|&it| function.opcode(it) == Opcode::Add);
            let step = sum.filter(|&it| function.arg(it, 0) == Some(counter));
            step.and_then(|it| function.arg(it, 1)).unwrap_or(input)
        };
        let mut known = KnownBits::default();
        known.sees_phis = true;
        let inputs = self
            .definition(counter)
            .into_iter()
            .flat_map(|phi| function.sources(phi));
        let zeros = |input| {
            known
                .of(function, &|it| self.definition(it), term(input))
                .ones
                .trailing_zeros()
        };
        inputs.map(zeros).min().unwrap_or(0).min(ty.bits() - 1)
    }

    pub fn users(&self, reg: Reg) -> impl Iterator<Item = Inst> {
        let users = self.users.get_or_init(|| {
            let mut users = Users::new(self.function);
            let insts = self.function.insts();
            for inst in insts.filter(|&inst| self.kind(inst) != Kind::Absent) {
                users.add(self.function, inst);
            }
            users
        });
        users.iter(reg)
    }

    /// Whether an effect gives what no store or copy has a say in: a quotient by a constant, or an id of the machine's.
    pub fn ignores_memory(&self, effect: Inst) -> bool {
        use Opcode::*;
        let has_literal_divisor = || {
            self.function
                .arg(effect, 1)
                .is_some_and(|it| self.is_literal(it))
        };
        match self.function.opcode(effect) {
            Sdiv | Udiv | Srem | Urem => has_literal_divisor(),
            opcode => opcode == Intrinsic,
        }
    }

    /// Whether `inst` makes an undefined value, or copies one.
    pub fn gives_nothing(&self, inst: Inst) -> bool {
        let source = self
            .function
            .result(inst)
            .and_then(|reg| self.copied_from(reg));
        let maker = source.and_then(|reg| self.definition(reg)).unwrap_or(inst);
        self.function.opcode(maker) == Opcode::ImplicitDef
    }

    /// The register that `reg` is a plain copy of.
    pub fn copied_from(&self, reg: Reg) -> Option<Reg> {
        let function = self.function;
        let copy = self.definition(reg)?;
        match (function.opcode(copy), function.args(copy)) {
            (Opcode::Copy, &[Operand::Reg(source, marks)])
                if is_whole_read(marks) && function.ty(source) == function.ty(reg) =>
            {
                Some(source)
            }
            _ => None,
        }
    }
}

fn is_whole_read(marks: Marks) -> bool {
    marks.subregister().is_none() && !marks.contains(Marks::UNDEF)
}

fn kind_of(function: &Function, inst: Inst) -> Kind {
    use Opcode::*;
    let names_register = |operand: &Operand| matches!(operand, Operand::Physical(..));
    let reads_values = || function.sources(inst).next().is_some();
    let is_pure = match function.opcode(inst) {
        _ if function.is_debug(inst) => return Kind::Absent,
        _ if function.is_phi(inst) => return Kind::Phi,
        Sdiv | Udiv | Srem | Urem | Sdivrem | Udivrem | Sdivfix | Udivfix | Sdivfixsat
        | Udivfixsat | IntrinsicConvergent => false,
        // With no operand, it reads something of the machine.
        Intrinsic => reads_values(),
        Target => reads_values() && only_computes(function, inst),
        opcode => opcode.is_pure() && !function.operands(inst).iter().any(names_register),
    };
    if is_pure { Kind::Pure } else { Kind::Effect }
}

/// Whether an instruction of the target's looks like arithmetic.
fn only_computes(function: &Function, inst: Inst) -> bool {
    let is_plain = |operand: &Operand| match *operand {
        Operand::Physical(_, marks) => marks.contains(Marks::IMPLICIT) && !marks.defines(),
        Operand::Block(_) | Operand::RegisterMask(_) | Operand::Symbol(_) => false,
        _ => true,
    };
    function.result(inst).is_some()
        && function.inst(inst).mem().is_none()
        && function.operands(inst).iter().all(is_plain)
}

/// Whether two instructions are the same but for their virtual registers.
pub(super) fn have_one_shape(functions: [&Function; 2], insts: [Inst; 2]) -> bool {
    let [old, new] = functions;
    let [was, is] = [old.inst(insts[0]), new.inst(insts[1])];
    let [old_operands, new_operands] = [old.operands(insts[0]), new.operands(insts[1])];
    let mut operands = old_operands.iter().zip(new_operands);
    (was.opcode, was.flags, was.name) == (is.opcode, is.flags, is.name)
        && old_operands.len() == new_operands.len()
        && old.defs(insts[0]).len() == new.defs(insts[1]).len()
        && operands.all(|(&was, &is)| are_alike(functions, was, is))
        && (was.mems().map(|mem| old.mem(mem))).eq(is.mems().map(|mem| new.mem(mem)))
}

fn are_alike([old, new]: [&Function; 2], was: Operand, is: Operand) -> bool {
    let meaning = |marks: Marks| (marks.defines(), marks.contains(Marks::UNDEF));
    match (was, is) {
        (Operand::Reg(was, old_marks), Operand::Reg(is, new_marks)) => {
            old.ty(was) == new.ty(is)
                && meaning(old_marks) == meaning(new_marks)
                && old.subregister(old_marks) == new.subregister(new_marks)
        }
        (Operand::Physical(was, old_marks), Operand::Physical(is, new_marks)) => {
            was == is && meaning(old_marks) == meaning(new_marks)
        }
        (Operand::Symbol(_), Operand::Symbol(_)) => old.symbol(was) == new.symbol(is),
        (Operand::Mask(was), Operand::Mask(is)) => old.mask(was) == new.mask(is),
        (Operand::WideInt { .. } | Operand::WideFloat(..), _) => {
            old.quote_operand(was) == new.quote_operand(is)
        }
        _ => was == is,
    }
}
