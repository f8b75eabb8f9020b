//! Gives the files of `--add-rules` to the back ends that they are for.

use std::path::{Component, Path};

use super::Backend;
use crate::rules::{RuleError, RuleErrorKind, RuleFile};

/// The folders whose files are for every target.
const FOR_ALL: [&str; 2] = ["generic", "combine"];

/// Whom an added file is for.
enum Owner<'a> {
    All,
    Named(&'a str),
    /// The back end that the `target` line in this folder starts.
    New(&'a Path),
}

impl Backend {
    /// `backends` with `files`, which lie in `dir`. A folder with a new `target` is one more back end, and comes first.
    /// One that is for none of them must be for one of `built_in`.
    #[doc(hidden)]
    pub fn all_with_added(
        backends: &[Backend],
        built_in: &[Backend],
        dir: &Path,
        files: &[RuleFile],
    ) -> Result<Vec<Backend>, RuleError> {
        let known: Vec<&str> = (backends.iter().chain(built_in))
            .flat_map(Backend::names)
            .collect();
        let homes = homes(files)?;
        let whole_dir = dir.canonicalize().unwrap_or_default();
        let dir_name = whole_dir.file_name().and_then(|name| name.to_str());
        let mut owned = Vec::new();
        for file in files {
            let path = Path::new(file.path());
            let home = homes.iter().rfind(|(home, _)| path.starts_with(home));
            let owner = match (home, dir_name, first_folder(path, dir)) {
                (Some(&(_, target)), ..) if known.contains(&target) => Owner::Named(target),
                (Some(&(home, _)), ..) => Owner::New(home),
                (_, _, Some(folder)) if known.contains(&folder) => Owner::Named(folder),
                (_, Some(name), _) if known.contains(&name) => Owner::Named(name),
                (_, _, Some(folder)) if !FOR_ALL.contains(&folder) => {
                    return Err(no_such_target(file, folder, &known));
                }
                _ => Owner::All,
            };
            owned.push((owner, file));
        }

        let mut all = Vec::new();
        for &(home, _) in homes.iter().filter(|it| !known.contains(&it.1)) {
            let own = (owned.iter()).filter(|it| matches!(it.0, Owner::New(of) if of == home));
            let files = own.map(|it| it.1.clone()).collect();
            all.push(Backend::for_rules(files, built_in));
        }
        all.extend_from_slice(backends);
        for backend in &mut all {
            let names = backend.names();
            let is_for_it = |owner: &Owner| match owner {
                Owner::All => true,
                Owner::Named(name) => names.contains(name),
                Owner::New(_) => false,
            };
            let added = owned.iter().filter(|it| is_for_it(&it.0));
            let added: Vec<RuleFile> = added.map(|it| it.1.clone().into_added()).collect();
            backend.files.extend(added);
            backend.compiled = None;
        }
        Ok(all)
    }

    /// What a folder for it may be called: as its target, an architecture, or the folder of its own rules.
    fn names(&self) -> Vec<&str> {
        let describing = self.files.iter().find(|file| file.has_item("target"));
        let folder = describing.and_then(|file| Path::new(file.path()).parent()?.file_name());
        let mut names = self.architectures();
        names.extend(self.target());
        names.extend(folder.and_then(|name| name.to_str()));
        names
    }
}

/// Each folder that has a `target` line, with the name in it. The innermost come last.
fn homes(files: &[RuleFile]) -> Result<Vec<(&Path, &str)>, RuleError> {
    let mut homes = Vec::new();
    for file in files {
        let folder = Path::new(file.path()).parent();
        homes.extend(folder.zip(file.declared("target")?.first().copied()));
    }
    homes.sort();
    homes.dedup_by_key(|home| home.0);
    Ok(homes)
}

/// The folder of `dir` in which, or below which, `path` lies.
fn first_folder<'a>(path: &'a Path, dir: &Path) -> Option<&'a str> {
    match path.strip_prefix(dir).ok()?.parent()?.components().next()? {
        Component::Normal(name) => name.to_str(),
        _ => None,
    }
}

fn no_such_target(file: &RuleFile, folder: &str, known: &[&str]) -> RuleError {
    let path = file.path();
    let message = format!("`{path}` lies in the folder `{folder}`, and no target has that name");
    RuleError::new(RuleErrorKind::UnknownName, message)
        .with_help("name the folder as in `legalize-rules`, or `generic` for every target")
        .suggesting(folder, known.iter().copied().chain(FOR_ALL))
}
