//! The tables as one self-contained web page: opcodes against types, coloured by action.
//!
//! The page has its data as JSON, in which most things are numbers into lists. A target has a few dozen sets of features
//! for its many CPUs and triples, and a row has only one list of answers for all the sets that agree on it.

mod rows;

use hashbrown::HashMap;
use serde_json::{Value, json};

use super::space::Space;
use super::subtargets::{self, Family};
use crate::mir::Ty;
use crate::pipeline::Pipeline;
use crate::rules::Subtarget;

const SCRIPT: &str = concat!(
    include_str!("view.js"),
    include_str!("grid.js"),
    include_str!("panel.js"),
    include_str!("page.js"),
);

/// The page for the rules of `pipelines`, with each CPU under `attrs`. It opens at `first`, if that is given, and then
/// keeps to that one's triple. Custom actions are run on samples, so that the page can show what each makes.
pub fn map(pipelines: &[Pipeline], first: Option<&Subtarget>, attrs: &str) -> String {
    let mut targets = Vec::new();
    for pipeline in pipelines {
        let rules = pipeline.rules();
        let first = first.filter(|first| rules.serves(first.triple()));
        let triples = match first {
            Some(first) => vec![first.triple().to_owned()],
            None => subtargets::triples(rules),
        };
        // Subtargets whose types differ cannot share a grid, so each family is a target of the page.
        let families = subtargets::families(rules, subtargets::cpus(rules, &triples, attrs));
        let mut names: Vec<String> = Vec::new();
        for family in &families {
            let subtarget = &family.first().subtarget;
            let architecture = subtarget.triple().split('-').next().unwrap_or_default();
            let fuller = format!(
                "{architecture} ({}, {})",
                subtarget.triple(),
                subtarget.cpu()
            );
            names.push(match architecture.to_owned() {
                _ if families.len() == 1 => rules.target().to_owned(),
                short if !names.contains(&short) => short,
                _ => fuller,
            });
        }
        for (family, name) in families.iter().zip(names) {
            let mut target = target(pipeline, family, &triples);
            target["name"] = name.into();
            if let Some(first) = first {
                target["firstCpu"] = first.cpu().into();
            }
            targets.push(target);
        }
    }
    // `<` occurs only in strings, where its escape means the same and cannot end the script element.
    let data = Value::from(targets).to_string().replace('<', "\\u003c");
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = SCRIPT,
        data = data
    )
}

fn target(pipeline: &Pipeline, family: &Family, triples: &[String]) -> Value {
    let rules = pipeline.rules();
    let first = family.first();
    let space = Space::common(rules, &first.subtarget);
    let features = family.cpus.iter().map(|it| it.subtarget.features());
    let index_of: HashMap<_, usize> = features.zip(0..).collect();
    let variant_of = |triple: &str, cpu: &str| {
        let subtarget = rules.subtarget(triple, cpu, &first.attrs).ok()?;
        index_of.get(&subtarget.features()).copied()
    };
    let names = subtargets::cpu_names(rules);
    let has_member = |triple: &&String| names.iter().any(|cpu| variant_of(triple, cpu).is_some());
    let triples: Vec<&String> = triples.iter().filter(has_member).collect();

    let mut cpus = Vec::new();
    for name in &names {
        let variants: Vec<_> = triples.iter().map(|it| variant_of(it, name)).collect();
        if variants.iter().any(Option::is_some) {
            cpus.push(json!({ "name": name, "variants": variants }));
        }
    }
    let feature_names = family.cpus.iter().map(|it| it.subtarget.feature_names());
    let variants: Vec<Vec<&str>> = feature_names.map(Iterator::collect).collect();
    let describe_space = |number| json!({ "number": number, "name": rules.space_name(number) });
    let spaces = subtargets::address_spaces(rules).into_iter();
    let columns = [&space.types[..], &[Ty::NONE]].concat();
    let describe_column = |ty: &Ty| match ty {
        ty if ty.is_none() => json!({ "name": "any type" }),
        ty => json!({ "name": ty.to_string() }),
    };
    let (rows, outcomes) = rows::all(pipeline, family, &space, &columns);
    json!({
        "triples": triples,
        "cpus": cpus,
        "firstCpu": first.subtarget.cpu(),
        "variants": variants,
        "spaces": spaces.map(describe_space).collect::<Value>(),
        "columns": columns.iter().map(describe_column).collect::<Value>(),
        "rows": rows,
        "outcomes": outcomes,
    })
}
