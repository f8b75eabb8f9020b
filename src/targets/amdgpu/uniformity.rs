//! What the uniformity analysis must know of AMD's GPUs. An intrinsic or opcode that no list names is divergent.
//!
//! The structurizer has run, so lanes part only at `SI_IF`, `SI_ELSE` and `SI_LOOP`.

use super::abi::{FLAT, PRIVATE};
pub(super) use crate::mir::Uniformity;
use crate::mir::{Block, Effects, Function, Inst, LaneFacts, Opcode, Operand, Reg, Ty, Variance};

/// Intrinsics that give one value to the whole wave, whatever they read. Names follow `llvm.amdgcn.`, and a trailing
/// `*` makes a prefix.
#[rustfmt::skip]
const UNIFORM_INTRINSICS: &[&str] = &[
    "if.break", "readfirstlane", "readlane", "ballot", "icmp", "fcmp", "wave.reduce.*",
    "s.getreg", "s.getpc", "s.memtime", "s.memrealtime", "s.sendmsg.rtn", "s.get.*", "s.barrier.signal.isfirst",
    "s.wqm", "s.quadmask", "s.bitreplicate", "pops.exiting.wave.id", "groupstaticsize", "reloc.constant",
    "workgroup.id.*", "cluster.id.*", "cluster.workgroup.*", "wave.id", "wavefrontsize", "lds.kernel.id",
    "kernarg.segment.ptr", "implicitarg.ptr", "implicit.buffer.ptr", "dispatch.ptr", "dispatch.id", "queue.ptr",
];

/// Intrinsics whose result in a lane is a function of that lane's operands.
#[rustfmt::skip]
const LANEWISE_INTRINSICS: &[&str] = &[
    "rcp*", "rsq*", "sqrt", "exp2", "log", "log.clamp", "sin", "cos", "tanh", "fract", "frexp.*", "trig.preop",
    "div.*", "fdiv.fast", "fmul.legacy", "fma.legacy", "fmad.ftz", "fmed3", "class", "cube*", "cvt.*",
    "mul.*", "mulhi.*", "sbfe", "ubfe", "sffbh", "alignbyte", "perm", "bitop3", "lerp", "prng.b32",
    "sad.*", "msad.*", "qsad.*", "mqsad.*", "sat.pk4.*", "ashr.pk.*", "add.m*", "pk.add.m*",
    "fdot2*", "sdot*", "udot*", "sudot*", "dot4.*",
    "is.private", "is.shared", "make.buffer.rsrc", "s.buffer.load",
];

/// These conversions take their scale from other lanes.
const CROSS_LANE_INTRINSICS: &[&str] = &["cvt.scale.*"];

/// As [`LANEWISE_INTRINSICS`], for the target's opcodes. A buffer is not among them: its descriptor may add the lane's
/// number to the address.
#[rustfmt::skip]
const LANEWISE_OPCODES: &[&str] = &[
    "G_AMDGPU_FFB*", "G_AMDGPU_RCP_IFLAG", "G_AMDGPU_FMIN_LEGACY", "G_AMDGPU_FMAX_LEGACY", "G_AMDGPU_CVT_*",
    "G_AMDGPU_SMED3", "G_AMDGPU_UMED3", "G_AMDGPU_FMED3", "G_AMDGPU_CLAMP", "G_AMDGPU_MAD_*",
    "G_AMDGPU_S_MUL_*", "G_AMDGPU_S_BUFFER_LOAD*", "G_AMDGPU_WAVE_ADDRESS", "IMPLICIT_DEF", "REG_SEQUENCE",
];

/// The physical registers that the wave has once.
#[rustfmt::skip]
const SCALAR_REGISTERS: &[&str] = &["sgpr*", "ttmp*", "src_*", "exec*", "vcc*", "m0", "mode", "flat_scr*"];

/// The banks and classes of such registers.
const SCALAR_CLASSES: &[&str] = &["sgpr*", "sreg_*", "ccr_sgpr_*"];

pub(super) fn is_listed(list: &[&str], name: &str) -> bool {
    list.iter().any(|entry| match entry.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == *entry,
    })
}

/// The name of the intrinsic that `inst` calls, after `llvm.amdgcn.`.
pub(super) fn intrinsic_name(function: &Function, inst: Inst) -> Option<&str> {
    function.intrinsic(inst)?.strip_prefix("llvm.amdgcn.")
}

impl Uniformity {
    pub(super) fn of(function: &Function) -> Uniformity {
        Uniformity::new(function, &Waves)
    }
}

pub(super) struct Waves;

impl LaneFacts for Waves {
    fn variance(&self, function: &Function, inst: Inst) -> Variance {
        use Opcode::*;
        let data = function.inst(inst);
        let is_by_operands = match data.opcode {
            // The structurizer leaves a plain branch only where the whole wave goes one way.
            _ if function.defs(inst).is_empty() => return Variance::Uniform,
            Readcyclecounter | Readsteadycounter | Stacksave => return Variance::Uniform,
            GetFpenv | GetFpmode | GetRounding => return Variance::Uniform,
            opcode if opcode.is_intrinsic() => return intrinsic_variance(function, inst),
            Target => is_listed(LANEWISE_OPCODES, function.opcode_name(inst)),
            Copy => !copies_from_lanes(function, inst),
            // From gfx1250 on, the flat address of a private object holds the lane's number.
            AddrspaceCast => {
                let source = function.args(inst)[0].reg();
                source.is_some_and(|source| function.ty(source).space() != PRIVATE)
            }
            opcode => match opcode.effects() {
                Effects::Pure | Effects::Lanewise | Effects::Strict => true,
                // One private address is another place in each lane, and a flat address may be private.
                Effects::Load => {
                    let space = data.mem().map(|mem| function.mem(mem).space);
                    !matches!(space, None | Some(FLAT | PRIVATE))
                }
                Effects::Store | Effects::Branch | Effects::Other => false,
            },
        };
        match is_by_operands {
            true => Variance::ByOperands,
            false => Variance::Divergent,
        }
    }

    /// An `s1` in a scalar class is a mask, with a bit for each lane.
    fn is_shared(&self, function: &Function, reg: Reg) -> bool {
        let class = function.reg(reg).class;
        !class.is_none() && function.ty(reg) != Ty::S1 && is_listed(SCALAR_CLASSES, class.as_str())
    }

    fn waiting_place(&self, function: &Function, block: Block) -> Option<Block> {
        let data = function.block(block);
        // At most a `G_BR` follows the branch.
        data.insts.iter().rev().take(2).find_map(|&inst| {
            let target = || function.args(inst).iter().find_map(|arg| arg.block());
            match function.opcode_name(inst) {
                "SI_IF" | "SI_ELSE" => target(),
                "SI_LOOP" => {
                    let mut successors = data.successors.iter().map(|successor| successor.block);
                    successors.find(|&successor| Some(successor) != target())
                }
                _ => None,
            }
        })
    }
}

fn intrinsic_variance(function: &Function, inst: Inst) -> Variance {
    match intrinsic_name(function, inst) {
        Some(name) if is_listed(UNIFORM_INTRINSICS, name) => Variance::Uniform,
        Some(name) if is_listed(CROSS_LANE_INTRINSICS, name) => Variance::Divergent,
        Some(name) if is_listed(LANEWISE_INTRINSICS, name) => Variance::ByOperands,
        _ => Variance::Divergent,
    }
}

/// Whether `copy` reads a vector register, or takes a scalar register for a lane mask.
fn copies_from_lanes(function: &Function, copy: Inst) -> bool {
    let gives_truth = function.results(copy).any(|def| function.ty(def) == Ty::S1);
    match function.args(copy).first() {
        Some(&Operand::Reg(source, _)) => gives_truth && function.ty(source) != Ty::S1,
        Some(&Operand::Physical(name, _)) => {
            gives_truth || !is_listed(SCALAR_REGISTERS, name.as_str())
        }
        _ => true,
    }
}
