//! A file that is either written whole or left as it was.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

/// Writes to a file that has no name yet, so that a run that is interrupted leaves nothing behind, and puts it in
/// place at the end. Devices, pipes and open descriptors such as `/dev/stdout` are written directly.
pub struct OutputFile {
    file: File,
    /// The name that `file` is to get; `None` if it is written directly.
    destination: Option<PathBuf>,
}

impl OutputFile {
    /// Prepares to write `path`, which need not exist. Through a symbolic link, the file behind it is written.
    pub fn create(path: &Path) -> io::Result<OutputFile> {
        let direct = |file| OutputFile {
            file,
            destination: None,
        };
        let mut path = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            if is_descriptor(&path) {
                return open_descriptor(&path).map(direct);
            }
            match path.read_link() {
                Ok(target) => path = folder_of(&path).join(target),
                Err(_) => break,
            }
        }
        match path.metadata() {
            Ok(old) if !old.is_file() => File::create(path).map(direct),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(OutputFile {
                file: tempfile::tempfile_in(folder_of(&path))?,
                destination: Some(path),
            }),
        }
    }

    /// Waits until what was written is on the disk, for a file that no other program can make again.
    pub(crate) fn sync(&self) -> io::Result<()> {
        self.file.sync_all()
    }

    /// Puts what was written in the file's place. Without this call, the file stays as it was.
    pub fn finish(mut self) -> io::Result<()> {
        let Some(destination) = self.destination else {
            return Ok(());
        };
        // Only a rename replaces a file in one step, and it needs a name to start from.
        let named = tempfile::Builder::new().make_in(folder_of(&destination), |name| {
            link(&self.file, name).or_else(|_| copy(&mut self.file, name))
        })?;
        if let Ok(old) = destination.metadata() {
            std::fs::set_permissions(named.path(), old.permissions())?;
        }
        named.persist(destination).map_err(|failure| failure.error)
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

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Whether `path` is a number in `/dev/fd`, by any name of that folder.
fn is_descriptor(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    if !name.iter().all(u8::is_ascii_digit) {
        return false;
    }
    let descriptors = Path::new("/dev/fd").canonicalize();
    descriptors.is_ok_and(|descriptors| folder_of(path).canonicalize().ok() == Some(descriptors))
}

/// Opening the path anew would give a position of its own, and what others write next would overwrite our text.
fn open_descriptor(path: &Path) -> io::Result<File> {
    #[cfg(unix)]
    {
        use std::os::fd::AsFd;
        if path.ends_with("1") {
            return io::stdout().as_fd().try_clone_to_owned().map(File::from);
        }
        if path.ends_with("2") {
            return io::stderr().as_fd().try_clone_to_owned().map(File::from);
        }
    }
    File::options().append(true).open(path)
}

/// Gives `file` a name, which spares a copy.
#[cfg(target_os = "linux")]
fn link(file: &File, name: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    use std::os::fd::AsRawFd;
    let source = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(linkat(CWD, source, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

fn copy(file: &mut File, name: &Path) -> io::Result<()> {
    let mut named = File::create_new(name)?;
    file.rewind()?;
    let copied = io::copy(file, &mut named);
    if copied.is_err() {
        _ = std::fs::remove_file(name);
    }
    copied.map(drop)
}
