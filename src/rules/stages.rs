//! The `passes` block: what runs on a function, in order.

use serde::{Deserialize, Serialize};

use super::features::FeatureTest;
use super::source::{Location, Span};
use super::{RuleError, Rules, Subtarget};

/// A run of passes under one name.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Stage {
    pub name: String,
    pub passes: Vec<Listed>,
}

/// One line of a stage.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub name: String,
    /// It names the rules under a `peepholes` line, and no Rust.
    pub is_peepholes: bool,
    pub(super) condition: FeatureTest,
    pub(super) span: Span,
}

impl Listed {
    pub fn applies_to(&self, subtarget: &Subtarget) -> bool {
        self.condition.holds(subtarget.features())
    }

    pub fn location<'a>(&self, rules: &'a Rules) -> Location<'a> {
        self.span.location(rules.files())
    }
}

impl Rules {
    /// The target's own, or else those of `generic/`.
    pub(crate) fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// The located error for a line that names none of the `known` passes.
    pub(crate) fn unknown_pass<'a>(
        &self,
        listed: &Listed,
        known: impl IntoIterator<Item = &'a str>,
    ) -> RuleError {
        RuleError::unknown("pass", &listed.name, known)
            .at(&self.files[listed.span.file as usize], listed.span)
    }
}
