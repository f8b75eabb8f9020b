//! The flags that choose a target and its passes, which every tool shares.

use std::path::{Path, PathBuf};

use super::llvm_ir;
use crate::mir::Module;
use crate::pipeline::{Backend, Error, Pipeline};
use crate::rules::RuleFile;
use crate::text::{self, Batch, Diagnostic, File, ModuleText};
use crate::upgrade;

const DENORMAL_MODES: [&str; 4] = ["ieee", "preserve-sign", "positive-zero", "dynamic"];

/// The flags that choose a subtarget, its rules and its passes. Flatten them into a command of your own.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Target", about = None, long_about = None)]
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
    /// The passes to run, in order: none, legalizer, a combiner, or one that the rules list [default: legalizer]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub run_pass: Vec<String>,
    /// Turn these combiner rules, passes or stages off, or a table's rule at FILE:LINE
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub disable: Vec<String>,
    /// Make only the first N optional rewrites
    #[arg(long, value_name = "N", overrides_with = "limit")]
    pub limit: Option<u64>,
    /// Read the rules from this folder, in place of the built-in ones
    #[arg(long, value_name = "DIR")]
    pub rules: Option<PathBuf>,
    /// Add the rules in this folder, which are tried before the others
    #[arg(long, value_name = "DIR")]
    pub add_rules: Option<PathBuf>,
    /// The version of the HSA code object, unless the module states one
    #[arg(
        long,
        value_name = "4|5|6",
        overrides_with = "amdhsa_code_object_version"
    )]
    #[arg(value_parser = clap::value_parser!(u8).range(4..7))]
    amdhsa_code_object_version: Option<u8>,
    /// What floats do with denormals, in functions that do not say
    #[arg(long, value_name = "MODE", value_parser = DENORMAL_MODES)]
    #[arg(overrides_with = "denormal_fp_math")]
    denormal_fp_math: Option<String>,
    /// The same for 32-bit floats alone
    #[arg(long, value_name = "MODE", value_parser = DENORMAL_MODES)]
    #[arg(overrides_with = "denormal_fp_math_f32")]
    denormal_fp_math_f32: Option<String>,
    /// How the code is placed in memory
    #[arg(long, value_name = "MODEL", overrides_with = "relocation_model")]
    #[arg(value_parser = ["static", "pic", "dynamic-no-pic"])]
    relocation_model: Option<String>,
    /// How far apart code and data may lie
    #[arg(long, value_name = "MODEL", overrides_with = "code_model")]
    #[arg(value_parser = ["tiny", "small", "kernel", "medium", "large"])]
    code_model: Option<String>,
    /// The calling convention, such as lp64d
    #[arg(long, value_name = "ABI", overrides_with = "target_abi")]
    target_abi: Option<String>,
    /// The level of optimization, of which rules see only whether it is 0 [default: 2]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..4), overrides_with = "level")]
    pub level: Option<u8>,
    /// Accepted as llc does
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "1", value_name = "1", overrides_with = "global_isel")]
    global_isel: Option<String>,
}

/// A whole file, with the pipeline that the flags and its module choose.
pub struct Input {
    /// Ready to run on the file.
    pub pipeline: Pipeline,
    /// As it was read.
    pub file: File,
}

impl TargetFlags {
    /// `backends`, or those that `--rules` puts in their place, with the files of `--add-rules`.
    pub fn backends(&self, backends: &[Backend]) -> Result<Vec<Backend>, Error> {
        let chosen = self.replaced(backends)?;
        let Some(dir) = &self.add_rules else {
            return Ok(chosen);
        };
        let files = RuleFile::read_dir(dir)?;
        Ok(Backend::all_with_added(&chosen, backends, dir, &files)?)
    }

    /// Whether any rules come from a folder.
    #[doc(hidden)]
    pub fn has_own_rules(&self) -> bool {
        self.rules.is_some() || self.add_rules.is_some()
    }

    fn replaced(&self, backends: &[Backend]) -> Result<Vec<Backend>, Error> {
        let Some(dir) = &self.rules else {
            return Ok(backends.to_vec());
        };
        let files = RuleFile::read_dir(dir)?;
        // A faulty file would hide the target that it names.
        RuleFile::naming_target(&files)?;
        let targets = RuleFile::split_by_target(&files).into_iter();
        Ok(targets
            .map(|files| Backend::for_rules(files, backends))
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
        let loaded = self.load(backends, of_module);
        loaded.map_err(|error| match (error, &self.rules) {
            (Error::Rules(error), Some(dir)) => upgrade::advise(error, dir, backends).into(),
            (error, _) => error,
        })
    }

    fn load(&self, backends: &[Backend], of_module: Option<&str>) -> Result<Pipeline, Error> {
        let backends = self.backends(backends)?;
        let triple = match (self.triple(of_module), backends.as_slice()) {
            (Some(triple), _) => triple,
            (None, [only]) => only.architectures().first().unwrap_or(&"").to_string(),
            (None, _) => String::new(),
        };
        let backend = backend_for(&backends, &triple)?;
        let cpu = self.mcpu.last().map_or("", String::as_str);
        let pipeline = Pipeline::new(backend, &triple, cpu, &self.mattr.join(","))?
            .with_settings(&self.settings())?
            .without(&self.disable, &backends)?
            .with_limit(self.limit);
        if self.run_pass.is_empty() {
            Ok(pipeline)
        } else {
            pipeline.with_passes(&self.run_pass)
        }
    }

    /// The features by which rules know the flags that llc keeps outside the subtarget.
    fn settings(&self) -> Vec<String> {
        let mut settings = Vec::new();
        if self.level != Some(0) {
            settings.push("optimize".to_owned());
        }
        if self.relocation_model.as_deref() == Some("pic") {
            settings.push("pic".to_owned());
        }
        settings.extend(self.code_model.iter().map(|it| format!("code_model_{it}")));
        settings.extend(self.target_abi.iter().map(|it| format!("abi_{it}")));
        settings
    }

    /// Whether the only pass is `none`, which needs no back end.
    pub(crate) fn runs_nothing(&self) -> bool {
        !self.run_pass.is_empty() && self.run_pass.iter().all(|pass| pass == "none")
    }

    /// Gives `module` what the flags state and it does not, as llc does.
    pub fn apply_to(&self, module: &mut Module) {
        if let Some(version) = self.amdhsa_code_object_version {
            module.set_default_flag("amdhsa_code_object_version", 100 * i64::from(version));
        }
        if let Some(mode) = &self.denormal_fp_math {
            module.set_default_attribute("denormal-fp-math", mode);
        }
        if let Some(mode) = &self.denormal_fp_math_f32 {
            module.set_default_attribute("denormal-fp-math-f32", mode);
        }
    }

    /// The same flags, as llc takes them.
    pub(super) fn for_llc(&self) -> Vec<String> {
        let number = |number: Option<u8>| number.map(|it| it.to_string());
        let features = (!self.mattr.is_empty()).then(|| self.mattr.join(","));
        let flags = [
            ("-mtriple=", self.mtriple.clone()),
            ("-march=", self.march.clone()),
            ("-mcpu=", self.mcpu.last().cloned()),
            ("-mattr=", features),
            ("-O", number(self.level)),
            (
                "-amdhsa-code-object-version=",
                number(self.amdhsa_code_object_version),
            ),
            ("-denormal-fp-math=", self.denormal_fp_math.clone()),
            ("-denormal-fp-math-f32=", self.denormal_fp_math_f32.clone()),
            ("-relocation-model=", self.relocation_model.clone()),
            ("-code-model=", self.code_model.clone()),
            ("-target-abi=", self.target_abi.clone()),
        ];
        let given = flags.into_iter();
        given
            .filter_map(|(flag, value)| Some(format!("{flag}{}", value?)))
            .collect()
    }

    /// The bytes of the file at `path`, or of standard input for `-`. A `.ll` or `.bc` file goes through llc.
    pub fn machine_ir(&self, path: &Path) -> Result<Vec<u8>, Error> {
        let bytes = read_bytes(path).map_err(|error| unreadable(path, &error))?;
        match llvm_ir::is_llvm_ir(path) {
            true => llvm_ir::translate(self, path),
            false => Ok(bytes),
        }
    }

    /// Reads the functions of [that](Self::machine_ir).
    pub fn read(&self, backends: &[Backend], path: &Path) -> Result<Input, Error> {
        let batch = Batch::whole(self.machine_ir(path)?).map_err(Error::Input)?;
        let head = ModuleText::read(&batch).map_err(Error::Input)?;
        let pipeline = self.pipeline(backends, head.triple())?;
        let mut file = text::parse_functions(&batch, head, &pipeline).map_err(Error::Input)?;
        self.apply_to(&mut file.module);
        Ok(Input { pipeline, file })
    }
}

fn backend_for<'a>(backends: &'a [Backend], triple: &str) -> Result<&'a Backend, Error> {
    if let Some(backend) = backends.iter().find(|backend| backend.serves(triple)) {
        return Ok(backend);
    }
    let known: Vec<&str> = backends.iter().flat_map(Backend::architectures).collect();
    // A lone rule folder that names no target is loaded, so that the loader says what it lacks.
    if known.is_empty()
        && let Some(backend) = backends.first()
    {
        return Ok(backend);
    }
    let message = match triple {
        "" => "no target: give `-mtriple`, or a module with a `target triple`".to_owned(),
        _ => format!("no back end serves the triple `{triple}`"),
    };
    let architecture = triple.split('-').next().unwrap_or("");
    let error = Diagnostic::new(message)
        .with_note(format!("the architectures are {}", known.join(", ")))
        .suggesting(architecture, known);
    Err(Error::Setup(error))
}

fn read_bytes(path: &Path) -> std::io::Result<Vec<u8>> {
    if path != "-" {
        return std::fs::read(path);
    }
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut std::io::stdin(), &mut bytes)?;
    Ok(bytes)
}

pub(super) fn unreadable(path: &Path, error: &std::io::Error) -> Error {
    Error::setup(format!("cannot read `{}`: {error}", path.display()))
}
