//! The target's information on a function: a tree of keys, with a typed value at each leaf.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::Function;

/// A leaf of the target's information on a function.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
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

    /// The flag, if this is one.
    pub fn as_bool(&self) -> Option<bool> {
        match *self {
            Info::Bool(value) => Some(value),
            _ => None,
        }
    }

    /// The number, if this is one.
    pub fn as_int(&self) -> Option<i64> {
        match *self {
            Info::Int(value) => Some(value),
            _ => None,
        }
    }

    /// The name, if this is one. That of a register keeps its `$`.
    pub fn as_name(&self) -> Option<&str> {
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

/// A host that looks up the target's information only when a pass asks for it.
pub trait TargetInfoSource: fmt::Debug + Send + Sync + RefUnwindSafe {
    /// The value at a path of keys. It must not change while the function is in use.
    fn get(&self, path: &[&str]) -> Option<Info>;
}

impl Function {
    /// Takes from `source` each value that has not been set. A printed function shows only those that have.
    pub fn set_target_info_source(&mut self, source: Arc<dyn TargetInfoSource>) {
        self.header.target_info_source = Some(source);
    }
    /// The value at a path of keys, such as `["mode", "ieee"]`. The keys are those under LLVM's `machineFunctionInfo`.
    pub fn target_info(&self, path: &[&str]) -> Option<Info> {
        if let Some(index) = self.target_info_index(path) {
            return Some(self.header.target_info[index].1.clone());
        }
        match &self.header.target_info_source {
            Some(source) => source.get(path),
            None => self.header.deferred?.target_info(self, path),
        }
    }

    /// Whether the target has said anything of the function.
    pub fn has_target_info(&self) -> bool {
        let deferred = self.header.deferred;
        !self.header.target_info.is_empty()
            || self.header.target_info_source.is_some()
            || deferred.is_some_and(|from| from.has_target_info(self))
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

    pub(crate) fn target_info_index(&self, path: &[&str]) -> Option<usize> {
        let joined_length: usize = path.iter().map(|key| key.len() + 1).sum();
        self.header.target_info.iter().position(|(known, _)| {
            known.len() + 1 == joined_length && known.split('.').eq(path.iter().copied())
        })
    }
}
