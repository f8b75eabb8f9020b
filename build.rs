//! Lists the files of `legalize-rules/`, so that they are built into the library.

use std::fmt::Write;
use std::path::{Path, PathBuf};

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=legalize-rules");
    let mut paths = Vec::new();
    find_rule_files(Path::new("legalize-rules"), &mut paths)?;
    paths.sort();
    let (mut names, mut texts) = (String::new(), String::new());
    for path in paths {
        let text = std::fs::read_to_string(&path)?.replace("\r\n", "\n");
        _ = writeln!(names, "{}", path.to_string_lossy().replace('\\', "/"));
        _ = writeln!(texts, "{text:?},");
    }
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    std::fs::write(
        out.join("rule_files.rs"),
        format!("({names:?}, &[{texts}])"),
    )
}

fn find_rule_files(dir: &Path, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in dir.read_dir()? {
        let path = entry?.path();
        if path.is_dir() {
            find_rule_files(&path, found)?;
        } else if path
            .extension()
            .is_some_and(|extension| extension == "rules")
        {
            found.push(path);
        }
    }
    Ok(())
}
