//! The page `docs/lowerings.md`.

use super::LOWERINGS;

/// A reference of all that `lower NAME` can name, as a page of Markdown.
pub fn lowering_reference() -> String {
    let mut text = "# Lowerings\n\nWhat `lower NAME` can name in [a rule](rules.md). `gmir rules lowerings` prints this page.\n".to_owned();
    for (family, lowerings) in LOWERINGS {
        text += &format!("\n## {family}\n\n| Name | Opcodes | Does |\n|---|---|---|\n");
        for &((name, opcodes, _), summary) in lowerings {
            let opcodes: Vec<String> = opcodes
                .iter()
                .map(|opcode| format!("`{}`", opcode.name()))
                .collect();
            text += &format!(
                "| `{name}` | {} | {} |\n",
                opcodes.join(", "),
                summary.replace('|', "\\|")
            );
        }
    }
    text
}
