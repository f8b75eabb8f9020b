//! Reads what is to be validated: a file and the passes to run on it, or a file and what some other pass made of it.

use std::path::Path;

use gmir::internal::driver::{TargetFlags, is_llvm_ir};
use gmir::internal::text::{self, Batch, Dialect, File, ModuleText};
use gmir::pipeline::{Error, Pipeline};

use crate::console::{self, Failure};
use crate::input::{self, InputFlags};

pub struct Files {
    /// `None` for a triple that no back end serves, which only `--against` allows.
    pub pipeline: Option<Pipeline>,
    pub triple: String,
    pub source: String,
    pub before: File,
    pub after: Option<File>,
}

impl Files {
    pub fn read(flags: &InputFlags, against: Option<&Path>) -> Result<Files, Failure> {
        let first = Source::read(&flags.target, &flags.path)?;
        let second = against
            .map(|path| Source::read(&flags.target, path))
            .transpose()?;
        let stated = first
            .triple
            .as_deref()
            .or(second.as_ref().and_then(|it| it.triple.as_deref()));
        let triple = flags.target.triple(stated).unwrap_or_default();
        let pipeline = match flags.target.pipeline(&gmir::targets::all(), stated) {
            Ok(pipeline) if is_whole_compile(flags) => Some(pipeline.with_all_passes()?),
            Ok(pipeline) => Some(pipeline),
            Err(_) if against.is_some() && is_unserved(flags, &triple) => {
                console::print_warning(&format!(
                    "no back end serves `{triple}`, so only generic instructions and library calls are understood"
                ));
                None
            }
            Err(error) => return Err(Failure::in_file(&error, &flags.path)),
        };
        pipeline.iter().for_each(input::warn_of_features);
        let layout = Layout(second.as_ref().and_then(Source::data_layout));
        let dialect: &dyn Dialect = match &pipeline {
            Some(pipeline) => pipeline,
            None => &layout,
        };
        let mut before = first.parse(dialect)?;
        flags.target.apply_to(&mut before.module);
        flags.choose(&mut before.functions)?;
        let after = second
            .as_ref()
            .map(|second| second.parse(dialect))
            .transpose()?;
        Ok(Files {
            triple: pipeline
                .as_ref()
                .map_or(triple, |it| it.subtarget().triple().to_owned()),
            pipeline,
            source: first.text,
            before,
            after,
        })
    }
}

/// Whether the input is LLVM IR, on which the plugin would run every pass, and no others were asked for.
fn is_whole_compile(flags: &InputFlags) -> bool {
    is_llvm_ir(&flags.path) && flags.target.run_pass.is_empty() && flags.target.level != Some(0)
}

/// Whether the triple is what the back ends lack, and not the processor, a feature or the rules that were given.
fn is_unserved(flags: &InputFlags, triple: &str) -> bool {
    let serves = |backend| Pipeline::new(backend, triple, "", "").is_ok();
    !triple.is_empty() && !flags.target.has_own_rules() && !gmir::targets::all().iter().any(serves)
}

struct Source<'p> {
    path: &'p Path,
    text: String,
    triple: Option<String>,
}

impl<'p> Source<'p> {
    fn read(target: &TargetFlags, path: &'p Path) -> Result<Source<'p>, Failure> {
        let bytes = target.machine_ir(path)?;
        let in_file = |error| Failure::in_file(&Error::Input(error), path);
        let batch = Batch::whole(&bytes[..]).map_err(in_file)?;
        let triple = ModuleText::read(&batch)
            .map_err(in_file)?
            .triple()
            .map(str::to_owned);
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Ok(Source { path, text, triple })
    }

    fn parse(&self, dialect: &dyn Dialect) -> Result<File, Failure> {
        text::parse(&self.text, dialect)
            .map_err(|error| Failure::in_file(&Error::Input(error), self.path))
    }

    fn data_layout(&self) -> Option<&str> {
        let mut lines = self.text.lines().map(str::trim_start);
        lines.find_map(|line| line.strip_prefix("target datalayout")?.split('"').nth(1))
    }
}

/// llc writes the data layout into its output, even where its input has none.
struct Layout<'a>(Option<&'a str>);

impl Dialect for Layout<'_> {
    fn data_layout(&self) -> Option<&str> {
        self.0
    }
}
