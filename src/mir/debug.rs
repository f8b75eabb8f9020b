//! Debug locations, and the expressions of debug values.

use super::{Function, Inst, Operand};

const LOCATION: &str = "debug-location ";
const FRAGMENT: &str = "DW_OP_LLVM_fragment";

/// How a variable's value follows from the operands of a debug instruction.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct DebugExpression {
    /// DWARF operations by name, and their arguments. With none, the variable is the operand.
    pub operations: Vec<String>,
    /// The part of the variable that is described, if not all of it.
    pub fragment: Option<Fragment>,
}

/// Some bits of a variable.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Fragment {
    /// The first bit.
    pub offset: u32,
    /// How many bits.
    pub bits: u32,
}

impl DebugExpression {
    /// The same expression, for one part of the variable.
    pub fn with_fragment(self, offset: u32, bits: u32) -> DebugExpression {
        let fragment = Some(Fragment { offset, bits });
        DebugExpression { fragment, ..self }
    }
}

impl Function {
    /// The expression that `operand` holds, if it holds one.
    pub fn debug_expression(&self, operand: Operand) -> Option<DebugExpression> {
        let Operand::Text(text) = operand else {
            return None;
        };
        let list = self.text(text).strip_prefix("!DIExpression(")?;
        let words = list.strip_suffix(')')?.split(',').map(str::trim_ascii);
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        let (operations, fragment) = match words[..] {
            [ref operations @ .., FRAGMENT, offset, bits] => {
                let offset = offset.parse().ok()?;
                let bits = bits.parse().ok()?;
                (operations, Some(Fragment { offset, bits }))
            }
            ref operations => (operations, None),
        };
        Some(DebugExpression {
            operations: operations.iter().map(|&word| word.to_owned()).collect(),
            fragment,
        })
    }

    /// The operand for `expression`.
    pub fn add_debug_expression(&mut self, expression: &DebugExpression) -> Operand {
        let mut words = expression.operations.clone();
        if let Some(Fragment { offset, bits }) = expression.fragment {
            words.push(format!("{FRAGMENT}, {offset}, {bits}"));
        }
        Operand::Text(self.add_text(&format!("!DIExpression({})", words.join(", "))))
    }

    /// The number of the metadata node that says where in the source `inst` came from.
    pub fn debug_location(&self, inst: Inst) -> Option<u32> {
        let (_, node) = self.text(self.insts[inst].trailer).split_once(LOCATION)?;
        node.strip_prefix('!')?.parse().ok()
    }

    /// Gives `inst` the location with this metadata number, or none.
    pub fn set_debug_location(&mut self, inst: Inst, node: Option<u32>) {
        // The location is the last of what follows the operands.
        let trailer = self.text(self.insts[inst].trailer);
        let others = trailer.split(LOCATION).next().unwrap_or("");
        let others = others.trim_end_matches([',', ' ']);
        let trailer = match node {
            None => others.to_owned(),
            Some(node) if others.is_empty() => format!("{LOCATION}!{node}"),
            Some(node) => format!("{others}, {LOCATION}!{node}"),
        };
        self.inst_mut(inst).trailer = self.add_text(&trailer);
    }
}
