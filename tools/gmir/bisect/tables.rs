//! Looks for a wrong rule in the legalizer's tables. No limit stops such a rule, so each suspect is turned off in turn,
//! and the next rule of its table takes its place. Where none does, only the validator can tell.

use itertools::Itertools;

use super::trials::{Trial, Trials};
use super::{rewrites, say, sorted, with_limit};
use crate::records::News;

/// Each costs a run.
const MAX_TRIED: usize = 16;

/// Tells whether one rule is to blame for the failure under `limit`, which is the least that fails.
pub fn blame(trials: &mut Trials, scope: &[String], limit: u32) -> Result<bool, String> {
    let flags = with_limit(scope, limit);
    let failing = trials.run(&rewrites(limit), &flags)?;
    let mut suspects = sorted(rules_in(&failing));
    if limit > 0 {
        // A rewrite that is right may make the operation that a wrong rule gets.
        let passing = trials.run(&rewrites(limit - 1), &with_limit(scope, limit - 1))?;
        let uses = |trial, rule| rules_in(trial).filter(|&it| it == rule).count();
        suspects.retain(|&rule| uses(&failing, rule) > uses(&passing, rule));
        if suspects.is_empty() {
            return Ok(false);
        }
    }

    let validated = trials.run(
        "validating",
        &[&flags[..], &["-gmir-validate".to_owned()]].concat(),
    )?;
    let is_accused = |rule: &str| names_place(&validated.output, place_of(rule));
    // A rule that much of the build uses is seldom the wrong one.
    let whole = trials.run("no rewrite in any function", &with_limit(&[], 0))?;
    let uses = rules_in(&whole).counts();
    suspects.sort_by_key(|&rule| (!is_accused(rule), uses.get(rule).copied()));

    let mut uncleared = Vec::new();
    for (tried, &rule) in suspects.iter().enumerate() {
        let verdict = match tried < MAX_TRIED {
            true => try_without(trials, &flags, rule)?,
            false => Verdict::Open,
        };
        let is_only_accused =
            is_accused(rule) && suspects.iter().filter(|it| is_accused(it)).count() == 1;
        let evidence = match verdict {
            Verdict::Cured => {
                "The function is right when the next rule of the table takes its place."
            }
            Verdict::Open if is_only_accused => "The validator finds that it changes the meaning.",
            Verdict::Open => {
                uncleared.push(rule);
                continue;
            }
            Verdict::Cleared => continue,
        };
        say(&format!("Rule: {rule}\n{evidence}"))?;
        return Ok(true);
    }
    if limit == 0 {
        say(
            "No one rule was shown to be wrong. The fault may also lie in a needed pass, or in one of LLVM's.",
        )?;
        for rule in uncleared {
            say(&format!("Suspect: {rule}"))?;
        }
    }
    Ok(false)
}

enum Verdict {
    Cured,
    Cleared,
    /// Without the rule, the function goes to SelectionDAG, which shows nothing.
    Open,
}

fn try_without(trials: &mut Trials, flags: &[String], rule: &str) -> Result<Verdict, String> {
    let taken = |trial: &Trial| {
        trial
            .remarks
            .iter()
            .filter(|it| it.news == News::Taken)
            .count()
    };
    let with = trials.run("", flags)?;
    let place = place_of(rule);
    let flags = [flags, &[format!("-gmir-disable={place}")]].concat();
    let without = trials.run(&format!("without {place}"), &flags)?;
    // Where the rule crashes the compiler, no function was taken with it.
    Ok(if without.has_failed {
        Verdict::Cleared
    } else if taken(&without) >= taken(&with).max(1) {
        Verdict::Cured
    } else {
        Verdict::Open
    })
}

/// Each use of a table's rule, as `` `TEXT` [FILE:LINE] in PASS ``.
fn rules_in(trial: &Trial) -> impl Iterator<Item = &str> {
    trial
        .remarks
        .iter()
        .filter_map(|remark| match &remark.news {
            News::Fired(text) => text.strip_prefix("table: "),
            _ => None,
        })
}

/// `FOLDER/FILE:LINE`, without the folders above, whose names might hold a comma.
fn place_of(rule: &str) -> &str {
    let before_pass = rule.rsplit_once("] in ").map_or(rule, |it| it.0);
    let place = before_pass.rsplit_once("` [").map_or(rule, |it| it.1);
    let start = place.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at + 1);
    &place[start..]
}

fn names_place(messages: &str, place: &str) -> bool {
    let mut after = messages.split(place).skip(1);
    after.any(|rest| !rest.starts_with(|it: char| it.is_ascii_digit()))
}
