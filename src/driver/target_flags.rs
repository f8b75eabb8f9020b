//! The flags that choose a target and its passes, which every tool shares.

use std::path::{Path, PathBuf};

use crate::pipeline::{Backend, Error, Pipeline};
use crate::rules::RuleFile;
use crate::text::{self, Batch, Diagnostic, File, ModuleText};

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Target", about = None, long_about = None)]
#[non_exhaustive]
pub struct TargetFlags {
    /// The target triple [default: the module's]
    #[arg(long, value_name = "TRIPLE", overrides_with = "mtriple")]
    pub mtriple: Option<String>,
    /// The architecture, in place of the triple's
    #[arg(long, value_name = "ARCH", overrides_with = "march")]
    pub march: Option<String>,
    /// The processor, by name or number
    #[arg(long, value_name = "CPU")]
    pub mcpu: Vec<String>,
    /// Features to turn on (+) or off (-)
    #[arg(long, value_name = "+A,-B", allow_hyphen_values = true)]
    pub mattr: Vec<String>,
    /// The passes to run, in order: none, legalizer, or a combiner [default: legalizer]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub run_pass: Vec<String>,
    /// Read the rules from this folder, in place of the built-in ones
    #[arg(long, value_name = "DIR")]
    pub rules: Option<PathBuf>,
    /// Accepted as llc does; every level gives the same code
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..4), overrides_with = "level")]
    level: Option<u8>,
    /// Accepted as llc does
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "1", value_name = "1", overrides_with = "global_isel")]
    global_isel: Option<String>,
}

/// A whole file, with the pipeline that the flags and its module choose.
#[non_exhaustive]
pub struct Input {
    pub pipeline: Pipeline,
    pub file: File,
}

impl TargetFlags {
    /// `backends`, or those that `--rules` puts in their place.
    pub fn backends(&self, backends: &[Backend]) -> Result<Vec<Backend>, Error> {
        let Some(dir) = &self.rules else {
            return Ok(backends.to_vec());
        };
        let with_code = |files: Vec<RuleFile>| {
            let plain = Backend::new(files.clone());
            let is_same =
                |known: &&Backend| plain.architectures().iter().any(|name| known.serves(name));
            backends
                .iter()
                .find(is_same)
                .map(|known| known.clone().with_rules(files))
                .unwrap_or(plain)
        };
        Ok(RuleFile::split_by_target(&RuleFile::read_dir(dir)?)
            .into_iter()
            .map(with_code)
            .collect())
    }

    /// `None` where neither the flags nor the module name one.
    pub fn triple(&self, of_module: Option<&str>) -> Option<String> {
        let triple = self.mtriple.as_deref().or(of_module);
        let Some(architecture) = &self.march else {
            return triple.map(str::to_owned);
        };
        let rest = triple
            .and_then(|triple| triple.split_once('-'))
            .map_or("-", |(_, rest)| rest);
        Some(format!("{}-{rest}", architecture.replace('-', "_")))
    }

    /// `of_module` is the triple that the input states. With several `-mcpu`, the last one counts.
    pub fn pipeline(
        &self,
        backends: &[Backend],
        of_module: Option<&str>,
    ) -> Result<Pipeline, Error> {
        let backends = self.backends(backends)?;
        let known = || backends.iter().flat_map(Backend::architectures);
        let only = || {
            known()
                .next()
                .filter(|_| backends.len() == 1)
                .map(str::to_owned)
        };
        let triple = self.triple(of_module).or_else(only).unwrap_or_default();
        // A lone rule folder that names no target is loaded, so that the loader says what it lacks.
        let Some(backend) = backends
            .iter()
            .find(|backend| backend.serves(&triple) || known().next().is_none())
        else {
            let message = match triple.as_str() {
                "" => "no target: give `-mtriple`, or a module with a `target triple`".to_owned(),
                _ => format!("no back end serves the triple `{triple}`"),
            };
            let list = format!(
                "the architectures are {}",
                known().collect::<Vec<_>>().join(", ")
            );
            let architecture = triple.split('-').next().unwrap_or("");
            return Err(Error::Setup(
                Diagnostic::new(message)
                    .with_note(list)
                    .suggesting(architecture, known()),
            ));
        };
        let pipeline = Pipeline::new(
            backend,
            &triple,
            self.mcpu.last().map_or("", String::as_str),
            &self.mattr.join(","),
        )?;
        if self.run_pass.is_empty() {
            Ok(pipeline)
        } else {
            pipeline.with_passes(&self.run_pass)
        }
    }

    /// Whether the only pass is `none`, which needs no back end.
    pub(super) fn runs_nothing(&self) -> bool {
        !self.run_pass.is_empty() && self.run_pass.iter().all(|pass| pass == "none")
    }

    /// Reads the file at `path`, or standard input for `-`.
    pub fn read(&self, backends: &[Backend], path: &Path) -> Result<Input, Error> {
        let mut bytes = Vec::new();
        let read = match path.to_str() {
            Some("-") => {
                std::io::Read::read_to_end(&mut std::io::stdin(), &mut bytes).map(|_| bytes)
            }
            _ => std::fs::read(path),
        };
        let batch =
            Batch::whole(read.map_err(|error| unreadable(path, &error))?).map_err(Error::Input)?;
        let head = ModuleText::read(&batch).map_err(Error::Input)?;
        let pipeline = self.pipeline(backends, head.triple())?;
        let file = text::parse_functions(&batch, head, &pipeline).map_err(Error::Input)?;
        Ok(Input { pipeline, file })
    }
}

pub(super) fn unreadable(path: &Path, error: &std::io::Error) -> Error {
    Error::Setup(Diagnostic::new(format!(
        "cannot read `{}`: {error}",
        path.display()
    )))
}
