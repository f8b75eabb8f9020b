//! gmir's remarks, as LLVM's optimization records hold them.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use saphyr_parser::{Event, Parser};

use crate::flag_file::quoted;

pub struct Remark {
    /// The name of its source file.
    pub module: String,
    pub function: String,
    pub news: News,
}

#[derive(PartialEq, Eq)]
pub enum News {
    Taken,
    /// With the reason.
    NotTaken(String),
    /// `rewrite N: RULE` or `table: RULE`
    Fired(String),
    /// An instruction that is left to LLVM's legalizer, with the rule that says so.
    Hosted(String),
}

/// The user's command, with `flags` for each compile in it that loads the plugin, and its remarks saved in `folder`.
pub fn recording(words: &[OsString], flags: &[String], folder: &Path) -> Command {
    let mut all = std::env::var_os("GMIR_FLAGS").unwrap_or_default();
    let records = format!("-gmir-records={}", folder.display());
    for flag in flags.iter().chain([&records]) {
        all.push(format!(" {}", quoted(flag)));
    }
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env("GMIR_FLAGS", all);
    // It does not see the flags, and would answer in the compiler's place.
    command.env("CCACHE_DISABLE", "1");
    command
}

/// Those of a file, or of the records in a folder and below it.
pub fn read(path: &Path) -> Result<Vec<Remark>, String> {
    let mut remarks = Vec::new();
    for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
        let entry = entry.map_err(|error| error.to_string())?;
        let name = entry.file_name().to_string_lossy();
        // clang writes `a.opt.yaml`, and lld `a-opt.ld.yaml.thin.1.yaml`.
        let is_record = name.contains("opt.") && name.ends_with(".yaml");
        if entry.path().is_dir() || entry.depth() > 0 && !is_record {
            continue;
        }
        let unreadable =
            |error: String| format!("cannot read `{}`: {error}", entry.path().display());
        let bytes = std::fs::read(entry.path()).map_err(|error| unreadable(error.to_string()))?;
        for document in String::from_utf8_lossy(&bytes).split_inclusive("\n...\n") {
            // Nearly all of a record is about other passes, and is not worth parsing.
            if document.contains(" gmir\n") {
                remarks.extend(remark(fields(document).map_err(unreadable)?));
            }
        }
    }
    Ok(remarks)
}

fn remark(mut fields: HashMap<String, String>) -> Option<Remark> {
    let mut take = |key: &str| fields.remove(key);
    let news = match (take("Pass")?.as_str(), take("Name")?.as_str()) {
        ("gmir", "Taken") => News::Taken,
        ("gmir", "NotTaken") => News::NotTaken(take("Reason")?),
        ("gmir", "Fired") => News::Fired(take("Firing")?),
        ("gmir", "Hosted") => News::Hosted(take("Work")?),
        _ => return None,
    };
    Some(Remark {
        module: take("Module")?,
        function: take("Function")?,
        news,
    })
}

/// The first plain value of each key, at any depth.
fn fields(document: &str) -> Result<HashMap<String, String>, String> {
    let mut fields = HashMap::new();
    let mut key = None;
    for event in Parser::new_from_str(document) {
        key = match (key, event.map_err(|error| error.to_string())?.0) {
            (None, Event::Scalar(key, ..)) => Some(key.into_owned()),
            (Some(key), Event::Scalar(value, ..)) => {
                fields.entry(key).or_insert_with(|| value.into_owned());
                None
            }
            _ => None,
        };
    }
    Ok(fields)
}
