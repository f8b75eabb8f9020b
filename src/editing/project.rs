//! The rules among which a file is read. Its folder tells which they are.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::pipeline::{Backend, Error, Pipeline};
use crate::rules::{RuleError, RuleErrorKind, RuleFile};

/// The texts that an editor has open, which count in place of the files.
pub type Unsaved = HashMap<PathBuf, String>;

/// The folders into which a target's rules are sorted.
const SUBFOLDERS: [&str; 2] = ["combine", "banks"];

/// One file, and all that are loaded with it.
pub struct Project {
    backend: Backend,
    /// Among the back end's files.
    own: usize,
    error: Option<RuleError>,
}

impl Project {
    /// A folder with a `target` line is a back end. The files of any other are taken as added to one of `known`.
    pub fn around(path: &Path, unsaved: &Unsaved, known: &[Backend]) -> Result<Project, RuleError> {
        let folder = path.parent().unwrap_or(path);
        let is_subfolder = SUBFOLDERS.iter().any(|name| folder.ends_with(name));
        let root = folder.parent().filter(|_| is_subfolder).unwrap_or(folder);
        let parent = root.parent().unwrap_or(root);
        let generic = files_in(&parent.join("generic"), unsaved);
        let mut homes = vec![root.to_owned()];
        if root.ends_with("generic") {
            homes = entries(parent);
        }
        let mut sets = homes.iter().map(|home| files_in(home, unsaved));
        let backends = match sets.find(|files| files.iter().any(names_target)) {
            Some(own) => vec![Backend::for_rules([own, generic].concat(), known)],
            None => {
                // The name of a target's folder counts, and any other says nothing.
                let mut added = files_in(root, unsaved);
                added.extend(generic.into_iter().filter(|_| !root.ends_with("generic")));
                Backend::all_with_added(known, known, root, &added)?
            }
        };
        let projects = backends.into_iter().filter_map(|backend| {
            let own = backend
                .files()
                .iter()
                .position(|file| Path::new(file.path()) == path)?;
            let error = first_error(&backend);
            Some(Project {
                backend,
                own,
                error,
            })
        });
        // A file for any target is right if one takes it, and else most likely for the one that reads furthest.
        let mut best: Option<Project> = None;
        for project in projects {
            if project.error.is_none() {
                return Ok(project);
            }
            if best
                .as_ref()
                .is_none_or(|best| project.line_of_error() > best.line_of_error())
            {
                best = Some(project);
            }
        }
        best.ok_or_else(|| {
            RuleError::new(
                RuleErrorKind::Io,
                "only a file whose name ends in `.rules` is read",
            )
        })
    }

    /// Loading stops at the first.
    pub fn error(&self) -> Option<&RuleError> {
        self.error.as_ref()
    }

    /// The one that it was made around.
    pub fn file(&self) -> &RuleFile {
        &self.files()[self.own]
    }

    /// All that are loaded.
    pub fn files(&self) -> &[RuleFile] {
        self.backend.files()
    }

    fn line_of_error(&self) -> Option<u32> {
        Some(self.error.as_ref()?.location()?.line)
    }
}

/// Also while the file is faulty, as it is during typing.
fn names_target(file: &RuleFile) -> bool {
    file.text().lines().any(|line| line.starts_with("target "))
}

fn first_error(backend: &Backend) -> Option<RuleError> {
    let architecture = backend.architectures().first().copied().unwrap_or_default();
    match Pipeline::new(backend, architecture, "", "").and_then(Pipeline::with_all_passes) {
        Err(Error::Rules(error)) if error.kind() != RuleErrorKind::Unsupported => Some(error),
        _ => None,
    }
}

/// Those in `root` and in its usual subfolders. A search any deeper could take in a whole home directory.
fn files_in(root: &Path, unsaved: &Unsaved) -> Vec<RuleFile> {
    let folders = SUBFOLDERS.map(|name| root.join(name));
    let mut files = Vec::new();
    for folder in std::iter::once(root).chain(folders.iter().map(PathBuf::as_path)) {
        let mut paths = entries(folder);
        paths.extend(
            unsaved
                .keys()
                .filter(|path| path.parent() == Some(folder))
                .cloned(),
        );
        paths.retain(|path| path.extension().is_some_and(|it| it == "rules"));
        paths.sort();
        paths.dedup();
        for path in paths {
            let text = unsaved
                .get(&path)
                .cloned()
                .or_else(|| std::fs::read_to_string(&path).ok());
            files.extend(text.map(|text| RuleFile::new(path.display().to_string(), text)));
        }
    }
    files
}

/// Sorted, and without the hidden ones.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let all = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let shown = all.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<PathBuf> = shown.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
