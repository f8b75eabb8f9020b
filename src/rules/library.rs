//! The names of library functions, which one rule gives for every format and size.
//!
//! `__add{float0}3` is `__addsf3` where type 0 is a single, and `__addtf3` where it is a quad.

use super::Subtarget;
use super::formats::Format;
use crate::mir::Ty;
use crate::named::named_enum;

named_enum! {
    /// What stands between braces, before the type index.
    #[derive(Clone, Copy)]
    enum Placeholder {
        /// The runtime's two letters for a float format: `sf`.
        Float = "float",
        /// Those for an integer size: `si`.
        Integer = "int",
        /// C's suffix for a float format: `f`.
        C = "c",
        /// The size in bytes.
        Bytes = "bytes",
    }
}

fn placeholder(text: &str) -> Option<(Placeholder, usize)> {
    let name = text.strip_suffix(['0', '1', '2'])?;
    Some((
        Placeholder::from_name(name)?,
        text[name.len()..].parse().ok()?,
    ))
}

/// The text between each `{` and its `}`, with the text from there to the next `{`.
pub(super) fn pieces(name: &str) -> impl Iterator<Item = (&str, &str)> {
    name.split('{')
        .skip(1)
        .map(|piece| piece.split_once('}').unwrap_or((piece, "")))
}

/// Fails with a message.
pub(super) fn check_placeholders(name: &str) -> Result<(), String> {
    match pieces(name).find(|(inside, _)| placeholder(inside).is_none()) {
        Some((inside, _)) => Err(format!(
            "unknown placeholder `{{{inside}}}`; there are `float`, `int`, `c` and `bytes`, each with a type index"
        )),
        None => Ok(()),
    }
}

impl Subtarget {
    /// The function that `template` names at these types; `None` if the libraries have no name for one of them.
    pub(crate) fn library_function(&self, template: &str, types: &[Ty; 3]) -> Option<String> {
        let mut name = template.split('{').next().unwrap_or("").to_owned();
        for (inside, after) in pieces(template) {
            let (placeholder, index) = placeholder(inside)?;
            let bits = types[index].bits();
            match placeholder {
                Placeholder::Float => name += self.float_format(bits)?.runtime_mode(),
                Placeholder::Integer => name += integer_mode(bits)?,
                Placeholder::C => name += self.c_suffix(self.float_format(bits)?)?,
                Placeholder::Bytes => name += &bits.div_ceil(8).to_string(),
            }
            name += after;
        }
        let renamed = self.renamed_functions().find(|(usual, _)| *usual == name);
        Some(renamed.map_or(name, |(_, own)| own.clone()))
    }

    fn c_suffix(&self, format: Format) -> Option<&'static str> {
        match format {
            Format::Single => Some("f"),
            Format::Double => Some(""),
            _ if self.long_double() == Some(format) => Some("l"),
            Format::Quad => Some("f128"),
            _ => None,
        }
    }
}

fn integer_mode(bits: u32) -> Option<&'static str> {
    match bits {
        8 => Some("qi"),
        16 => Some("hi"),
        32 => Some("si"),
        64 => Some("di"),
        128 => Some("ti"),
        _ => None,
    }
}
