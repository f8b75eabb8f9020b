//! gfx810 and gfx900 to gfx90c reckon with four result registers for a gather of halves, though they write two. LLVM's
//! selector gives them two, so such a gather is selected here.

use crate::legalize::Refusal;
use crate::mir::{Editor, Inst, InstData, Marks, Name, Opcode, Operand, Reg, Ty, name};
use crate::pipeline::Context;
use crate::targets::amdgpu::Supports;
use crate::targets::amdgpu::images::SHORT_COORDINATES;

const PREFIX: &str = "llvm.amdgcn.image.gather4.";

/// Runs on a function that has banks.
pub(super) fn select_half_gathers(editor: &mut Editor, context: &Context) -> Result<(), Refusal> {
    if !context.subtarget.supports("image_gather4_d16_bug") {
        return Ok(());
    }
    let loads = editor
        .find_all(|editor, it| editor.inst(it).name == name!("G_AMDGPU_INTRIN_IMAGE_LOAD_D16"));
    for load in loads {
        if let Some(&Operand::Intrinsic(intrinsic)) = editor.args(load).first()
            && let Some(variant) = intrinsic.as_str().strip_prefix(PREFIX)
        {
            let reason = "this processor needs four registers for a gather of halves, and then has no room for a status";
            select(editor, load, variant).ok_or_else(|| Refusal::stated(load, reason))?;
        }
    }
    Ok(())
}

/// `variant` is the rest of the intrinsic's name: its modifiers, and last its dimension.
fn select(editor: &mut Editor, gather: Inst, variant: &str) -> Option<()> {
    use Operand::Imm;
    let &[
        _,
        channel,
        ..,
        Imm(unnormalized),
        Imm(0),
        policy,
        Imm(flags),
    ] = editor.args(gather)
    else {
        return None;
    };
    let [address, image, sampler] = editor.sources(gather).collect::<Vec<Reg>>()[..] else {
        return None;
    };
    let result = editor.result(gather)?;
    let mut modifiers: Vec<&str> = variant.split('.').collect();
    let has_layers = modifiers.pop()? != "2d";
    let suffix: String = modifiers.iter().flat_map(|it| ["_", it]).collect();
    let bits = editor.ty(address).bits();
    let opcode = format!("IMAGE_GATHER4{}_V4_V{}", suffix.to_uppercase(), bits / 32);
    let address_class = match bits {
        32 => name!("vgpr_32"),
        _ => Name::new(&format!("vreg_{bits}")),
    };
    let truth = |is_set: bool| Imm(-i64::from(is_set));
    let args = [
        editor.copy_into(gather, address_class, address).into(),
        editor.copy_into(gather, name!("sgpr_256"), image).into(),
        editor.copy_into(gather, name!("sgpr_128"), sampler).into(),
        channel,
        truth(unnormalized != 0),
        policy,
        truth(flags & SHORT_COORDINATES != 0),
        // No status of either kind.
        truth(false),
        truth(false),
        truth(has_layers),
        // The channels are halves.
        truth(true),
        Operand::Physical(name!("exec"), Marks::IMPLICIT),
    ];
    let four = editor.reg_in_class(Ty::vector(4, Ty::S32), name!("vreg_128"));
    let data = InstData {
        name: Name::new(&opcode),
        ..*editor.inst(gather)
    };
    editor.insert(gather, data, &[four], &args);
    let [written, spare] =
        [(); 2].map(|()| editor.reg_in_class(Ty::vector(2, Ty::S32), name!("vgpr")));
    editor.insert(
        gather,
        Opcode::UnmergeValues,
        &[written, spare],
        &[four.into()],
    );
    editor.insert(gather, Opcode::Bitcast, &[result], &[written.into()]);
    editor.remove(gather);
    Some(())
}
