//! The tables as one self-contained web page: opcodes against types, coloured by action.
//!
//! The page has its data as JSON, in which most things are numbers into lists. A target has a few dozen sets of features
//! for its many CPUs and triples, and a row has only one list of answers for all the sets that agree on it.

mod choices;
mod outcomes;
mod rows;
mod samples;

use hashbrown::HashMap;
use serde_json::{Value, json};

use super::space::Space;
use super::subtargets::{self, Family, Variant};
use crate::mir::Ty;
use crate::pipeline::Pipeline;
use crate::rules::{Rules, Subtarget};

const SCRIPT: &str = concat!(
    include_str!("view.js"),
    include_str!("filter.js"),
    include_str!("grid.js"),
    include_str!("terms.js"),
    include_str!("panel.js"),
    include_str!("page.js"),
);

/// The page for the rules of `pipelines`, with each CPU under `attrs`. It opens at `first`, if that is given, and then
/// keeps to that one's architecture. Lowerings and custom actions are run on samples, to show what each makes.
pub fn map(pipelines: &[Pipeline], first: Option<&Subtarget>, attrs: &str) -> String {
    let mut targets = Vec::new();
    for pipeline in pipelines {
        let rules = pipeline.rules();
        let first = first.filter(|first| rules.serves(first.triple()));
        let triples = match first {
            Some(first) => choices::triples_beside(rules, first),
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
        for (family, name) in families.into_iter().zip(names) {
            let mut target = target(pipeline, family, &triples, attrs);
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

fn target(pipeline: &Pipeline, mut family: Family, triples: &[String], attrs: &str) -> Value {
    let rules = pipeline.rules();
    let mut switches = choices::switches(rules, &family, attrs);
    switches.retain(|switch| choices::add_switched(rules, &mut family, triples, attrs, switch));
    switches.insert(0, String::new());

    let first = family.first();
    let space = Space::common(rules, &first.subtarget);
    let features = family.cpus.iter().map(|it| it.subtarget.features());
    let index_of: HashMap<_, usize> = features.zip(0..).collect();
    let variant_of = |triple: &str, cpu: &str, switch: &str| {
        let subtarget = rules.subtarget(triple, cpu, &format!("{attrs},{switch}"));
        index_of.get(&subtarget.ok()?.features()).copied()
    };
    let names = subtargets::cpu_names(rules);
    let has_member = |triple: &&String| {
        names
            .iter()
            .any(|cpu| variant_of(triple, cpu, "").is_some())
    };
    let triples: Vec<&String> = triples.iter().filter(has_member).collect();

    let mut cpus = Vec::new();
    for name in &names {
        let by_switch = |triple: &&String| {
            Vec::from_iter(switches.iter().map(|it| variant_of(triple, name, it)))
        };
        let variants: Vec<_> = triples.iter().map(by_switch).collect();
        if variants.iter().flatten().any(Option::is_some) {
            cpus.push(json!({ "name": name, "variants": variants }));
        }
    }
    let describe_variant = |Variant { subtarget, .. }: &Variant| {
        let features: Value = subtarget.feature_names().collect();
        json!({ "features": features, "lanes": subtarget.lane_mask().bits() })
    };
    let describe_space = |number| json!({ "number": number, "name": rules.space_name(number) });
    let spaces = subtargets::address_spaces(rules).into_iter();
    let columns = [&space.types[..], &[Ty::NONE]].concat();
    let describe_column = |ty: &Ty| match ty {
        ty if ty.is_none() => json!({ "name": "any type" }),
        ty => json!({ "name": ty.to_string() }),
    };
    let mut target = json!({
        "attrs": attrs,
        "triples": triples,
        "switches": switches,
        "cpus": cpus,
        "firstCpu": first.subtarget.cpu(),
        "variants": family.cpus.iter().map(describe_variant).collect::<Value>(),
        "features": rules.feature_names().collect::<Value>(),
        "definitions": definitions(rules),
        "spaces": spaces.map(describe_space).collect::<Value>(),
        "columns": columns.iter().map(describe_column).collect::<Value>(),
    });
    rows::describe(pipeline, &family, &space, &columns, &mut target);
    target
}

/// Each `def` and set.
fn definitions(rules: &Rules) -> Value {
    let all = rules.files().iter().flat_map(|file| file.definitions());
    all.map(|it| json!({ "name": it.name, "text": it.text, "location": it.location.to_string() }))
        .collect()
}
