//! What words mean, as the tables of the manual say it.

use crate::legalize::reference::lowering_reference;

const PAGES: [&str; 3] = [
    include_str!("../../docs/rules.md"),
    include_str!("../../docs/combiners.md"),
    include_str!("../../docs/banks.md"),
];

pub(super) fn lowering(name: &str) -> Option<String> {
    let page = lowering_reference();
    let row = rows(&page).find(|cells| names(&cells[0], name))?;
    let [name, opcodes, summary] = &row[..] else {
        return None;
    };
    Some(format!("{name}: {summary}\n\nFor {opcodes}"))
}

/// Each row that is about a guard, an action or a declaration of that name.
pub(super) fn entries(word: &str) -> Option<String> {
    let own = PAGES
        .into_iter()
        .flat_map(rows)
        .filter(|cells| names(&cells[0], word));
    let entries = Vec::from_iter(own.map(|cells| cells[..cells.len().min(2)].join(": ")));
    (!entries.is_empty()).then(|| entries.join("\n\n"))
}

/// The cells of each row that are not empty.
fn rows(page: &str) -> impl Iterator<Item = Vec<String>> {
    page.lines()
        .filter(|line| line.starts_with("| `"))
        .map(|line| {
            let cells = line.trim_matches('|').split(" | ");
            let cells = cells.map(|cell| cell.trim_matches([' ', '|']).replace("\\|", "|"));
            cells.filter(|cell| !cell.is_empty()).collect()
        })
}

/// Whether some code in `cell` starts with `word`.
fn names(cell: &str, word: &str) -> bool {
    let mut pieces = cell.split('`').skip(1).step_by(2);
    pieces.any(|code| code.split([' ', '(']).next() == Some(word))
}
