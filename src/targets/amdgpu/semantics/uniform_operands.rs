//! Operands that go to the scalar unit or through `m0`, and so must be the same in all lanes. A compiler may take them
//! from any running lane.

use crate::semantics::Step;

/// Which of an instruction's register operands are meant.
#[derive(Clone, Copy)]
enum Which {
    All,
    Nth(usize),
    Last(usize),
}

/// Each with how names start, without `llvm.amdgcn.`.
const RULES: [(Which, &[&str]); 5] = [
    (
        Which::All,
        &[
            "s.sendmsg",
            "s.ttracedata",
            "s.sleep.var",
            "s.barrier.",
            "s.wakeup.barrier",
            "s.get.barrier.state",
            "s.get.named.barrier.state",
            "s.wqm",
            "s.quadmask",
            "s.bitreplicate",
            "s.prefetch.data",
            "s.buffer.prefetch.data",
            "G_AMDGPU_S_BUFFER_PREFETCH",
            "tensor.",
        ],
    ),
    (
        Which::Last(1),
        &[
            "interp.p1",
            "interp.p2",
            "interp.mov",
            "exp.row",
            "permlane.idx.gen",
            "load.to.lds",
            "global.load.lds",
            "cluster.load.",
            "ds.append",
            "ds.consume",
            "ds.gws.",
            "lds.direct.load",
            "lds.param.load",
        ],
    ),
    (
        Which::Last(2),
        &[
            "permlane.bcast",
            "permlane.up",
            "permlane.down",
            "permlane.xor",
        ],
    ),
    (Which::Nth(0), &["ds.ordered."]),
    (
        Which::Nth(1),
        &[
            "raw.buffer.load.lds",
            "raw.ptr.buffer.load.lds",
            "struct.buffer.load.lds",
            "struct.ptr.buffer.load.lds",
        ],
    ),
];

pub(super) fn require(step: &Step, name: &str) {
    let is_generic = step.opcode().is_generic() && !step.opcode().is_intrinsic();
    if is_generic || step.wave_size().is_none() {
        return;
    }
    let applies = |rule: &&(Which, &[&str])| rule.1.iter().any(|start| name.starts_with(start));
    let Some(&(which, _)) = RULES.iter().find(applies) else {
        return;
    };
    let operands = super::buffers::registers(step);
    let places = match which {
        Which::All => 0..operands.len(),
        Which::Nth(place) => place..place + 1,
        Which::Last(count) => operands.len().saturating_sub(count)..operands.len(),
    };
    for &operand in operands.get(places).unwrap_or_default() {
        step.require_uniform(operand);
    }
}
