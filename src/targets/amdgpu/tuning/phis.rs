//! The structurizer carries values through chains of PHIs whose other inputs are undefined. Where lanes meet, such a PHI
//! takes a vector register and a move, even if it only hands on a scalar that is there all along.

use hashbrown::HashMap;

use crate::mir::{Editor, Opcode, Reg, Uniformity};
use crate::pipeline::Context;

pub(super) fn bypass_for_scalars(editor: &mut Editor, context: &Context) {
    let uniformity = Uniformity::shared(editor, context);
    // By the result of a PHI: the one scalar that it hands on.
    let mut scalars: HashMap<Reg, Reg> = HashMap::new();
    let mut needless = Vec::new();
    for &block in uniformity.block_order() {
        for phi in editor.phis(block) {
            let is_defined = |&input: &Reg| editor.defined_by(input, Opcode::ImplicitDef).is_none();
            let inputs = editor.sources(phi).filter(is_defined);
            let mut inputs = inputs.map(|it| *scalars.get(&it).unwrap_or(&it));
            let (Some(result), Some(scalar)) = (editor.result(phi), inputs.next()) else {
                continue;
            };
            let home = editor.definition(scalar).and_then(|it| editor.home(it));
            let is_there =
                home.is_some_and(|home| home != block && uniformity.dominates(home, block));
            // A constant costs no register on the way. What a loop has left in each lane is no longer one value.
            let is_scalar = uniformity.is_uniform(scalar)
                && !editor.is_constant(scalar)
                && !uniformity.is_late(scalar, block);
            let is_plain = [result, scalar]
                .iter()
                .all(|&it| editor.reg(it).class.is_none());
            if inputs.all(|it| it == scalar)
                && is_there
                && is_scalar
                && is_plain
                && !uniformity.is_uniform(result)
            {
                scalars.insert(result, scalar);
                needless.push((block, result, scalar));
            }
        }
    }
    for (block, result, scalar) in needless {
        // It may be poison, and must not take the place of an undefined value as that.
        let frozen = editor.compute(
            editor.start_of(block),
            Opcode::Freeze,
            editor.ty(scalar),
            &[scalar.into()],
        );
        editor.replace_uses(result, frozen);
    }
}
