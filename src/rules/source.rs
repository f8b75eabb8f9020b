//! Rule files, and places in them.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::error::{RuleError, RuleErrorKind};

/// The longest file that is read, in bytes.
pub(super) const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_FOLDER_DEPTH: usize = 8;

/// The text of one `.rules` file, and the path by which messages name it.
#[derive(Clone, Debug)]
pub struct RuleFile {
    path: Cow<'static, str>,
    text: Cow<'static, str>,
    is_added: bool,
}

/// Whose a file is. The rules of a later side take precedence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) enum Side {
    /// It is for every target.
    Shared,
    /// It is one of the target's.
    Own,
    /// It comes from `--add-rules`.
    Added,
}

impl RuleFile {
    /// A file that is not read from disk. Lines may end in any of the usual ways.
    pub fn new(path: impl Into<Cow<'static, str>>, text: impl Into<Cow<'static, str>>) -> RuleFile {
        let text = text.into();
        let text = if text.contains('\r') {
            text.replace("\r\n", "\n").replace('\r', "\n").into()
        } else {
            text
        };
        RuleFile::with_plain_line_ends(path, text)
    }

    /// It does not look at the text, so that of a built-in file need not be paged in.
    pub(crate) fn with_plain_line_ends(
        path: impl Into<Cow<'static, str>>,
        text: impl Into<Cow<'static, str>>,
    ) -> RuleFile {
        RuleFile {
            path: path.into(),
            text: text.into(),
            is_added: false,
        }
    }

    pub(crate) fn into_added(self) -> RuleFile {
        let is_added = true;
        RuleFile { is_added, ..self }
    }

    pub(crate) fn side(&self) -> Side {
        if self.is_added {
            Side::Added
        } else if self.is_shared() {
            Side::Shared
        } else {
            Side::Own
        }
    }

    /// Every `.rules` file in `dir` and below it, sorted by path. Hidden files and folders are left out.
    pub fn read_dir(dir: impl AsRef<Path>) -> Result<Vec<RuleFile>, RuleError> {
        let dir = dir.as_ref();
        let mut paths = Vec::new();
        find_rule_files(dir, 0, &mut paths)?;
        if paths.is_empty() {
            return Err(RuleError::new(
                RuleErrorKind::Io,
                format!("`{}` holds no `.rules` file", dir.display()),
            ));
        }
        paths.sort();
        let read = |path: &PathBuf| {
            let bytes = std::fs::read(path).map_err(|error| unreadable(path, error))?;
            let text = String::from_utf8(bytes).map_err(|error| not_text(path, &error))?;
            Ok(RuleFile::new(path.display().to_string(), text))
        };
        paths.iter().map(read).collect()
    }

    /// The path by which messages name it.
    #[doc(hidden)]
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Without a byte-order mark.
    #[doc(hidden)]
    pub fn text(&self) -> &str {
        self.text.strip_prefix('\u{feff}').unwrap_or(&self.text)
    }

    /// Whether it lies in a folder named `combine`, and so holds rewrite rules in place of tables.
    pub(crate) fn holds_rewrites(&self) -> bool {
        Path::new(self.path())
            .parent()
            .is_some_and(|folder| folder.ends_with("combine"))
    }

    /// Whether it lies in a folder named `generic`, or in its `combine`, and so is for every target.
    pub(crate) fn is_shared(&self) -> bool {
        let mut folders = Path::new(self.path()).iter().rev().skip(1);
        folders
            .find(|&name| name != "combine")
            .is_some_and(|name| name == "generic")
    }

    pub(crate) fn location(&self, offset: u32) -> Location<'_> {
        let before = &self.text()[..offset as usize];
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        Location {
            path: self.path(),
            line: memchr::memchr_iter(b'\n', before.as_bytes()).count() as u32 + 1,
            column: before[line_start..].chars().count() as u32 + 1,
        }
    }
}

fn find_rule_files(dir: &Path, depth: usize, found: &mut Vec<PathBuf>) -> Result<(), RuleError> {
    if depth > MAX_FOLDER_DEPTH {
        let message = format!(
            "`{}` is more than {MAX_FOLDER_DEPTH} folders deep",
            dir.display()
        );
        return Err(RuleError::new(RuleErrorKind::Limit, message));
    }
    for entry in std::fs::read_dir(dir).map_err(|error| unreadable(dir, error))? {
        let entry = entry.map_err(|error| unreadable(dir, error))?;
        let path = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        } else if path.is_dir() {
            find_rule_files(&path, depth + 1, found)?;
        } else if path
            .extension()
            .is_some_and(|extension| extension == "rules")
        {
            found.push(path);
        }
    }
    Ok(())
}

fn not_text(path: &Path, error: &std::string::FromUtf8Error) -> RuleError {
    let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
    let line = memchr::memchr_iter(b'\n', valid).count() + 1;
    let message = format!(
        "{}:{line}: this is not UTF-8; save the file in that encoding",
        path.display()
    );
    RuleError::new(RuleErrorKind::Io, message)
}

fn unreadable(path: &Path, error: std::io::Error) -> RuleError {
    RuleError::new(
        RuleErrorKind::Io,
        format!("cannot read `{}`: {error}", path.display()),
    )
}

/// A place in a rule file. Displays as `FILE.rules:LINE`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Location<'a> {
    /// That of the [`RuleFile`].
    pub path: &'a str,
    /// From 1.
    pub line: u32,
    /// From 1, in characters.
    pub column: u32,
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.line)
    }
}

/// A range of bytes in one file of a set. Compiled rules hold thousands, which decode fastest at a fixed size.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Span {
    pub file: u32,
    #[serde(with = "postcard::fixint::le")]
    pub start: u32,
    #[serde(with = "postcard::fixint::le")]
    pub end: u32,
}

impl Span {
    pub fn text(self, files: &[RuleFile]) -> &str {
        &files[self.file as usize].text()[self.start as usize..self.end as usize]
    }

    pub fn location(self, files: &[RuleFile]) -> Location<'_> {
        files[self.file as usize].location(self.start)
    }
}
