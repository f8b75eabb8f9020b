//! The file that a subcommand works on, and the functions in it.

use std::path::PathBuf;

use gmir::internal::driver::{Input, TargetFlags};
use gmir::internal::text::Diagnostic;
use gmir::mir::Function;
use gmir::pipeline::{Error, Pipeline};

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
        let input = self.target.read(&gmir::targets::all(), &self.path);
        let mut input = input.map_err(|error| self.failure(error))?;
        warn_of_features(&input.pipeline);
        self.choose(&mut input.file.functions)?;
        Ok(input)
    }

    /// Keeps only the function that was asked for, if one was.
    pub fn choose(&self, functions: &mut Vec<Function>) -> Result<(), Failure> {
        let Some(name) = &self.function else {
            return Ok(());
        };
        if functions.iter().all(|function| function.name() != name) {
            let path = self.path.display();
            let error = Diagnostic::new(format!("`{path}` has no function `{name}`"));
            let error = error.suggesting(name, functions.iter().map(Function::name));
            return Err(Error::Setup(error).into());
        }
        functions.retain(|function| function.name() == name);
        Ok(())
    }

    /// `error`, which may point into the file.
    pub fn failure(&self, error: Error) -> Failure {
        Failure::in_file(&error, &self.path)
    }
}

pub fn warn_of_features(pipeline: &Pipeline) {
    for warning in pipeline.subtarget().warnings() {
        crate::console::print_warning(&warning);
    }
}
