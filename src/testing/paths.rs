//! What `%s`, `%t` and their kin stand for in one test.
//!
//! They are replaced after a line is split into words, so a path stays one word whatever it holds.

use std::env::consts::{DLL_SUFFIX, EXE_SUFFIX};
use std::ffi::OsString;
use std::path::{MAIN_SEPARATOR_STR, Path};

/// Each name and its value, the longest name first.
pub(super) struct Paths(Vec<(String, OsString)>);

impl Paths {
    /// Both are absolute, and exist.
    pub fn new(test: &Path, scratch: &Path) -> Self {
        let folder = test.parent().unwrap_or(test);
        let name = test.file_name().unwrap_or_default();
        let root = |path: &Path| OsString::from(path.ancestors().last().unwrap_or(path));
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let list_separator = if cfg!(windows) { ";" } else { ":" };
        let fixed: [(&str, OsString); 15] = [
            ("%%", "%".into()),
            ("%basename_t", name.into()),
            ("%{s:basename}", name.into()),
            ("%{t:stem}", name.into()),
            ("%{pathsep}", list_separator.into()),
            ("%{fs-sep}", MAIN_SEPARATOR_STR.into()),
            ("%{fs-src-root}", root(test)),
            ("%{fs-tmp-root}", root(scratch)),
            ("%shlibext", DLL_SUFFIX.into()),
            ("%pluginext", DLL_SUFFIX.into()),
            ("%exeext", EXE_SUFFIX.into()),
            ("%errc_ENOENT", "No such file or directory".into()),
            ("%errc_EISDIR", "Is a directory".into()),
            ("%errc_EINVAL", "Invalid argument".into()),
            ("%errc_EACCES", "Permission denied".into()),
        ];
        let mut paths = Paths(fixed.map(|(name, value)| (name.to_owned(), value)).into());
        paths.add_forms('s', test, &real(test));
        paths.add_forms('S', folder, &real(folder));
        paths.add_forms('p', folder, &real(folder));
        paths.add_forms('t', &scratch.join("t"), &real(scratch).join("t"));
        paths.add_forms('T', scratch, &real(scratch));
        paths.0.sort_by_key(|(name, _)| usize::MAX - name.len());
        paths
    }

    /// `%s`, and lit's other spellings of the same path.
    fn add_forms(&mut self, letter: char, path: &Path, real: &Path) {
        let with_slashes = |path: &Path| path.to_string_lossy().replace(MAIN_SEPARATOR_STR, "/");
        let slashed = with_slashes(path);
        let relative = slashed.trim_start_matches('/');
        let for_sed = slashed.replace('&', r"\&").replace('@', r"\@");
        self.0.extend([
            (format!("%{letter}"), path.into()),
            (format!("%/{letter}"), slashed.as_str().into()),
            (format!("%:{letter}"), relative.into()),
            (format!("%{{{letter}:real}}"), real.into()),
            (format!("%{{/{letter}:real}}"), with_slashes(real).into()),
            (format!("%{{/{letter}:regex_replacement}}"), for_sed.into()),
        ]);
    }

    pub fn apply(&self, word: &str) -> OsString {
        self.replace(word, |value| value)
    }

    /// As [`apply`](Self::apply), in a glob: a `*` or `[` in a path matches only itself.
    pub fn apply_to_glob(&self, pattern: &str) -> String {
        let escape = |value: OsString| glob::Pattern::escape(&value.to_string_lossy()).into();
        self.replace(pattern, escape).to_string_lossy().into_owned()
    }

    fn replace(&self, mut word: &str, convert: impl Fn(OsString) -> OsString) -> OsString {
        let mut result = OsString::new();
        while let Some(at) = word.find('%') {
            result.push(&word[..at]);
            let (value, rest) = self.value_at(&word[at..]);
            result.push(convert(value));
            word = rest;
        }
        result.push(word);
        result
    }

    /// The value of the name that starts `text`, and what follows the name. An unknown name stays.
    fn value_at<'t>(&self, text: &'t str) -> (OsString, &'t str) {
        if let Some(opened) = text.strip_prefix("%{readfile:")
            && let Some((file, rest)) = opened.split_once('}')
            && let Ok(contents) = std::fs::read_to_string(self.apply(file))
        {
            return (contents.into(), rest);
        }
        for (name, value) in &self.0 {
            if let Some(rest) = text.strip_prefix(name) {
                return (value.clone(), rest);
            }
        }
        ("%".into(), &text[1..])
    }
}
