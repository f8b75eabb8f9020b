//! Compiles the rules of each built-in back end.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    // Cargo also runs this again when gmir changes, and with it the rules.
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let mut list = String::from("&[\n");
    for (index, backend) in gmir::targets::all().iter().enumerate() {
        let path = out.join(format!("{index}.bin"));
        std::fs::write(&path, backend.compile()?)?;
        writeln!(list, "include_bytes!({path:?}),")?;
    }
    Ok(std::fs::write(out.join("compiled.rs"), list + "]")?)
}
