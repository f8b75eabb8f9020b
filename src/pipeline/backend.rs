//! All that gmir needs to be told about a target.

use std::path::Path;
use std::sync::Arc;

use crate::legalize::Named;
use crate::rules::RuleFile;
use crate::semantics::Semantics;

const SHIPPED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/rule_files.rs"));

/// A target's rule files, with the Rust that they name. Making one is cheap: nothing is parsed until a
/// [`Pipeline`](super::Pipeline) uses it.
#[derive(Clone)]
pub struct Backend {
    pub(super) files: Vec<RuleFile>,
    pub(super) actions: Vec<Named>,
    pub(super) semantics: Option<Arc<dyn Semantics>>,
    pub(super) data_layout: Option<&'static str>,
}

impl Backend {
    /// gmir's own `generic/` rules are added, unless `files` come with a folder of that name.
    pub fn new(files: Vec<RuleFile>) -> Backend {
        Backend {
            files: Vec::new(),
            actions: Vec::new(),
            semantics: None,
            data_layout: None,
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
        Backend { files, ..self }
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

    /// The architectures that its `triple` line names, or else its `target` line.
    pub fn architectures(&self) -> Vec<&str> {
        let declared = |keyword: &str| {
            let mut lines = self.files.iter().flat_map(|file| file.text().lines());
            lines.find_map(|line| {
                line.trim_start()
                    .strip_prefix(keyword)?
                    .strip_prefix([' ', '\t'])?
                    .split('#')
                    .next()
            })
        };
        declared("triple")
            .or_else(|| declared("target"))
            .into_iter()
            .flat_map(|list| list.split(','))
            .map(str::trim)
            .collect()
    }

    pub fn serves(&self, triple: &str) -> bool {
        let rest = |architecture: &&str| triple.strip_prefix(architecture);
        self.architectures()
            .iter()
            .filter_map(rest)
            .any(|rest| rest.is_empty() || rest.starts_with('-'))
    }
}
