use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use gmir::testing::{Error, Runner, Script, Update, discover, has_generated_checks};
use rayon::prelude::*;

use crate::console;
use crate::suite_flags::SuiteFlags;

const EXAMPLES: &str = "\
Examples:
  gmir update-checks test/amdgpu/add.mir
  gmir update-checks --check --diff test/
  gmir update-checks --tool llc=llc-22 add.mir

Exit status: 0 if the checks are now current, 1 if --check found stale ones or prefixes conflict, 2 on other errors.";

/// Rewrite the CHECK lines of .mir tests from what their RUN lines print.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Test files, and folders to search for tests whose checks were generated before
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only report the files that would change
    #[arg(long)]
    check: bool,
    /// Print the changes
    #[arg(long)]
    diff: bool,
    #[command(flatten)]
    suite: SuiteFlags,
}

pub fn run(args: Args) -> ExitCode {
    console::exit_code(update_all(&args))
}

fn update_all(args: &Args) -> Result<u8, String> {
    let runner = args.suite.runner()?;
    let mut tests = discover(&args.paths).map_err(|error| error.to_string())?;
    // Checks that were written by hand are replaced only in a file that is named.
    tests.retain(|test| args.paths.contains(test) || has_generated_checks(test).unwrap_or(true));
    if tests.is_empty() {
        return Err(
            "found no test with generated checks; to give a file its first checks, name it".into(),
        );
    }
    let update_each = || {
        tests
            .par_iter()
            .with_max_len(1)
            .map(|test| update(&runner, test, args))
            .collect()
    };
    let results: Vec<_> = args.suite.pool(tests.len())?.install(update_each);
    let mut worst = 0;
    for result in results {
        worst = worst.max(match result {
            Ok((status, report)) => console::print(&report).map(|()| status)?,
            Err(error) => {
                console::print_error(&error.to_string());
                if matches!(error, Error::Conflict { .. }) {
                    1
                } else {
                    2
                }
            }
        });
    }
    Ok(worst)
}

/// Returns the exit status and what to print.
fn update(runner: &Runner, test: &Path, args: &Args) -> Result<(u8, String), Error> {
    let name = test.display().to_string();
    if let Some(reason) = runner.reason_to_skip(&Script::read(test)?) {
        return Ok((0, format!("skipped {name}: {reason}\n")));
    }
    let update = runner.update_checks(test)?;
    if !update.has_checked_runs() {
        return Ok((
            0,
            format!("skipped {name}: no RUN line gives MIR to FileCheck\n"),
        ));
    }
    if !update.is_change() {
        return Ok((0, String::new()));
    }
    let changes = if args.diff {
        diff(&name, &update)
    } else {
        String::new()
    };
    if args.check {
        return Ok((1, format!("stale {name}\n{changes}")));
    }
    update.write()?;
    Ok((0, format!("updated {name}\n{changes}")))
}

fn diff(name: &str, update: &Update) -> String {
    let mut config = similar::TextDiff::configure();
    let diff = config
        .timeout(Duration::from_secs(2))
        .diff_lines(update.old_text(), update.new_text());
    diff.unified_diff().header(name, name).to_string()
}
