//! The target's information on a function: a tree of keys, with a typed value at each leaf.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Function;

/// A leaf of the target's information on a function.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Info {
    /// A flag.
    Bool(bool),
    /// A size, a mask or an index.
    Int(i64),
    /// Anything else, such as the register `$sgpr32`.
    Name(String),
}

impl Info {
    /// The flag or number that `word` spells, or else the word as a name.
    pub fn from_word(word: &str) -> Info {
        let number = match word.strip_prefix("0x") {
            Some(digits) => i64::from_str_radix(digits, 16),
            None => word.parse(),
        };
        match (word, number) {
            ("true", _) => Info::Bool(true),
            ("false", _) => Info::Bool(false),
            (_, Ok(number)) => Info::Int(number),
            _ => Info::Name(word.to_owned()),
        }
    }

    /// The number, if this is one.
    pub(crate) fn as_int(&self) -> Option<i64> {
        match *self {
            Info::Int(value) => Some(value),
            _ => None,
        }
    }

    /// The name, if this is one. That of a register keeps its `$`.
    pub(crate) fn as_name(&self) -> Option<&str> {
        match self {
            Info::Name(name) => Some(name),
            _ => None,
        }
    }
}

impl fmt::Display for Info {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Info::Bool(value) => value.fmt(f),
            Info::Int(value) => value.fmt(f),
            Info::Name(name) => name.fmt(f),
        }
    }
}

/// The key of the header under which the target's information stands.
pub const TARGET_INFO: &str = "machineFunctionInfo";

#[doc(hidden)]
impl Function {
    /// The value at a path of keys from the top of the header, such as `["frameInfo", "hasCalls"]`.
    pub(crate) fn header_info(&self, path: &[&str]) -> Option<Info> {
        let flag = match *path {
            [TARGET_INFO, ref inner @ ..] => return self.target_info(inner),
            ["legalized"] => Some(self.header.legalized),
            ["frameInfo", key] => {
                let mut frame = *self.frame();
                let found = frame.flags().into_iter().find(|it| it.0 == key);
                found.map(|it| *it.1)
            }
            _ => None,
        };
        let (section, inner) = path.split_first()?;
        flag.map(Info::Bool)
            .or_else(|| self.front_end().info(section, inner))
    }

    /// The value at a path of keys, such as `["mode", "ieee"]`. The keys are those under LLVM's `machineFunctionInfo`.
    pub fn target_info(&self, path: &[&str]) -> Option<Info> {
        if let Some(index) = self.target_info_index(path) {
            return Some(self.header.target_info[index].1.clone());
        }
        self.front_end().info(TARGET_INFO, path)
    }

    /// Whether the target has said anything of the function.
    pub(crate) fn has_target_info(&self) -> bool {
        !self.header.target_info.is_empty() || self.front_end().has_target_info()
    }

    /// Sets the value at a path of keys, none of which has a `.` in it.
    pub fn set_target_info(&mut self, path: &[&str], value: Info) {
        match self.target_info_index(path) {
            Some(index) => self.header.target_info[index].1 = value,
            None => self.header.target_info.push((path.join("."), value)),
        }
    }

    /// What [`set_target_info`](Self::set_target_info) was given, in the order of first mention, with `.` between keys.
    pub fn assigned_target_info(&self) -> &[(String, Info)] {
        &self.header.target_info
    }

    fn target_info_index(&self, path: &[&str]) -> Option<usize> {
        let joined_length: usize = path.iter().map(|key| key.len() + 1).sum();
        self.header.target_info.iter().position(|(known, _)| {
            known.len() + 1 == joined_length && known.split('.').eq(path.iter().copied())
        })
    }
}
