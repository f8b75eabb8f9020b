//! Finds test files.

use std::io;
use std::path::{Path, PathBuf};

use super::Error;
use super::script::{has_run_line, read_text};

const EXTENSIONS: [&str; 3] = ["mir", "ll", "test"];

/// Lists each file of `paths`, and the `.mir`, `.ll` and `.test` files with a RUN line under each folder, in order of
/// name. Folders named `Inputs` hold fixtures, and are passed over.
pub fn discover(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, Error> {
    let mut tests = Vec::new();
    let mut seen = hashbrown::HashSet::new();
    for root in paths.iter().map(AsRef::as_ref) {
        let walk = walkdir::WalkDir::new(root).sort_by_file_name().into_iter();
        let is_entered =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || entry.file_name() != "Inputs";
        for entry in walk.filter_entry(is_entered) {
            let entry = entry.map_err(|error| unreadable(root, error))?;
            let path = entry.path();
            let is_named = entry.depth() == 0;
            if path.is_file() && (is_named || is_test(path)) && seen.insert(path.to_owned()) {
                tests.push(entry.into_path());
            }
        }
    }
    Ok(tests)
}

fn is_test(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    if !EXTENSIONS.iter().any(|known| extension == *known) {
        return false;
    }
    // A file that cannot be read is listed, so that it fails and does not vanish from the suite.
    read_text(path).map_or(true, |text| has_run_line(&text))
}

fn unreadable(root: &Path, error: walkdir::Error) -> Error {
    let path = error.path().unwrap_or(root).to_owned();
    let source = error.into_io_error();
    Error::io(&path)(source.unwrap_or_else(|| io::ErrorKind::InvalidInput.into()))
}
