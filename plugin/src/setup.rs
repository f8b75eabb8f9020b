//! The pipeline that the flags and the target ask for.

use std::sync::LazyLock;

use gmir::internal::driver::TargetFlags;
use gmir::internal::rules::{RuleError, RuleErrorKind};
use gmir::pipeline::{Backend, Error, Pipeline};

use crate::bridge::{Options, Str};

/// By LLVM's number.
const CODE_MODELS: [&str; 5] = ["tiny", "small", "kernel", "medium", "large"];

/// They last as long as the process, so their rules are decoded once, and never taken apart.
static BACKENDS: LazyLock<Result<Vec<Backend>, RuleError>> = LazyLock::new(|| {
    let backends = gmir::targets::all().into_iter();
    let pairs = backends.zip(gmir_llvm_rules::COMPILED);
    pairs
        .map(|(backend, rules)| backend.with_compiled(rules))
        .collect()
});

/// Why there is no pipeline.
pub enum Failure {
    /// gmir lacks the target, so its functions go to SelectionDAG.
    Unsupported(Error),
    /// A flag or a rule file is wrong.
    Faulty(String),
}

/// What is known before there is a module, and so in time to shape LLVM's pipeline.
pub struct Plan(Result<Pipeline, Failure>);

impl Plan {
    pub fn new(options: &Options) -> Plan {
        Plan(pipeline(options))
    }

    pub fn failed(message: String) -> Plan {
        Plan(Err(Failure::Faulty(message)))
    }

    pub fn reaches_selector(&self) -> bool {
        self.0.as_ref().is_ok_and(Pipeline::reaches_selector)
    }

    pub fn for_module(self, options: &Options) -> Result<Pipeline, Failure> {
        match options.abi.text().replace('-', "_").as_str() {
            "" => self.0,
            abi => (self.0?.with_settings(&[format!("abi_{abi}")])).map_err(classify),
        }
    }
}

fn faulty(error: Error) -> Failure {
    Failure::Faulty(error.to_string())
}

/// Its subtarget is the triple's default, as each function comes with its own CPU and features.
fn pipeline(options: &Options) -> Result<Pipeline, Failure> {
    let mut flags = TargetFlags::default();
    flags.mtriple = Some(options.triple.text().into_owned());
    let folder = |path: &Str| (!path.is_empty()).then(|| path.text().into_owned().into());
    flags.rules = folder(&options.rules);
    flags.add_rules = folder(&options.added_rules);
    flags.level = (!options.optimizes).then_some(0);
    let disabled = options.disabled.text();
    let disabled: Vec<String> = disabled.split_terminator(',').map(Into::into).collect();
    flags.limit = u64::try_from(options.limit).ok();
    let asked = options.passes.text();
    let with_passes = |pipeline: Pipeline| match &*asked {
        "" if options.optimizes => pipeline.with_all_passes(),
        "" => pipeline.with_passes_for_compile(&["legalizer"]),
        list => pipeline.with_passes_for_compile(&list.split(',').collect::<Vec<_>>()),
    };
    let backends = BACKENDS
        .as_deref()
        .map_err(|error| faulty(error.clone().into()))?;
    let pipeline = flags
        .pipeline(backends, None)
        .and_then(|pipeline| pipeline.with_settings(&settings(options)))
        .map_err(classify)?;
    let pipeline = (pipeline.without(&disabled, backends)).map_err(faulty)?;
    with_passes(pipeline).map_err(faulty)
}

/// Tells rules that do not load from rules that only lack the target.
fn classify(error: Error) -> Failure {
    use RuleErrorKind::{UnknownSubtarget, Unsupported};
    match &error {
        Error::Rules(fault) if !matches!(fault.kind(), UnknownSubtarget | Unsupported) => {
            faulty(error)
        }
        _ => Failure::Unsupported(error),
    }
}

/// What text cannot tell the rules. Each turns on the feature of that name, if the rules declare one.
fn settings(options: &Options) -> Vec<String> {
    let switches = [
        ("optimize", options.optimizes),
        ("pic", options.is_pic),
        ("emulated_tls", options.emulates_tls),
    ];
    let on = switches.into_iter().filter(|switch| switch.1);
    let mut settings: Vec<String> = on.map(|switch| switch.0.to_owned()).collect();
    let model = CODE_MODELS[usize::from(options.code_model)];
    settings.push(format!("code_model_{model}"));
    settings
}
