//! The operations that move lanes, as LLVM has them on AArch64 alone.

use crate::semantics::{Step, Value};

pub(super) fn result<'g>(step: &Step<'g>) -> Option<Value<'g>> {
    let lanes_of = |index| step.arg(index).lanes().collect::<Vec<_>>();
    let ty = || step.result_ty(0);
    let count = || ty().lanes() as usize;
    let both = || [lanes_of(0), lanes_of(1)].concat();
    let alternating = || -> Vec<Value> {
        let pairs = lanes_of(0).into_iter().zip(lanes_of(1));
        pairs.flat_map(|(x, y)| [x, y]).collect()
    };
    let every_other_pair = |first| {
        let all = alternating();
        let pairs = all.chunks(2).skip(first).step_by(2);
        pairs.flatten().copied().collect()
    };
    let mirrored = |bits: u32| {
        let all = lanes_of(0);
        let groups = all.chunks((bits / ty().lane_bits()).max(1) as usize);
        groups.flat_map(|it| it.iter().rev().copied()).collect()
    };
    let lanes: Vec<Value> = match step.name() {
        "G_DUP" => vec![step.arg(0).low(ty().lane_bits()); count()],
        "G_DUPLANE8" | "G_DUPLANE16" | "G_DUPLANE32" | "G_DUPLANE64" => {
            vec![step.choose_among(lanes_of(0), step.arg(1)); count()]
        }
        "G_REV16" => mirrored(16),
        "G_REV32" => mirrored(32),
        "G_REV64" => mirrored(64),
        "G_ZIP1" => alternating().into_iter().take(count()).collect(),
        "G_ZIP2" => alternating().into_iter().skip(count()).collect(),
        "G_UZP1" => both().into_iter().step_by(2).collect(),
        "G_UZP2" => both().into_iter().skip(1).step_by(2).collect(),
        "G_TRN1" => every_other_pair(0),
        "G_TRN2" => every_other_pair(1),
        "G_EXT" => {
            let bytes = u32::try_from(step.arg(2).as_constant()?).ok()?;
            let offset = bytes.checked_mul(8).filter(|&it| it < ty().bits())?;
            return Some(step.join(&both()).slice(offset, ty()));
        }
        _ => return None,
    };
    Some(step.concat(ty(), &lanes))
}
