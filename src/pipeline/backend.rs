//! All that gmir needs to be told about a target.

use std::path::Path;
use std::sync::Arc;

use crate::legalize::{Named, Refusal};
use crate::mir::{Function, Module};
use crate::rules::{RuleFile, Subtarget};
use crate::semantics::Semantics;

const SHIPPED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/rule_files.rs"));

/// Rust that changes a whole function.
type Step = fn(&mut Function, &Subtarget, &Module);
/// The same, where it may find that the function cannot be compiled right.
type LastStep = fn(&mut Function, &Subtarget, &Module) -> Result<(), Refusal>;
/// Names the features that a function has of itself.
type FunctionFeatures = fn(&Function, &Module) -> Vec<&'static str>;

/// A target's rule files, with the Rust that they name. Making one is cheap: nothing is parsed until a
/// [`Pipeline`](super::Pipeline) uses it.
#[derive(Clone)]
pub struct Backend {
    pub(super) files: Vec<RuleFile>,
    pub(super) actions: Vec<Named>,
    pub(super) semantics: Option<Arc<dyn Semantics>>,
    pub(super) data_layout: Option<&'static str>,
    /// Each with the pass that it follows.
    pub(super) steps: Vec<(&'static str, Step)>,
    pub(super) last_step: Option<LastStep>,
    pub(super) function_features: Option<FunctionFeatures>,
    /// Added to rule files that declare no `calls`.
    default_calls: Option<RuleFile>,
}

impl Backend {
    /// gmir's own `generic/` rules are added, unless `files` come with a folder of that name.
    pub fn new(files: Vec<RuleFile>) -> Backend {
        Backend {
            files: Vec::new(),
            actions: Vec::new(),
            semantics: None,
            data_layout: None,
            steps: Vec::new(),
            last_step: None,
            function_features: None,
            default_calls: None,
        }
        .with_rules(files)
    }

    /// The rule files that gmir ships in one folder of `legalize-rules/`, such as `x86`.
    pub fn shipped_rules(folder: &str) -> Vec<RuleFile> {
        let is_inside = |path: &str| path.split('/').nth(1) == Some(folder);
        SHIPPED
            .iter()
            .filter(|(path, _)| is_inside(path))
            .map(|&(path, text)| RuleFile::new(path, text))
            .collect()
    }

    /// Replaces the rule files, as `--rules` does.
    pub fn with_rules(self, mut files: Vec<RuleFile>) -> Backend {
        let is_generic = |file: &RuleFile| {
            let mut folders = Path::new(file.path())
                .iter()
                .rev()
                .skip(1)
                .filter(|&name| name != "combine");
            folders.next().is_some_and(|name| name == "generic")
        };
        if !files.iter().any(is_generic) {
            files.extend(Backend::shipped_rules("generic"));
        }
        let mut backend = Backend { files, ..self };
        if backend.declared("calls").is_empty() {
            backend.files.extend(backend.default_calls.clone());
        }
        backend
    }

    /// Gives this file, which declares the target's `calls`, to later rules that have no such declaration.
    pub fn with_default_calls(self, default_calls: Option<RuleFile>) -> Backend {
        Backend {
            default_calls,
            ..self
        }
    }

    /// Adds functions for `custom NAME` to name.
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

    /// LLVM's data layout string, for modules that state none.
    pub fn with_data_layout(self, layout: &'static str) -> Backend {
        Backend {
            data_layout: Some(layout),
            ..self
        }
    }

    /// Runs `step` on each function that the pass of this name has finished, for work that no rule can state.
    pub fn with_step_after(mut self, pass: &'static str, step: Step) -> Backend {
        self.steps.push((pass, step));
        self
    }

    /// Runs `step` on each legal function after all passes, whichever those are.
    pub(crate) fn with_last_step(self, step: LastStep) -> Backend {
        Backend {
            last_step: Some(step),
            ..self
        }
    }

    /// Lets guards see facts about a whole function, as features. A name that the rules do not declare is ignored.
    pub fn with_function_features(self, features_of: FunctionFeatures) -> Backend {
        Backend {
            function_features: Some(features_of),
            ..self
        }
    }

    /// The architectures that its `triple` lines name, or else its `target` line.
    pub fn architectures(&self) -> Vec<&str> {
        let architectures = self.declared("triple");
        if architectures.is_empty() {
            self.declared("target")
        } else {
            architectures
        }
    }

    /// The names that follow `keyword`, found without parsing the rules.
    fn declared(&self, keyword: &str) -> Vec<&str> {
        let finder = memchr::memmem::Finder::new(keyword);
        let lists = self.files.iter().flat_map(|file| {
            let text = file.text();
            finder.find_iter(text.as_bytes()).filter_map(|at| {
                let before = text[..at].trim_end_matches([' ', '\t', '\u{feff}']);
                let starts_line = before.is_empty() || before.ends_with('\n');
                let rest = text[at + keyword.len()..].strip_prefix([' ', '\t'])?;
                starts_line.then(|| rest.lines().next())?
            })
        });
        let lists = lists.filter_map(|list| list.split(['#', ':']).next());
        lists
            .flat_map(|list| list.split(','))
            .map(str::trim)
            .collect()
    }

    /// Whether it is for the triple's architecture.
    pub fn serves(&self, triple: &str) -> bool {
        let rest = |architecture: &&str| triple.strip_prefix(architecture);
        self.architectures()
            .iter()
            .filter_map(rest)
            .any(|rest| rest.is_empty() || rest.starts_with('-'))
    }
}
