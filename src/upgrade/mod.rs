//! `gmir rules upgrade`: brings a rule folder of an earlier release up to date. No other code knows the old forms.
//!
//! A copy of the built-in rules is [merged](merge) with today's, and so gets every correction. Where that cannot be
//! done, the files stay the user's: only [retired actions](retired) are rewritten, and what is missing is added.

mod merge;
mod retired;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::pipeline::{Backend, Error, Pipeline};
use crate::rules::{RuleError, RuleErrorKind, RuleFile};
use merge::Release;

/// What right code depends on, by the word that starts it and the built-in file that has it. The last one also marks a
/// folder as up to date.
const SUPPLIED: [(&str, &str); 3] = [
    ("calls", "calls.rules"),
    ("admit", "admission.rules"),
    ("passes", "passes.rules"),
];

/// What an upgrade did.
#[derive(Default)]
pub struct Upgrade {
    /// The files that were changed or added.
    pub written: Vec<PathBuf>,
    /// What could not be brought up to date.
    pub warnings: Vec<String>,
}

/// The files of one target, or those of `generic/`.
#[derive(Clone)]
struct Folder {
    home: PathBuf,
    /// The folder of the built-in rules that serve the same machine.
    built_in: Option<String>,
    /// Those that the back end's Rust asks about.
    features: &'static [&'static str],
    /// By the path below `home`.
    texts: BTreeMap<String, String>,
    warnings: Vec<String>,
}

/// Rewrites the files in `dir`. Nothing is written unless the result loads.
pub fn upgrade(dir: &Path, backends: &[Backend]) -> Result<Upgrade, Error> {
    let (shared, targets) = folders(&RuleFile::read_dir(dir)?, backends)?;
    let with_shared = |renew: fn(&Folder) -> Folder| -> Result<Vec<Folder>, Error> {
        let shared: Vec<Folder> = shared.iter().map(renew).collect();
        let targets = targets.iter().map(|it| it.renewed(&shared, backends));
        Ok([targets.collect::<Result<_, _>>()?, shared].concat())
    };
    let renewed = with_shared(Folder::merged).or_else(|_| with_shared(Folder::kept))?;

    let mut upgrade = Upgrade::default();
    for (old, new) in targets.iter().chain(&shared).zip(renewed) {
        for (name, text) in &new.texts {
            if old.texts.get(name) != Some(text) {
                let path = new.home.join(name);
                write(&path, text).map_err(|error| {
                    Error::setup(format!("cannot write `{}`: {error}", path.display()))
                })?;
                upgrade.written.push(path);
            }
        }
        upgrade.warnings.extend(new.warnings);
    }
    Ok(upgrade)
}

/// Names the command in an error that came of loading `dir`, if the command would change that folder.
pub fn advise(error: RuleError, dir: &Path, backends: &[Backend]) -> RuleError {
    let files = RuleFile::read_dir(dir).unwrap_or_default();
    let (shared, targets) = folders(&files, backends).unwrap_or_default();
    let lacks_passes = error.kind() == RuleErrorKind::MissingPass;
    let is_old = |folder: &Folder| {
        folder.release().is_some()
            || folder.respelled().texts != folder.texts
            || lacks_passes && folder.built_in.is_some() && !folder.has("passes")
    };
    if is_of_subtarget(&error) || !shared.iter().chain(&targets).any(is_old) {
        return error;
    }
    error.with_help(format!(
        "these rules are of an earlier release; run `gmir rules upgrade {}`",
        dir.display()
    ))
}

fn is_of_subtarget(error: &RuleError) -> bool {
    use RuleErrorKind::{UnknownSubtarget, Unsupported};
    matches!(error.kind(), UnknownSubtarget | Unsupported)
}

/// Those named `generic`, and those of the targets.
fn folders(files: &[RuleFile], backends: &[Backend]) -> Result<(Vec<Folder>, Vec<Folder>), Error> {
    let mut shared = Vec::new();
    let (generic, own): (Vec<RuleFile>, Vec<RuleFile>) =
        files.iter().cloned().partition(RuleFile::is_shared);
    if !generic.is_empty() {
        let mut parents = Path::new(generic[0].path()).ancestors();
        let home = parents.find(|it| it.ends_with("generic"));
        shared.extend(home.map(|home| Folder::new(home, Some("generic".into()), &generic)));
    }
    let mut targets = Vec::new();
    for files in RuleFile::split_by_target(&own) {
        let Some(home) =
            RuleFile::naming_target(&files)?.and_then(|it| Path::new(it.path()).parent())
        else {
            continue;
        };
        let plain = Backend::new(files.clone());
        let twin = plain.twin_among(backends);
        let built_in = twin.and_then(Backend::target).map(str::to_owned);
        targets.push(Folder {
            features: twin.map_or(&[], |twin| twin.features),
            ..Folder::new(home, built_in, &files)
        });
    }
    Ok((shared, targets))
}

impl Folder {
    fn new(home: &Path, built_in: Option<String>, files: &[RuleFile]) -> Folder {
        let entry = |file: &RuleFile| {
            let path = Path::new(file.path());
            // One that lies outside `home` keeps its whole path, which `join` leaves as it is.
            let outside = || std::path::absolute(path).unwrap_or(path.into());
            let name = path
                .strip_prefix(home)
                .map_or_else(|_| outside(), Path::to_owned);
            (name.display().to_string(), file.text().to_owned())
        };
        Folder {
            home: home.to_owned(),
            built_in,
            features: &[],
            texts: files.iter().map(entry).collect(),
            warnings: Vec::new(),
        }
    }

    /// The best form of a target's folder that loads beside `shared`.
    fn renewed(&self, shared: &[Folder], backends: &[Backend]) -> Result<Folder, Error> {
        let loaded = |folder: Folder| {
            let files = shared.iter().chain([&folder]).flat_map(Folder::files);
            let backend = Backend::for_rules(files.collect(), backends);
            match backend
                .default_pipeline()
                .and_then(Pipeline::with_all_passes)
            {
                Err(Error::Rules(error)) if !is_of_subtarget(&error) => Err(Error::Rules(error)),
                _ => Ok(folder),
            }
        };
        let best = match self.release() {
            Some(_) => self.merged(),
            None => self.respelled(),
        };
        let today = self.built_in_texts();
        let bank_files = today.iter().filter(|file| file.0.starts_with("banks/"));
        let bank_files: Vec<(&String, &String)> = bank_files.collect();
        if self.has("passes") || bank_files.is_empty() {
            return loaded(best).or_else(|_| loaded(self.kept()));
        }
        let with_banks = |folder: Folder| loaded(folder.with_banks(&bank_files));
        let banked = with_banks(best.clone()).or_else(|_| with_banks(self.kept()));
        banked.or_else(|error| {
            let mut folder = loaded(best).or_else(|_| loaded(self.kept()))?;
            folder.warnings.push(format!(
                "{}: the built-in `banks/` do not load beside these rules, so LLVM's bank selector runs, which is wrong under divergent control flow: {error}",
                self.home.display()
            ));
            Ok(folder)
        })
    }

    /// With the built-in bank `files`, unless it has banks, and with all of today's features.
    fn with_banks(mut self, files: &[(&String, &String)]) -> Folder {
        if !self.has("bank") {
            for (name, text) in files {
                self.append(name, text);
            }
        }
        let built_in = Backend::shipped_rules(self.built_in.as_deref().unwrap_or_default());
        let listed = |keyword| {
            built_in
                .iter()
                .flat_map(move |file| file.declared(keyword))
                .flatten()
        };
        self.declare("feature", listed("feature"));
        // The plugin takes no function with a feature that the rules do not know.
        self.declare("ignore_feature", listed("ignore_feature"));
        self
    }

    /// Adds a line that starts with `keyword` for each of `features` that has none, and is not declared. No CPU has them.
    fn declare<'f>(&mut self, keyword: &str, features: impl Iterator<Item = &'f str>) {
        let files: Vec<RuleFile> = self.files().collect();
        let lists = files
            .iter()
            .flat_map(|file| [file.declared(keyword), file.declared("feature")]);
        let declared: Vec<&str> = lists.flatten().flatten().collect();
        for feature in features.filter(|it| !declared.contains(it)) {
            self.append("features.rules", &format!("{keyword} {feature}\n"));
        }
    }

    /// With the changes that the built-in rules have had since it was copied from them.
    fn merged(&self) -> Folder {
        let Some(release) = self.release() else {
            return self.kept();
        };
        let mut folder = self.clone();
        let mut today = self.built_in_texts();
        // A file that has gone keeps only what the user wrote in it.
        for name in release.names() {
            today.entry(name.to_owned()).or_insert("format 1\n".into());
        }
        for (name, new) in today {
            let is_supplied = SUPPLIED.iter().any(|it| it.1 == name && self.has(it.0));
            match (release.file(&name), folder.texts.get_mut(&name)) {
                (Some(old), Some(text)) => match merge::merge(old, text, &new) {
                    Ok(merged) => *text = merged,
                    Err(line) => folder.warnings.push(format!(
                        "{}:{line}: this edit is in a part that has changed, so the file lacks the corrections of the built-in one",
                        self.home.join(&name).display()
                    )),
                },
                (None, None) if !is_supplied => _ = folder.texts.insert(name, new),
                // The user has deleted it, or has one of that name.
                _ => {}
            }
        }
        folder.respelled().supplied()
    }

    /// With its own rules, changed only as far as they must be to load.
    fn kept(&self) -> Folder {
        let mut folder = self.respelled().supplied();
        if self.release().is_some() {
            folder.warnings.push(format!(
                "{}: the edits do not fit today's built-in rules, so the folder lacks their corrections; make them again in a new copy",
                self.home.display()
            ));
        }
        folder
    }

    fn respelled(&self) -> Folder {
        let mut folder = self.clone();
        let target = self.built_in.as_deref().unwrap_or("");
        let mut needed = BTreeSet::new();
        for text in folder.texts.values_mut() {
            *text = retired::respell(target, text, &mut needed);
        }
        let today = self.built_in_texts();
        for name in needed {
            if !self.texts.values().any(|text| *text == today[name]) {
                folder.append(name, &today[name]);
            }
        }
        folder.declare("feature", self.features.iter().copied());
        folder
    }

    /// Adds to the file `name`, which need not exist. `text` may be a whole file.
    fn append(&mut self, name: &str, text: &str) {
        let whole = self.texts.entry(name.to_owned());
        let whole = whole.or_insert("format 1\n".into());
        if !whole.ends_with('\n') {
            whole.push('\n');
        }
        *whole += text.strip_prefix("format 1\n").unwrap_or(text);
    }

    /// With each of [`SUPPLIED`] that it lacks, and the features that those ask about.
    fn supplied(mut self) -> Folder {
        if self.has("passes") {
            return self;
        }
        let today = self.built_in_texts();
        for (keyword, name) in SUPPLIED {
            let Some(text) = today.get(name).filter(|_| !self.has(keyword)) else {
                continue;
            };
            let others: Vec<RuleFile> = self.files().collect();
            let text = match keyword {
                // Its conditions ask about types, and name no feature.
                "calls" => text.clone(),
                _ => RuleFile::new(name, text.clone()).text_beside(&others),
            };
            self.append(name, &text);
        }
        self
    }

    /// The release that it is a copy of, unless it is up to date.
    fn release(&self) -> Option<Release> {
        let folder = self.built_in.as_deref().filter(|_| !self.has("passes"))?;
        Release::nearest(folder, &self.texts)
    }

    fn built_in_texts(&self) -> BTreeMap<String, String> {
        let Some(name) = &self.built_in else {
            return BTreeMap::new();
        };
        let home = Path::new("legalize-rules").join(name);
        Folder::new(&home, None, &Backend::shipped_rules(name)).texts
    }

    fn files(&self) -> impl Iterator<Item = RuleFile> {
        self.texts.iter().map(|(name, text)| {
            RuleFile::new(self.home.join(name).display().to_string(), text.clone())
        })
    }

    fn has(&self, keyword: &str) -> bool {
        self.files().any(|file| file.has_item(keyword))
    }
}

/// Keeps the line ends of the file that is there.
fn write(path: &Path, text: &str) -> std::io::Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    let has_crlf = std::fs::read_to_string(path).is_ok_and(|old| old.contains("\r\n"));
    std::fs::write(
        path,
        text.replace('\n', if has_crlf { "\r\n" } else { "\n" }),
    )
}
