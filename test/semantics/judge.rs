//! Verdicts on small functions that are written in the test.

use gmir::internal::semantics::{GenericSemantics, Report, Validator, Verdict};
use gmir::internal::text::{AnyTarget, File};
use gmir::pipeline::Pipeline;

use crate::support::{amdgpu, function};

/// A target, and the IR module that the functions come with.
pub struct Judge {
    pipeline: Option<Pipeline>,
    module: String,
}

impl Judge {
    /// For a target of which nothing is known.
    pub fn generic() -> Judge {
        Judge {
            pipeline: None,
            module: String::new(),
        }
    }

    pub fn aarch64() -> Judge {
        let pipeline = Pipeline::new(&gmir::targets::aarch64(), "aarch64-linux-gnu", "", "");
        Judge {
            pipeline: Some(pipeline.unwrap()),
            module: String::new(),
        }
    }

    pub fn gpu(cpu: &str) -> Judge {
        Judge {
            pipeline: Some(amdgpu(cpu)),
            module: String::new(),
        }
    }

    /// `;` separates the lines of `ir`. The module also defines `f`.
    pub fn with_module(self, ir: &str) -> Judge {
        let lines: String = ir
            .split(';')
            .map(|line| format!("  {}\n", line.trim()))
            .collect();
        let module = format!("--- |\n{lines}  define void @f() {{ ret void }}\n...\n");
        Judge { module, ..self }
    }

    /// Gives `f` these attributes, as LLVM IR writes them.
    pub fn with_attributes(self, attributes: &str) -> Judge {
        let module = format!("--- |\n  define void @f() {attributes} {{ ret void }}\n...\n");
        Judge { module, ..self }
    }

    /// `body` is as for [`function`], and may start with keys of the header and a line `body:`.
    pub fn parse(&self, body: &str) -> File {
        let (header, body) = body.split_once("body:").unwrap_or(("", body));
        let text =
            self.module.clone() + &function(body).replace("body:", &format!("{header}body:"));
        let parsed = match &self.pipeline {
            Some(pipeline) => gmir::internal::text::parse(&text, pipeline),
            None => gmir::internal::text::parse(&text, &AnyTarget),
        };
        parsed.unwrap_or_else(|error| panic!("{}", error.render("f.mir")))
    }

    pub fn report(&self, before: &str, after: &str) -> Report {
        let validator = match &self.pipeline {
            Some(pipeline) => {
                Validator::new(pipeline.semantics()).with_subtarget(pipeline.subtarget())
            }
            None => Validator::new(&GenericSemantics),
        };
        let [before, after] = [before, after].map(|body| self.parse(body));
        validator.examine(&before.module, &before.functions[0], &after.functions[0])
    }

    #[track_caller]
    pub fn accepts(&self, before: &str, after: &str) {
        let verdict = self.report(before, after).verdict;
        assert!(verdict.holds(), "{verdict}");
    }

    #[track_caller]
    pub fn rejects(&self, before: &str, after: &str, reason: &str) {
        let verdict = self.report(before, after).verdict;
        assert!(
            matches!(&verdict, Verdict::Differs(details) if details.contains(reason)),
            "{verdict}"
        );
    }

    #[track_caller]
    pub fn cannot_tell(&self, before: &str, after: &str, reason: &str) {
        let verdict = self.report(before, after).verdict;
        assert!(
            matches!(&verdict, Verdict::Unknown(details) if details.contains(reason)),
            "{verdict}"
        );
    }

    /// Accepts `right`, and rejects it once each `old` in it has become `new`.
    #[track_caller]
    pub fn catches(&self, before: &str, right: &str, (old, new): (&str, &str), reason: &str) {
        assert!(right.contains(old), "nothing to change");
        self.accepts(before, right);
        self.rejects(before, &right.replace(old, new), reason);
    }
}
