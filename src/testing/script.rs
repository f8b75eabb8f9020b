//! Finds test files, and reads their RUN lines and conditions.

use std::path::{Path, PathBuf};

use super::shell::{self, Command, Pipeline};
use super::{Error, condition};

/// Lists each file of `paths`, and the `.mir` and `.test` files with a RUN line under each folder, in order of name.
/// Folders named `Inputs` hold fixtures, and are passed over.
pub fn discover(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, Error> {
    let mut tests = Vec::new();
    for root in paths.iter().map(AsRef::as_ref) {
        let walk = walkdir::WalkDir::new(root).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || entry.file_name() != "Inputs")
        {
            let entry = entry.map_err(|error| Error::Io {
                path: error.path().unwrap_or(root).into(),
                source: error
                    .into_io_error()
                    .unwrap_or_else(|| std::io::ErrorKind::InvalidInput.into()),
            })?;
            let is_candidate = entry
                .path()
                .extension()
                .is_some_and(|ending| ending == "mir" || ending == "test");
            // A file that cannot be read is listed, so that it fails and does not vanish from the suite.
            let may_run = |path| {
                std::fs::read_to_string(path).map_or(true, |text| text.lines().any(is_run_line))
            };
            if entry.path().is_file()
                && (entry.depth() == 0 || is_candidate && may_run(entry.path()))
            {
                tests.push(entry.into_path());
            }
        }
    }
    let mut seen = hashbrown::HashSet::new();
    tests.retain(|test| seen.insert(test.clone()));
    Ok(tests)
}

/// What a test file tells the runner.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub(super) runs: Vec<RunLine>,
    pub(super) requires: Vec<String>,
    pub(super) unsupported: Vec<String>,
    pub(super) xfail: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) struct RunLine {
    /// Of its first part, if it is continued.
    pub line: usize,
    pub pipelines: Vec<Pipeline>,
}

impl Script {
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::parse(path, &read_text(path)?)
    }

    /// Every command of every RUN line, in order.
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.runs
            .iter()
            .flat_map(|run| &run.pipelines)
            .flat_map(|pipeline| &pipeline.commands)
    }

    pub(super) fn parse(path: &Path, text: &str) -> Result<Self, Error> {
        let mut script = Self::default();
        let mut lines = (1..)
            .zip(text.lines())
            .filter_map(|(number, line)| Some((number, keyword(line)?)));
        while let Some((line, (name, first))) = lines.next() {
            let invalid = |message| Error::invalid(path, line, message);
            let mut value = first.to_string();
            while value.ends_with('\\') {
                value.pop();
                let next = lines.next().filter(|(_, (next, _))| *next == name);
                let (_, (_, more)) =
                    next.ok_or_else(|| invalid(format!("no `{name}` line continues this one")))?;
                value.extend([" ", more]);
            }
            let conditions = match name {
                "RUN:" => {
                    script.runs.push(RunLine {
                        line,
                        pipelines: shell::parse(&value).map_err(invalid)?,
                    });
                    continue;
                }
                "REQUIRES:" => &mut script.requires,
                "UNSUPPORTED:" => &mut script.unsupported,
                "XFAIL:" => &mut script.xfail,
                _ => break,
            };
            for text in value
                .split(',')
                .map(str::trim)
                .filter(|text| !text.is_empty())
            {
                let text = if (name, text) == ("XFAIL:", "*") {
                    "true"
                } else {
                    text
                };
                condition::evaluate(text, &|_| false)
                    .ok_or_else(|| invalid(format!("`{text}` is not a condition")))?;
                conditions.push(text.into());
            }
        }
        if script.runs.is_empty() {
            Err(Error::invalid(path, 1, "the file has no RUN line"))
        } else {
            Ok(script)
        }
    }
}

pub(super) fn read_text(path: &Path) -> Result<String, Error> {
    std::fs::read_to_string(path).map_err(Error::io(path))
}

fn is_run_line(line: &str) -> bool {
    matches!(keyword(line), Some(("RUN:", _)))
}

/// The first keyword on the line that starts a word, and the text after it.
fn keyword(line: &str) -> Option<(&'static str, &str)> {
    let starts_word =
        |before: &str| !before.ends_with(|c: char| c.is_alphanumeric() || c == '_' || c == '-');
    if line
        .trim_end()
        .strip_suffix("END.")
        .is_some_and(|before| !before.contains(char::is_alphanumeric))
    {
        return Some(("END.", ""));
    }
    line.match_indices(':').find_map(|(colon, _)| {
        let (head, value) = line.split_at(colon + 1);
        let ends_head = |name: &&str| head.strip_suffix(name).is_some_and(starts_word);
        Some((
            ["RUN:", "REQUIRES:", "UNSUPPORTED:", "XFAIL:"]
                .into_iter()
                .find(ends_head)?,
            value.trim(),
        ))
    })
}
