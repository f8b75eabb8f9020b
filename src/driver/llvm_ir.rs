//! Turns a file of LLVM IR into machine IR, with the installed llc.

use std::path::Path;
use std::process::{Command, Stdio};

use super::TargetFlags;
use crate::pipeline::Error;

const LLC: &str = "llc-22";

/// Whether `path` is named as LLVM IR is, in text or as bitcode.
pub fn is_llvm_ir(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "ll" || it == "bc")
}

/// What LLVM's translator makes of the file. A function that it gives up is marked `failedISel`.
pub(super) fn translate(flags: &TargetFlags, path: &Path) -> Result<Vec<u8>, Error> {
    let mut llc = Command::new(LLC);
    llc.args([
        "-global-isel",
        "-global-isel-abort=0",
        "-stop-after=irtranslator",
    ]);
    llc.args(flags.for_llc()).args(["-o", "-", "--"]).arg(path);
    let path = path.display();
    let output = llc.stdin(Stdio::null()).output().map_err(|error| {
        Error::setup(format!(
            "`{path}` is LLVM IR, and `{LLC}` is needed to read it: {error}"
        ))
    })?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        return Err(Error::setup(format!(
            "`{LLC}` cannot translate `{path}`:\n{}",
            errors.trim_end()
        )));
    }
    Ok(output.stdout)
}
