//! Tells apart the targets that share one folder of rule files.

use std::path::Path;

use super::error::RuleError;
use super::source::RuleFile;

impl RuleFile {
    /// The one of `files` that has the `target` line. A file that may have it, and is faulty, is an error.
    pub(crate) fn naming_target(files: &[RuleFile]) -> Result<Option<&RuleFile>, RuleError> {
        let mut found = None;
        for file in files {
            file.declared("triple")?;
            if !file.declared("target")?.is_empty() {
                found = Some(file);
            }
        }
        Ok(found)
    }

    /// One set of files for each `target` declaration. A file in or below the folder of a declaration belongs to
    /// that target alone; any other, such as those in `generic/`, belongs to all.
    #[doc(hidden)]
    pub fn split_by_target(files: &[RuleFile]) -> Vec<Vec<RuleFile>> {
        let declares = |file: &&RuleFile| file.has_item("target");
        let mut homes: Vec<&Path> = files
            .iter()
            .filter(declares)
            .filter_map(|file| Path::new(file.path()).parent())
            .collect();
        homes.sort();
        homes.dedup();
        if homes.len() < 2 {
            return vec![files.to_vec()];
        }
        // Sorted, so the last folder that holds a file is the innermost.
        let owner = |file: &RuleFile| {
            homes
                .iter()
                .rfind(|home| Path::new(file.path()).starts_with(home))
        };
        let files_of = |home| {
            files
                .iter()
                .filter(|file| owner(file).is_none_or(|owner| owner == home))
                .cloned()
                .collect()
        };
        homes.iter().map(files_of).collect()
    }
}
