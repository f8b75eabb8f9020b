//! What ordering for pressure must know of AMD's GPUs. An opcode that no list names may read or change `exec`, or be
//! bound to its place.

use crate::mir::{Editor, InstData, NameSet, Opcode, Operand, Reg, name};
use crate::passes::pressure::{self, Facts, Role};
use crate::pipeline::Context;
use crate::targets::amdgpu::abi::PRIVATE;
use crate::targets::amdgpu::uniformity::Uniformity;

/// Arithmetic of the vector unit: each lane's result depends on that lane's sources alone.
#[rustfmt::skip]
pub(super) static VECTOR_ARITHMETIC: NameSet = NameSet::after("V_", &[
    "ADD_*", "ADD3_*", "SUB_*", "MUL_*", "FMA_*", "MAD_*", "XAD_*", "PK_*",
    "MAX_*", "MIN3_*", "MAX3_*", "MED3_*",
    "AND_*", "OR3_*", "XOR3_*", "BFI_*", "BITOP3_*", "PERM_*",
    "LSHL_*", "LSHLREV_*", "LSHRREV_*", "ASHRREV_*",
]);

#[rustfmt::skip]
static GENERIC_ARITHMETIC: NameSet = NameSet::after("G_AMDGPU_", &[
    "FFBH_U32", "FFBL_B32", "RCP_IFLAG", "FMIN_LEGACY", "FMAX_LEGACY",
    "CVT_F32_UBYTE*", "SMED3", "FMED3", "MAD_U64_U32", "MAD_I64_I32",
]);

static SCALAR_MOVES: NameSet = NameSet::new(&["S_MOV_B32", "S_MOV_B64"]);

#[rustfmt::skip]
static PLAIN_ACCESSES: NameSet = NameSet::after("G_AMDGPU_", &[
    "BUFFER_*", "TBUFFER_*", "S_BUFFER_LOAD*", "INTRIN_IMAGE_*", "ATOMIC_CMPXCHG*",
]);

static STEADY_REGISTERS: NameSet = NameSet::new(&["exec", "mode", "noreg"]);

static FACTS: Facts = Facts {
    computations: &[&VECTOR_ARITHMETIC, &GENERIC_ARITHMETIC, &SCALAR_MOVES],
    plain_accesses: &PLAIN_ACCESSES,
    steady_registers: &STEADY_REGISTERS,
    stack_space: PRIVATE,
};

pub(super) fn lower_pressure(editor: &mut Editor, context: &Context) {
    let uniformity = Uniformity::shared(editor, context);
    // A word of a vector register counts twice as much as one of a scalar register.
    let cost = |reg: Reg, bits: u32| bits.div_ceil(32) << u32::from(!uniformity.is_uniform(reg));
    pressure::lower(editor, &FACTS, cost);
    add_fences(editor);
}

/// Given hundreds of instructions at once, LLVM's scheduler takes all the registers that it may, and the allocator then
/// needs more. So a long run of arithmetic is cut by `SCHED_BARRIER`s, which become no code. Each stands a whole run
/// after the last access.
fn add_fences(editor: &mut Editor) {
    const RUN: usize = 64;
    let mut places = Vec::new();
    let blocks = editor.layout().iter().map(|&block| editor.block(block));
    for block in blocks.filter(|block| block.insts.len() >= RUN) {
        let mut run = 0;
        for &inst in &block.insts {
            let data = editor.inst(inst);
            match FACTS.role(editor, inst) {
                Role::Debug => {}
                Role::Free if data.mem().is_none() => {
                    run += usize::from(data.opcode != Opcode::Copy)
                }
                _ => run = 0,
            }
            // A copy must stay beside the instruction that it feeds, so the fence goes before a generic one.
            if run >= RUN && data.opcode.is_generic() {
                places.push(inst);
                run = 0;
            }
        }
    }
    let fence = InstData::target(name!("SCHED_BARRIER"));
    for place in places {
        editor.insert(place, fence, &[], &[Operand::Imm(0)]);
    }
}
