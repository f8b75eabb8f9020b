//! Uniform branches that may run with no lane switched on.
//!
//! A kill, or the end of whole-quad mode, can switch off the last lane of a divergent branch, and the wave then runs on to
//! the end of that branch. The vector unit writes nothing meanwhile, and its comparisons are false. LLVM would keep all that
//! a loop carries in vector registers, and so never leave the loop. What steers such a branch must be scalar.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{hide_from_users, scalar_class, select_phi};
use crate::legalize::Refusal;
use crate::mir::Opcode::*;
use crate::mir::{Base, Block, Function, Inst, LaneFacts, Module, Reg, Ty, Variance};
use crate::targets::amdgpu::abi::Abi;
use crate::targets::amdgpu::uniformity::{Uniformity, Waves, intrinsic_name};

const CONSTANT_SPACES: [u32; 2] = [4, 6];

type Definitions = SecondaryMap<Reg, Option<(Block, Inst)>>;

pub(super) fn keep_scalar_without_lanes(
    function: &mut Function,
    module: &Module,
    uniformity: &Uniformity,
) -> Result<(), Refusal> {
    let branches = parted_branches(function, uniformity);
    if branches.is_empty() || !may_lose_lanes(function, module) {
        return Ok(());
    }
    let mut definitions = Definitions::new();
    for &block in function.layout() {
        for &inst in &function.block(block).insts {
            function
                .results(inst)
                .for_each(|def| definitions[def] = Some((block, inst)));
        }
    }
    let scalars = Uniformity::new(function, &ScalarUnit(&definitions));
    let (scalar, vector): (Vec<_>, Vec<_>) = branches
        .into_iter()
        .partition(|&(_, condition)| scalars.is_uniform(condition));

    let mut seen = EntitySet::new();
    for (branch, condition) in vector {
        let is_carried = |&(block, phi): &(Block, Inst)| {
            let mut sources = function.args(phi).iter().filter_map(|arg| arg.block());
            sources.any(|from| uniformity.dominates(block, from))
        };
        if phis_behind(function, &definitions, condition, &mut seen)
            .iter()
            .any(is_carried)
        {
            let reason = "this branch may run with no lane switched on, and LLVM would count its loop in vector registers";
            return Err(Refusal::stated(branch, reason));
        }
    }
    seen.clear();
    for (_, condition) in scalar {
        for (block, phi) in phis_behind(function, &definitions, condition, &mut seen) {
            // For some users, LLVM's bank selector mistakes an operand that has a class and no bank.
            hide_from_users(function, block, &[phi]);
            let ty = function.results(phi).next().map(|def| function.ty(def));
            select_phi(function, phi, &scalar_class(ty.unwrap_or(Ty::S32)));
        }
    }
    Ok(())
}

/// The plain branches that run while some lanes wait, each with its condition.
fn parted_branches(function: &Function, uniformity: &Uniformity) -> Vec<(Inst, Reg)> {
    let blocks = function.layout().iter();
    let parted = blocks.filter(|&&block| uniformity.is_parted(block));
    let ends = parted.flat_map(|&block| function.block(block).insts.iter().rev().take(2));
    ends.filter(|&&inst| function.inst(inst).opcode == Brcond)
        .filter_map(|&inst| Some((inst, function.args(inst).first()?.reg()?)))
        .collect()
}

fn may_lose_lanes(function: &Function, module: &Module) -> bool {
    let kills = |inst| matches!(intrinsic_name(function, inst), Some("kill" | "wqm.demote"));
    Abi { module, function }.is_pixel_shader() || function.insts().any(kills)
}

/// The PHIs that `value` is computed from, apart from those behind a register in `seen`.
fn phis_behind(
    function: &Function,
    definitions: &Definitions,
    value: Reg,
    seen: &mut EntitySet<Reg>,
) -> Vec<(Block, Inst)> {
    let mut phis = Vec::new();
    let mut pending = vec![value];
    while let Some(reg) = pending.pop() {
        let is_open = !Waves.is_shared(function, reg) && seen.insert(reg);
        let Some((block, inst)) = definitions[reg].filter(|_| is_open) else {
            continue;
        };
        if function.is_phi(inst) {
            phis.push((block, inst));
        } else if Waves.variance(function, inst) == Variance::Uniform {
            continue;
        }
        pending.extend(function.args(inst).iter().filter_map(|arg| arg.reg()));
    }
    phis
}

/// Makes the analysis find the values that LLVM surely computes in the scalar unit, by calling all others divergent.
struct ScalarUnit<'a>(&'a Definitions);

impl ScalarUnit<'_> {
    fn has(&self, function: &Function, inst: Inst) -> bool {
        let registers = || function.operands(inst).iter().filter_map(|it| it.reg());
        let is_narrow = || registers().all(|reg| matches!(function.ty(reg), Ty::S1 | Ty::S32));
        let has_words = || registers().all(|reg| function.ty(reg).lane().bits() != 16);
        let is_left_shift =
            |reg: Reg| self.0[reg].is_some_and(|(_, maker)| function.inst(maker).opcode == Shl);
        let data = function.inst(inst);
        match data.opcode {
            Constant | ImplicitDef | Freeze | Trunc | Zext | Sext | Anyext | SextInreg => true,
            MergeValues | UnmergeValues | BuildVector | Bitcast => has_words(),
            Inttoptr | Ptrtoint | PtrAdd | Shl | Lshr | Ashr | And | Xor => has_words(),
            Add | Sub | Mul | Smin | Smax | Umin | Umax | Icmp | Select => is_narrow(),
            Ubfx | Sbfx => is_narrow(),
            // LLVM's combiner may make a funnel shift, which only the vector unit has.
            Or => {
                is_narrow()
                    && !function
                        .args(inst)
                        .iter()
                        .filter_map(|it| it.reg())
                        .any(is_left_shift)
            }
            Copy => function
                .results(inst)
                .all(|def| function.reg(def).class.is_none()),
            Load => data.mem().map(|mem| function.mem(mem)).is_some_and(|mem| {
                let is_plain = !mem.is_atomic() && mem.align() >= 4 && mem.base != Base::Unknown;
                is_plain && CONSTANT_SPACES.contains(&mem.space)
            }),
            Target => function.opcode_name(inst) == "G_AMDGPU_S_BUFFER_LOAD",
            _ => false,
        }
    }
}

impl LaneFacts for ScalarUnit<'_> {
    fn variance(&self, function: &Function, inst: Inst) -> Variance {
        match Waves.variance(function, inst) {
            Variance::ByOperands if !self.has(function, inst) => Variance::Divergent,
            variance => variance,
        }
    }

    fn is_shared(&self, function: &Function, reg: Reg) -> bool {
        Waves.is_shared(function, reg)
    }

    fn waiting_place(&self, function: &Function, block: Block) -> Option<Block> {
        Waves.waiting_place(function, block)
    }
}
