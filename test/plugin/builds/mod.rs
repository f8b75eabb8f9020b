//! gmir in users' builds. It is installed in a folder whose name has a blank, and so is the project.

mod bisecting;
mod hosts;
mod summaries;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::library;
use crate::support::{GMIR, Ran, files};

/// Makes `x ^ 0x1234567` into `x ^ 0x7654321`, which shows where gmir has run.
const PLANTED: &str = "rule planted: (G_XOR x, 0x1234567) => (G_XOR x, 0x7654321)";

struct Site {
    root: tempfile::TempDir,
}

impl Site {
    /// With the files of `project/`, and these.
    fn new(more: &[(&str, &str)]) -> Site {
        // Hard links do not cross file systems, and a symbolic one would hide the blank.
        let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let site = Site { root };
        std::fs::create_dir(site.tools()).unwrap();
        for (from, name) in [
            (GMIR, "gmir"),
            (GMIR, "gmir-cc"),
            (GMIR, "gmir-c++"),
            (&library(), "libgmir_llvm.so"),
        ] {
            std::fs::hard_link(from, site.tools().join(name)).unwrap();
        }
        for entry in std::fs::read_dir("test/plugin/builds/project").unwrap() {
            let entry = entry.unwrap();
            site.write(
                entry.file_name(),
                &std::fs::read_to_string(entry.path()).unwrap(),
            );
        }
        for (name, text) in more {
            site.write(name, text);
        }
        site
    }

    /// Adds `$RULES`: the built-in rules, and [`PLANTED`].
    fn with_rules(self) -> Site {
        for path in files("legalize-rules", "rules") {
            self.write(&path, &std::fs::read_to_string(&path).unwrap());
        }
        let planted = format!("format 1\npass prelegalizer-combiner\n{PLANTED}\n");
        self.write("legalize-rules/generic/combine/planted.rules", &planted);
        self
    }

    fn tools(&self) -> PathBuf {
        self.root.path().join("my tools")
    }

    fn project(&self) -> PathBuf {
        self.root.path().join("my project")
    }

    fn write(&self, name: impl AsRef<Path>, text: &str) {
        let path = self.project().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    /// Runs a script in the project's folder, up to its first failure.
    fn sh(&self, script: &str) -> Ran {
        let path = std::env::var("PATH").unwrap();
        let mut command = Command::new("sh");
        command
            .args(["-ec", script])
            .current_dir(self.project())
            .env("PATH", format!("{}:{path}", self.tools().display()))
            .env("XDG_CACHE_HOME", self.root.path().join("cache"))
            .env("CCACHE_DIR", self.root.path().join("ccache"))
            .env("RULES", self.project().join("legalize-rules"));
        command.output().unwrap().into()
    }

    /// The output of a script that must succeed in silence.
    #[track_caller]
    fn quiet(&self, script: &str) -> String {
        let ran = self.sh(script);
        assert_eq!(ran.err, "", "{script}");
        ran.ok()
    }

    /// Whether the file holds the constant that [`PLANTED`] makes, in place of the one in the source.
    fn shows_planted_rule(&self, name: &str) -> bool {
        let bytes = std::fs::read(self.project().join(name)).unwrap();
        let holds = |constant: u32| memchr::memmem::find(&bytes, &constant.to_le_bytes()).is_some();
        holds(0x7654321) && !holds(0x1234567)
    }
}
