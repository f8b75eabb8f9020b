//! The file that a subcommand works on, and the functions in it.

use std::path::{Path, PathBuf};

use gmir::internal::driver::{Input, TargetFlags};
use gmir::internal::text::Diagnostic;
use gmir::mir::Function;
use gmir::pipeline::Pipeline;

use crate::console::Failure;

#[derive(clap::Args)]
pub struct InputFlags {
    /// A .mir file, or - for standard input; or a .ll or .bc file, which llc-22 translates
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
    /// Only the function with this name
    #[arg(long, value_name = "NAME")]
    pub function: Option<String>,
    #[command(flatten)]
    pub target: TargetFlags,
}

impl InputFlags {
    /// With only the function that was asked for, if one was.
    pub fn read(&self) -> Result<Input, Failure> {
        let mut input = read(&self.target, &self.path)?;
        warn_of_features(&input.pipeline);
        self.choose(&mut input.file.functions)?;
        Ok(input)
    }

    /// Keeps only the function that was asked for, if one was.
    pub fn choose(&self, functions: &mut Vec<Function>) -> Result<(), Failure> {
        if let Some(name) = &self.function {
            if functions.iter().all(|function| function.name() != name) {
                let error = Diagnostic::new(format!(
                    "`{}` has no function `{name}`",
                    self.path.display()
                ));
                return Err(Failure::rendered(
                    error
                        .suggesting(name, functions.iter().map(Function::name))
                        .render(""),
                ));
            }
            functions.retain(|function| function.name() == name);
        }
        Ok(())
    }
}

pub fn warn_of_features(pipeline: &Pipeline) {
    for warning in pipeline.subtarget().warnings() {
        crate::console::print_warning(&warning);
    }
}

pub fn read(target: &TargetFlags, path: &Path) -> Result<Input, Failure> {
    target
        .read(&gmir::targets::all(), path)
        .map_err(|error| Failure::in_file(&error, path))
}
