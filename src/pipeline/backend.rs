//! All that gmir needs to be told about a target.

use std::sync::Arc;

use super::passes::{self, Pass};
use crate::banks::Lanes;
use crate::legalize::Named;
use crate::mir::{Function, Uniformity};
use crate::rules::description::has_architecture;
use crate::rules::{Compiled, RuleError, RuleFile, Rules};
use crate::semantics::Semantics;

/// The path of each built-in file, on a line, and their texts. Together, the paths take one page of memory.
const SHIPPED: (&str, &[&str]) = include!(concat!(env!("OUT_DIR"), "/rule_files.rs"));

/// A target's rule files, with the Rust that they name. Making one is cheap: nothing is parsed until a
/// [`Pipeline`](super::Pipeline) uses it.
#[derive(Clone)]
pub struct Backend {
    pub(super) files: Vec<RuleFile>,
    /// Stands for `files`, so it goes when they change.
    pub(super) compiled: Option<Arc<Compiled<'static>>>,
    pub(super) actions: Vec<Named>,
    pub(super) semantics: Option<Arc<dyn Semantics>>,
    /// Finds the values that are the same in all lanes, on a target that has lanes.
    pub(super) uniformity: Option<fn(&Function) -> Uniformity>,
    /// What assigning banks needs of such a target.
    pub(super) lanes: Option<&'static dyn Lanes>,
    pub(super) data_layout: Option<&'static str>,
    pub(super) passes: Vec<Pass>,
    pub(crate) features: &'static [&'static str],
}

impl Backend {
    /// gmir's own `generic/` rules are added, unless `files` come with a folder of that name.
    pub fn new(files: Vec<RuleFile>) -> Backend {
        Backend {
            files: Vec::new(),
            compiled: None,
            actions: Vec::new(),
            semantics: None,
            uniformity: None,
            lanes: None,
            data_layout: None,
            passes: passes::SHARED.to_vec(),
            features: &[],
        }
        .with_rules(files)
    }

    /// Rules for an architecture of one of the `known` back ends keep its Rust. Those of another target that list no
    /// passes get its list too. Imported rules get neither.
    pub(crate) fn for_rules(files: Vec<RuleFile>, known: &[Backend]) -> Backend {
        let mut plain = Backend::new(files);
        let is_imported = plain.files.iter().any(|file| file.has_item("imported"));
        let Some(twin) = plain.twin_among(known).filter(|_| !is_imported) else {
            return plain;
        };
        if plain.pass_list().is_none()
            && plain.target() != twin.target()
            && let Some(list) = twin.pass_list()
        {
            let text = list.text_beside(&plain.files);
            plain
                .files
                .push(RuleFile::new(list.path().to_owned(), text));
        }
        twin.clone().with_rules(plain.files)
    }

    /// The target's own file with a `passes` block.
    fn pass_list(&self) -> Option<&RuleFile> {
        self.files
            .iter()
            .find(|file| !file.is_shared() && file.has_item("passes"))
    }

    /// The one of `others` that serves one of its architectures.
    pub(crate) fn twin_among<'a>(&self, others: &'a [Backend]) -> Option<&'a Backend> {
        let names = self.architectures();
        others
            .iter()
            .find(|other| names.iter().any(|name| other.serves(name)))
    }

    /// The rule files that gmir ships in one folder of `legalize-rules/`, such as `x86`.
    #[doc(hidden)]
    pub fn shipped_rules(folder: &str) -> Vec<RuleFile> {
        let prefix = format!("legalize-rules/{folder}/");
        let (paths, texts) = SHIPPED;
        (paths.lines().zip(texts))
            .filter(|(path, _)| path.starts_with(&prefix))
            .map(|(path, &text)| RuleFile::with_plain_line_ends(path, text))
            .collect()
    }

    pub(crate) fn files(&self) -> &[RuleFile] {
        &self.files
    }

    /// Whether one of gmir's own files has just this text.
    pub(super) fn ships(file: &RuleFile) -> bool {
        // One that is built in need not be compared.
        let is_same = |text: &str| std::ptr::eq(text, file.text()) || text == file.text();
        SHIPPED.1.iter().any(|text| is_same(text))
    }

    /// Replaces the rule files, as `--rules` does.
    #[doc(hidden)]
    pub fn with_rules(self, mut files: Vec<RuleFile>) -> Backend {
        if !files.iter().any(RuleFile::is_shared) {
            files.extend(Backend::shipped_rules("generic"));
        }
        Backend {
            files,
            compiled: None,
            ..self
        }
    }

    /// Its rules, for [`with_compiled`](Self::with_compiled).
    #[doc(hidden)]
    pub fn compile(&self) -> Result<Vec<u8>, RuleError> {
        Compiled::make(&self.files, self.architectures())
    }

    /// Spares it the reading of its files. `bytes` are what the same version of gmir has compiled of those.
    #[doc(hidden)]
    pub fn with_compiled(self, bytes: &'static [u8]) -> Result<Backend, RuleError> {
        let compiled = Some(Arc::new(Compiled::open(bytes)?));
        Ok(Backend { compiled, ..self })
    }

    pub(super) fn tables(&self) -> Result<Arc<Rules>, RuleError> {
        match &self.compiled {
            Some(compiled) => compiled.tables(&self.files),
            None => Rules::parse(&self.files).map(Arc::new),
        }
    }

    /// Adds functions for `custom NAME` to name. Each is a name, the opcodes that it can take (any, if none is listed), and a
    /// `fn(&mut Builder, &Op)`, which [defines](crate::legalize::Builder::define) each result,
    /// [keeps](crate::legalize::Builder::keep) the operation, or [refuses](crate::legalize::Builder::refuse).
    pub fn with_actions(mut self, actions: &[Named]) -> Backend {
        self.actions.extend(actions);
        self
    }

    /// Tells the validator what the target's own instructions mean.
    pub fn with_semantics(self, semantics: impl Semantics + 'static) -> Backend {
        Backend {
            semantics: Some(Arc::new(semantics)),
            ..self
        }
    }

    /// For the guard `divergent`.
    pub(crate) fn with_uniformity(self, find: fn(&Function) -> Uniformity) -> Backend {
        Backend {
            uniformity: Some(find),
            ..self
        }
    }

    /// For a target whose banks have lanes.
    pub(crate) fn with_lanes(self, lanes: &'static dyn Lanes) -> Backend {
        let lanes = Some(lanes);
        Backend { lanes, ..self }
    }

    /// LLVM's data layout string, for modules that state none.
    pub(crate) fn with_data_layout(self, layout: &'static str) -> Backend {
        Backend {
            data_layout: Some(layout),
            ..self
        }
    }

    /// Names the features that its Rust asks about. Rules that do not declare them all are an error.
    pub(crate) fn with_features(self, features: &'static [&'static str]) -> Backend {
        Backend { features, ..self }
    }

    /// Adds passes for the `passes` block to name.
    pub(crate) fn with_passes(mut self, passes: &[Pass]) -> Backend {
        self.passes.extend(passes);
        self
    }

    /// The architectures that its `triple` lines name, or else its `target` line. A faulty file names none.
    #[doc(hidden)]
    pub fn architectures(&self) -> Vec<&str> {
        if let Some(compiled) = &self.compiled {
            return compiled.architectures.clone();
        }
        let lists = self.files.iter().flat_map(|file| file.declared("triple"));
        let architectures: Vec<&str> = lists.flatten().collect();
        if architectures.is_empty() {
            self.target().into_iter().collect()
        } else {
            architectures
        }
    }

    /// The name after `target`.
    pub(crate) fn target(&self) -> Option<&str> {
        self.files
            .iter()
            .flat_map(|file| file.declared("target"))
            .flatten()
            .next()
    }

    /// Whether it is for the triple's architecture.
    #[doc(hidden)]
    pub fn serves(&self, triple: &str) -> bool {
        let mut served = self.architectures().into_iter();
        served.any(|architecture| has_architecture(triple, architecture))
    }
}
