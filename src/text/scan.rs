//! Finds one value in a section that has llc's layout, without the cost of parsing it as YAML.

use super::yaml::is_plain;

/// Follows `path` through block maps in llc's layout. The outer `None` means that it takes the YAML library to tell.
pub(super) fn scan_block_maps<'a>(text: &'a str, path: &[&str]) -> Option<Option<&'a str>> {
    let mut depth = 0;
    let mut start = 0;
    let mut opens_map = true;
    for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
        let line = &text[start..end];
        start = end + 1;
        let indent = line.bytes().take_while(|&byte| byte == b' ').count();
        let is_indented_oddly = opens_map && indent > 2 * depth;
        if is_indented_oddly || line[indent..].starts_with(['"', '\'', '{']) {
            return None;
        }
        opens_map = false;
        if indent < 2 * depth {
            break;
        }
        let value = line[indent..]
            .strip_prefix(path[depth])
            .and_then(|rest| rest.strip_prefix(':'));
        match value.filter(|_| indent == 2 * depth).map(str::trim_ascii) {
            None => {}
            Some("") if depth + 1 < path.len() => {
                depth += 1;
                opens_map = true;
            }
            Some(value) if depth + 2 == path.len() => return scan_flow_map(value, path[depth + 1]),
            Some(value) => {
                return (depth + 1 == path.len() && is_plain(value.as_bytes()))
                    .then_some(Some(value));
            }
        }
    }
    Some(None)
}

/// As [`scan_block_maps`], for a map on one line such as `{ reg: '$vgpr0', mask: 1023 }`.
fn scan_flow_map<'a>(map: &'a str, key: &str) -> Option<Option<&'a str>> {
    let is_word = |text: &str| {
        text.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"$_".contains(&byte))
    };
    let mut found = None;
    for entry in map.strip_prefix("{ ")?.strip_suffix(" }")?.split(", ") {
        let (name, value) = entry.split_once(": ")?;
        let value = value
            .strip_prefix('\'')
            .and_then(|value| value.strip_suffix('\''))
            .unwrap_or(value);
        if !is_word(name) || !is_word(value) {
            return None;
        }
        if name == key && found.is_none() {
            found = Some(value);
        }
    }
    Some(found)
}
