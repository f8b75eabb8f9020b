//! What the uniformity analysis must know of AMD's GPUs. An intrinsic or opcode that no list names is divergent.
//!
//! The structurizer has run, so lanes part only at `SI_IF`, `SI_ELSE` and `SI_LOOP`.

use super::abi::{FLAT, PRIVATE};
pub(super) use crate::mir::Uniformity;
use crate::mir::{
    Block, Effects, Function, Inst, LaneFacts, NameSet, Opcode, Operand, Reg, Ty, Variance, name,
};
use crate::pipeline::Context;

/// Intrinsics that give one value to the whole wave, whatever they read.
#[rustfmt::skip]
static UNIFORM_INTRINSICS: NameSet = NameSet::after("llvm.amdgcn.", &[
    "if.break", "readfirstlane", "readlane", "ballot", "icmp", "fcmp", "wave.reduce.*",
    "s.getreg", "s.getpc", "s.memtime", "s.memrealtime", "s.sendmsg.rtn", "s.get.*", "s.barrier.signal.isfirst",
    "s.wqm", "s.quadmask", "s.bitreplicate", "pops.exiting.wave.id", "groupstaticsize", "reloc.constant",
    "workgroup.id.*", "cluster.id.*", "cluster.workgroup.*", "wave.id", "wavefrontsize", "lds.kernel.id",
    "kernarg.segment.ptr", "implicitarg.ptr", "implicit.buffer.ptr", "dispatch.ptr", "dispatch.id", "queue.ptr",
]);

/// Intrinsics whose result in a lane is a function of that lane's operands.
#[rustfmt::skip]
static LANEWISE_INTRINSICS: NameSet = NameSet::after("llvm.amdgcn.", &[
    "rcp*", "rsq*", "sqrt", "exp2", "log", "log.clamp", "sin", "cos", "tanh", "fract", "frexp.*", "trig.preop",
    "div.*", "fdiv.fast", "fmul.legacy", "fma.legacy", "fmad.ftz", "fmed3", "class", "cube*", "cvt.*",
    "mul.*", "mulhi.*", "sbfe", "ubfe", "sffbh", "alignbyte", "perm", "bitop3", "lerp", "prng.b32",
    "sad.*", "msad.*", "qsad.*", "mqsad.*", "sat.pk4.*", "ashr.pk.*", "add.m*", "pk.add.m*",
    "fdot2*", "sdot*", "udot*", "sudot*", "dot4.*",
    "is.private", "is.shared", "make.buffer.rsrc", "s.buffer.load",
]);

/// These conversions take their scale from other lanes.
static CROSS_LANE_INTRINSICS: NameSet = NameSet::after("llvm.amdgcn.", &["cvt.scale.*"]);

/// As [`LANEWISE_INTRINSICS`], for the target's opcodes. A buffer is not among them: its descriptor may add the lane's
/// number to the address.
#[rustfmt::skip]
static LANEWISE_OPCODES: NameSet = NameSet::new(&[
    "G_AMDGPU_FFB*", "G_AMDGPU_RCP_IFLAG", "G_AMDGPU_FMIN_LEGACY", "G_AMDGPU_FMAX_LEGACY", "G_AMDGPU_CVT_*",
    "G_AMDGPU_SMED3", "G_AMDGPU_UMED3", "G_AMDGPU_FMED3", "G_AMDGPU_CLAMP", "G_AMDGPU_MAD_*",
    "G_AMDGPU_S_MUL_*", "G_AMDGPU_S_BUFFER_LOAD*", "G_AMDGPU_WAVE_ADDRESS", "IMPLICIT_DEF", "REG_SEQUENCE",
]);

/// The physical registers that the wave has once.
#[rustfmt::skip]
static SCALAR_REGISTERS: NameSet = NameSet::new(&["sgpr*", "ttmp*", "src_*", "exec*", "vcc*", "m0", "mode", "flat_scr*"]);

/// The banks and classes of such registers.
pub(super) static SCALAR_CLASSES: NameSet = NameSet::new(&["sgpr*", "sreg_*", "ccr_sgpr_*"]);

impl Uniformity {
    pub(super) fn of(function: &Function) -> Uniformity {
        Uniformity::new(function, &Waves)
    }

    /// The one that the passes of a stage share.
    pub(super) fn shared<'c>(function: &Function, context: &'c Context) -> &'c Uniformity {
        context.uniformity.get_or_init(|| Uniformity::of(function))
    }
}

pub(super) struct Waves;

impl LaneFacts for Waves {
    #[inline]
    fn variance(&self, function: &Function, inst: Inst) -> Variance {
        use Opcode::*;
        let data = function.inst(inst);
        let is_by_operands = match data.opcode {
            // The structurizer leaves a plain branch only where the whole wave goes one way.
            _ if function.defs(inst).is_empty() => return Variance::Uniform,
            Readcyclecounter | Readsteadycounter | Stacksave => return Variance::Uniform,
            GetFpenv | GetFpmode | GetRounding => return Variance::Uniform,
            opcode if opcode.is_intrinsic() => return intrinsic_variance(function, inst),
            Target => LANEWISE_OPCODES.contains(data.name),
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
        SCALAR_CLASSES.contains(function.reg(reg).class) && function.ty(reg) != Ty::S1
    }

    fn waiting_place(&self, function: &Function, block: Block) -> Option<Block> {
        let data = function.block(block);
        // At most a `G_BR` follows the branch.
        data.insts.iter().rev().take(2).find_map(|&inst| {
            let target = || function.args(inst).iter().find_map(|arg| arg.block());
            match function.inst(inst).name {
                it if it == name!("SI_IF") || it == name!("SI_ELSE") => target(),
                it if it == name!("SI_LOOP") => {
                    let mut successors = data.successors.iter().map(|successor| successor.block);
                    successors.find(|&successor| Some(successor) != target())
                }
                _ => None,
            }
        })
    }
}

fn intrinsic_variance(function: &Function, inst: Inst) -> Variance {
    match function.intrinsic_name(inst) {
        name if UNIFORM_INTRINSICS.contains(name) => Variance::Uniform,
        name if CROSS_LANE_INTRINSICS.contains(name) => Variance::Divergent,
        name if LANEWISE_INTRINSICS.contains(name) => Variance::ByOperands,
        _ => Variance::Divergent,
    }
}

/// Whether `copy` reads a vector register, or takes a scalar register for a lane mask.
fn copies_from_lanes(function: &Function, copy: Inst) -> bool {
    let gives_truth = function.results(copy).any(|def| function.ty(def) == Ty::S1);
    match function.args(copy).first() {
        Some(&Operand::Reg(source, _)) => gives_truth && function.ty(source) != Ty::S1,
        Some(&Operand::Physical(name, _)) => gives_truth || !SCALAR_REGISTERS.contains(name),
        _ => true,
    }
}
