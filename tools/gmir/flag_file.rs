//! Flags in a file, for a host that is given them by a shell or a build system.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::geteuid;

/// Whether `$(…)` in a shell, and a makefile, leave `text` as it is.
pub fn is_one_word(text: &str) -> bool {
    (text.chars()).all(|it| it.is_alphanumeric() || "-_+=,./:@".contains(it))
}

/// `flag` as LLVM reads it from a file or from `GMIR_FLAGS`.
pub fn quoted(flag: &str) -> String {
    format!("\"{}\"", flag.replace('\\', r"\\").replace('"', "\\\""))
}

/// Returns the file's path, which is one word. It changes with the flags, and with each file in `inputs`, so a
/// compiler's cache never serves what other rules or another plugin made.
pub fn save(flags: &[String], inputs: &[PathBuf]) -> Result<String, String> {
    let text: String = flags.iter().map(|flag| quoted(flag) + "\n").collect();
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let sorted = |input| {
        walkdir::WalkDir::new(input)
            .follow_links(true)
            .sort_by_file_name()
    };
    let entries = inputs.iter().flat_map(sorted).flatten();
    for metadata in entries.flat_map(|entry| entry.metadata()) {
        (metadata.len(), metadata.modified().ok()).hash(&mut hasher);
    }
    let name = format!("{:016x}.cfg", hasher.finish());

    let mut fault = String::new();
    for folder in folders() {
        let path = folder.join(&name).display().to_string();
        if !is_one_word(&path) {
            fault = format!("a shell would not keep `{path}` whole");
        } else if let Err(error) = write_once(&folder, &name, &text) {
            fault = format!("cannot write `{path}`: {error}");
        } else {
            return Ok(path);
        }
    }
    Err(format!("{fault}; set XDG_CACHE_HOME to another folder"))
}

/// The user's cache comes first, as a build system remembers the path. A home may have a blank, or be read-only.
fn folders() -> impl Iterator<Item = PathBuf> {
    let stated = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let usual = std::env::home_dir().map(|home| home.join(".cache"));
    let caches = stated
        .into_iter()
        .chain(usual)
        .filter(|it| it.is_absolute());
    let temporary = format!("gmir-{}", geteuid().as_raw());
    caches
        .map(|cache| cache.join("gmir"))
        .chain([std::env::temp_dir().join(temporary)])
}

fn write_once(folder: &Path, name: &str, text: &str) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    // Whoever owns the folder could choose the library that a compiler loads.
    if folder.symlink_metadata()?.uid() != geteuid().as_raw() {
        return Err(io::Error::other("the folder is another user's"));
    }
    let path = folder.join(name);
    if std::fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
        return Ok(());
    }
    // Compiles run side by side, so the file appears whole or not at all.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}
