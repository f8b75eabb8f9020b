//! Regular expressions for sets of names.

/// Patterns that match the first `count` of the sorted `names`, and no other. There are few, however many the names:
/// each name is cut off where it parts from the first that is left out.
pub fn first(names: &[&str], count: usize) -> Vec<String> {
    let Some(left_out) = names.get(count) else {
        return vec![".*".to_owned()];
    };
    let pattern = |name: &&str| {
        let mut ends = name.char_indices().map(|(at, it)| at + it.len_utf8());
        match ends.find(|&end| !left_out.starts_with(&name[..end])) {
            Some(end) => regex::escape(&name[..end]),
            None => exactly(name),
        }
    };
    let mut patterns: Vec<String> = names[..count].iter().map(pattern).collect();
    patterns.dedup();
    patterns
}

pub fn exactly(name: &str) -> String {
    regex::escape(name) + "$"
}

/// Matches a name that starts with one of `patterns`.
pub fn any_of(patterns: &[String]) -> String {
    match patterns {
        // A function may have an empty name, but none has a character before its start.
        [] => ".^".to_owned(),
        [only] => format!("^{only}"),
        _ => format!("^({})", patterns.join("|")),
    }
}
