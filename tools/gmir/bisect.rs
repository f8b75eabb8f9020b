//! `gmir bisect`: from a build and test that fail, to a function, a rewrite and its rule.

mod names;
mod tables;
mod trials;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::time::Duration;

use crate::console;
use crate::records::{News, Remark};
use trials::Trials;

const EXAMPLES: &str = "\
Examples:
  gmir bisect -- sh -c 'make -B -j8 CC=\"gmir cc\" && make check'
  gmir bisect -- sh -c 'clang-22 $(gmir plugin) -O2 main.c && ./a.out'

The command must compile anew each time, and exit with 0 only if all is well. It runs about 30 times.
Exit status: 0 if the fault was narrowed down, 1 if there is none of gmir's to find.";

/// Narrow a failing build and test down to one function, one rewrite and its rule.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A run that takes longer has failed [default: 10, and ten times the first run]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Builds with the plugin, and tests what it built
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

/// Stops nothing, but has the rules that fire recorded.
const NO_LIMIT: u32 = u32::MAX;

pub fn run(args: &Args) -> Result<u8, String> {
    let timeout = args.timeout.map(|it| Duration::from_secs(it.into()));
    let mut trials = Trials::new(&args.command, timeout)?;
    let without = trials.run("no function", &[only(&[])])?;
    if without.has_failed {
        let output = without.last_lines();
        say(&format!(
            "The command also fails when gmir takes no function.\n{output}"
        ))?;
        return Ok(1);
    }
    let whole = trials.run("every function", &[])?;
    if !whole.has_failed {
        say("The command passes, so there is no fault to find.")?;
        return Ok(1);
    }

    let scope = narrow_to_functions(&mut trials, &without.remarks)?;
    let limit = narrow_to_rewrite(&mut trials, &scope)?;
    let failing = with_limit(&scope, limit);
    if !tables::blame(&mut trials, &scope, limit)? && limit > 0 {
        blame_rewrite(&mut trials, &failing, limit)?;
    }
    let flags = shlex::try_join(failing.iter().map(String::as_str)).map_err(|it| it.to_string())?;
    say(&format!("To see the fault again: {flags}"))?;
    Ok(0)
}

/// The flags that take as few functions as will still fail.
fn narrow_to_functions(trials: &mut Trials, all: &[Remark]) -> Result<Vec<String>, String> {
    let names = sorted(all.iter().map(|it| it.function.as_str()));
    // A fault may need several functions, such as a caller and its callee. Each round finds the last of them.
    let mut guilty: Vec<String> = Vec::new();
    let mut left = names.len();
    let mut found = Vec::new();
    loop {
        let needed = first_failing(left, |count| {
            let patterns = [names::first(&names, count), guilty.clone()].concat();
            trials.fails(
                &format!("{} functions", count + guilty.len()),
                &[only(&patterns)],
            )
        })?;
        left = needed - 1;
        found.push(names[left]);
        guilty.push(names::exactly(names[left]));
        if left == 0 || trials.fails(&format!("only {}", found.join(", ")), &[only(&guilty)])? {
            break;
        }
    }

    let mut scope = vec![only(&guilty)];
    let homes = all
        .iter()
        .filter(|it| found.contains(&it.function.as_str()));
    let mut modules = sorted(homes.map(|it| it.module.as_str()));
    // Static functions, and `main`, share their names.
    if found.len() == 1 && modules.len() > 1 {
        let within = |patterns: &[String]| {
            vec![
                scope[0].clone(),
                format!("-gmir-only-in={}", names::any_of(patterns)),
            ]
        };
        let needed = first_failing(modules.len(), |count| {
            trials.fails(
                &format!("{count} files"),
                &within(&names::first(&modules, count)),
            )
        })?;
        let module = modules[needed - 1];
        let narrower = within(&[names::exactly(module)]);
        if trials.fails(&format!("only {module}"), &narrower)? {
            (scope, modules) = (narrower, vec![module]);
        }
    }
    say(&format!(
        "Function: {} in {}",
        found.join(" together with "),
        modules.join(", ")
    ))?;
    Ok(scope)
}

/// The least limit under which the command fails.
fn narrow_to_rewrite(trials: &mut Trials, scope: &[String]) -> Result<u32, String> {
    let mut run = |limit| trials.run(&rewrites(limit), &with_limit(scope, limit));
    if run(0)?.has_failed {
        say("It fails with no optional rewrite.")?;
        return Ok(0);
    }
    let all = run(NO_LIMIT)?;
    if !all.has_failed {
        return Err("the same flags both failed and passed, so the test is not repeatable".into());
    }
    let listed = all
        .remarks
        .iter()
        .filter_map(rewrite_in)
        .map(|it| it.0)
        .max();
    // A compiler that crashes in gmir lists none of that function's rewrites.
    let mut most = listed.unwrap_or(1);
    while !run(most)?.has_failed {
        most = most.saturating_mul(2);
    }
    let least = first_failing(most as usize, |limit| Ok(run(limit as u32)?.has_failed))?;
    Ok(least as u32)
}

fn blame_rewrite(trials: &mut Trials, flags: &[String], number: u32) -> Result<(), String> {
    let trial = trials.run(&rewrites(number), flags)?;
    let made = trial.remarks.iter().filter_map(rewrite_in);
    let rules = sorted(made.filter(|it| it.0 == number).map(|it| it.1));
    if rules.is_empty() {
        return say(&format!(
            "Rewrite {number} ends the compile.\n{}",
            trial.last_lines()
        ));
    }
    for rule in rules {
        say(&format!("Rewrite {number}: {rule}"))?;
        // Folding and sharing have no name of their own, and go with their pass.
        let name = rule.split('`').nth(1).filter(|name| !name.contains(' '));
        let name = name.or(rule.rsplit(' ').next()).unwrap_or(rule);
        let remedy = format!("-gmir-disable={name}");
        say(
            &match trials.fails(&format!("all but {name}"), std::slice::from_ref(&remedy))? {
                false => format!("The whole command passes with {remedy}"),
                true => format!(
                    "The whole command still fails with {remedy}, so the rewrite may only uncover a fault."
                ),
            },
        )?;
    }
    Ok(())
}

/// The number and the rule of an optional rewrite.
fn rewrite_in(remark: &Remark) -> Option<(u32, &str)> {
    let News::Fired(text) = &remark.news else {
        return None;
    };
    let (number, rule) = text.strip_prefix("rewrite ")?.split_once(": ")?;
    Some((number.parse().ok()?, rule))
}

/// The least number that fails, where 0 is known to pass and `bad` to fail.
fn first_failing(
    mut bad: usize,
    mut fails: impl FnMut(usize) -> Result<bool, String>,
) -> Result<usize, String> {
    let mut good = 0;
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        if fails(middle)? {
            bad = middle;
        } else {
            good = middle;
        }
    }
    Ok(bad)
}

fn only(patterns: &[String]) -> String {
    format!("-gmir-only={}", names::any_of(patterns))
}

fn with_limit(scope: &[String], limit: u32) -> Vec<String> {
    [scope, &[format!("-gmir-limit={limit}")]].concat()
}

fn rewrites(limit: u32) -> String {
    match limit {
        NO_LIMIT => "every rewrite".to_owned(),
        _ => format!("{limit} rewrites"),
    }
}

/// Each once.
fn sorted<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    Vec::from_iter(BTreeSet::from_iter(texts))
}

fn say(finding: &str) -> Result<(), String> {
    console::print(&format!("{}\n", finding.trim_end()))
}
