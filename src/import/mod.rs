//! `gmir rules import`: writes a back end from the tables of the installed LLVM.
//!
//! The tables are C++ that runs, so they cannot be read, only asked. [`survey`] asks them about many types on many
//! subtargets. [`guards`] finds the features that explain where the answers differ, and the other modules each write a file.

mod calls;
mod guards;
mod machine;
mod queries;
mod sets;
mod survey;
mod tables;

use crate::grouped::grouped;
use crate::llvm::Llvm;
use crate::pipeline::{Backend, Error, Pipeline};
use crate::rules::{RuleFile, Rules};
use guards::Guards;
use survey::Survey;

const MAX_ROUNDS: usize = 6;

/// Each with its name and text.
type Files = Vec<(&'static str, String)>;

/// What to import.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// As for `-mtriple`.
    pub triple: String,
    /// The CPU on which each feature is switched, to find what it changes. Empty for the triple's default.
    pub cpu: String,
    /// As for `-target-abi`, or empty.
    pub abi: String,
}

/// A back end that loads.
pub struct Imported {
    /// The whole folder.
    pub files: Files,
    /// What the user should know of it, a sentence each.
    pub warnings: Vec<String>,
}

/// Asks `llvm`, and writes the rule files.
pub fn import(llvm: &Llvm, request: &Request) -> Result<Imported, Error> {
    let mut survey = Survey::take(llvm, request)?;
    let (mut files, mut guards) = write(&survey)?;
    // A guard may fit the samples by chance, so subtargets are sought on which it fails.
    for _ in 0..MAX_ROUNDS {
        survey.switch_again(&guards.used)?;
        let earlier = files;
        (files, guards) = write(&survey)?;
        if files == earlier {
            break;
        }
    }
    let warnings = warnings(&survey);
    Ok(Imported { files, warnings })
}

fn write(survey: &Survey) -> Result<(Files, Guards), Error> {
    let mut guards = Guards::default();
    let calls = calls::write(survey, &mut guards);
    let refusals = machine::refusals(survey, &mut guards);
    let mut tables = tables::Tables::new(survey, &mut guards);
    let files_with = |tables: &tables::Tables, guards: &Guards| {
        let texts = [
            ("target.rules", machine::target(survey, &refusals)),
            ("processors.rules", machine::processors(survey, guards)),
            ("admission.rules", machine::admission(survey, guards)),
            ("calls.rules", calls.clone()),
            ("tables.rules", tables.write()),
        ];
        texts.map(|(name, text)| (name, format!("format 1\n\n{text}")))
    };
    // Only the rules themselves can tell what they leave undone.
    let draft = load(survey, &files_with(&tables, &guards))?;
    tables.leave_rest_to_host(draft.rules(), &mut guards);
    let files = files_with(&tables, &guards);
    load(survey, &files)?;
    Ok((files.into(), guards))
}

fn load(survey: &Survey, files: &[(&'static str, String)]) -> Result<Pipeline, Error> {
    let file = |(name, text): &(&'static str, String)| RuleFile::new(*name, text.clone());
    let backend = Backend::new(files.iter().map(file).collect());
    Pipeline::new(&backend, &survey.machine.triple, &survey.samples[0].cpu, "")
}

/// A target's description, with no tables but those of `generic/`.
fn bare_rules(description: &str) -> Result<Rules, Error> {
    let mut files = Backend::shipped_rules("generic");
    files.push(RuleFile::new(
        "target.rules",
        format!("format 1\ntarget bare\n{description}"),
    ));
    Ok(Rules::parse(&files)?)
}

fn warnings(survey: &Survey) -> Vec<String> {
    let triple = &survey.machine.triple;
    let mut warnings = Vec::new();
    if crate::targets::all().iter().any(|it| it.serves(triple)) {
        warnings.push(format!(
            "gmir ships a back end for `{triple}`, which keeps clear of wrong code that LLVM's own passes make; these rules do not"
        ));
    }
    if !survey.computes(&survey.samples[0]) {
        warnings.push(format!(
            "LLVM's GlobalISel has no sums for `{triple}`, so nearly all functions will go to SelectionDAG"
        ));
    } else if survey.samples[0].convention.is_none() {
        warnings.push(format!(
            "LLVM's translator makes no call for `{triple}` that `calls` can state, so these rules call no library"
        ));
    }
    warnings
}

/// `head`, and then `items` with commas between them, on as many lines as they need.
fn wrapped(head: &str, items: impl IntoIterator<Item = impl AsRef<str>>, indent: &str) -> String {
    const WIDTH: usize = 116;
    let mut text = head.to_owned();
    for (place, item) in items.into_iter().enumerate() {
        let column = text.len() - text.rfind('\n').map_or(0, |at| at + 1);
        match place {
            0 => {}
            _ if column + item.as_ref().len() > WIDTH => text += &format!(",\n{indent}"),
            _ => text += ", ",
        }
        text += item.as_ref();
    }
    text
}
