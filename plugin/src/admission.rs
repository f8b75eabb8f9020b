//! Answers LLVM's questions about what a function needs.

use std::fmt::Display;

use gmir::internal::rules::{Admission, Subtarget};
use gmir::pipeline::Pipeline;

use crate::bridge::{Answer, Question};

/// Keeps what an [`Answer`] borrows.
#[derive(Default)]
pub struct Door {
    /// Why no function of this module is taken.
    shut_for: Option<String>,
    /// The last that was asked about. Questions come in long runs for one.
    subtarget: Option<Chosen>,
    refusal: String,
    without: String,
}

struct Chosen {
    cpu: Vec<u8>,
    features: Vec<u8>,
    /// Or why the rules have none.
    subtarget: Result<Subtarget, String>,
}

impl Door {
    /// One that refuses every function, because of `error`.
    pub fn shut(error: &impl Display) -> Door {
        Door {
            shut_for: Some(first_line(error)),
            ..Door::default()
        }
    }

    pub fn answer(&mut self, pipeline: Option<&Pipeline>, question: &Question) -> Answer<'_> {
        let verdict = match (&self.shut_for, pipeline) {
            (Some(reason), _) => Err(reason.clone()),
            (None, Some(pipeline)) if pipeline.pass_names().next().is_some() => {
                self.judge(pipeline, question)
            }
            // With no pass of gmir's, the compile is LLVM's own.
            (None, _) => Ok(String::new()),
        };
        (self.without, self.refusal) = match verdict {
            Ok(without) => (without, String::new()),
            Err(reason) => (String::new(), format!("gmir: {reason}")),
        };
        Answer {
            refusal: self.refusal.as_str().into(),
            without: self.without.as_str().into(),
        }
    }

    /// The passes to do without, or the reason to refuse.
    fn judge(&mut self, pipeline: &Pipeline, question: &Question) -> Result<String, String> {
        let subtarget = self.choose(pipeline, question)?;
        let name = question.name.text();
        let need = || format!("{} `{name}`", question.need.name().replace('_', " "));
        match pipeline.rules().admit(subtarget, question.need, &name) {
            Admission::Taken { without } => Ok(without.join(",")),
            Admission::Refused(reason) => Err(format!("the {} is not taken: {reason}", need())),
            Admission::Unlisted => Err(format!("the rules do not list the {}", need())),
        }
    }

    fn choose(&mut self, pipeline: &Pipeline, question: &Question) -> Result<&Subtarget, String> {
        let is_asked = |it: &Chosen| it.cpu == *question.cpu && it.features == *question.features;
        let earlier = self.subtarget.take().filter(is_asked);
        let chosen = self.subtarget.insert(earlier.unwrap_or_else(|| {
            let found = pipeline.subtarget_for(&question.cpu.text(), &question.features.text());
            Chosen {
                cpu: question.cpu.to_vec(),
                features: question.features.to_vec(),
                subtarget: found.map_err(|error| first_line(&error)),
            }
        }));
        chosen.subtarget.as_ref().map_err(String::clone)
    }
}

fn first_line(error: &impl Display) -> String {
    let text = error.to_string();
    text.lines().next().unwrap_or("").to_owned()
}
