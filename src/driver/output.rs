//! A file that is either written whole or left as it was.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// Writes beside the file and renames at the end. Devices and pipes are written directly.
pub struct OutputFile {
    file: File,
    rename: Option<(TempPath, PathBuf)>,
}

impl OutputFile {
    pub fn create(path: &Path) -> io::Result<OutputFile> {
        let old = path.metadata().ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Ok(OutputFile {
                file: File::create(path)?,
                rename: None,
            });
        }
        // Through a symbolic link, it is the file behind it that is replaced.
        let path = if old.is_some() {
            path.canonicalize()?
        } else {
            std::path::absolute(path)?
        };
        let create = |path: &Path| File::create_new(path);
        let (file, temporary) = tempfile::Builder::new()
            .make_in(path.parent().unwrap_or(&path), create)?
            .into_parts();
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        Ok(OutputFile {
            file,
            rename: Some((temporary, path)),
        })
    }

    /// Puts what was written in the file's place. Without this call, the file stays as it was.
    pub fn finish(self) -> io::Result<()> {
        self.rename.map_or(Ok(()), |(temporary, path)| {
            temporary.persist(path).map_err(|failure| failure.error)
        })
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
