//! `gmir update-checks`

use std::path::{Path, PathBuf};
use std::time::Duration;

use gmir::internal::testing::{Error, Runner, Script, Update, discover, has_generated_checks};
use rayon::prelude::*;

use crate::console;
use crate::interrupt::Interrupt;
use crate::suite_flags::SuiteFlags;

const EXAMPLES: &str = "\
Examples:
  gmir update-checks test/amdgpu/add.mir
  gmir update-checks --check --diff test/
  gmir update-checks --tool llc=llc-22 add.mir

Exit status: 0 if the checks are now current, 1 if --check found stale ones or prefixes conflict, 2 on other errors.";

/// Rewrite the CHECK lines of .mir and .ll tests from what their RUN lines print.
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

/// What came of one file.
#[derive(Default)]
struct Updated {
    is_stale: bool,
    /// For standard output.
    report: String,
    warnings: Vec<String>,
}

pub fn run(args: &Args) -> Result<u8, String> {
    let interrupt = Interrupt::catch()?;
    let runner = args.suite.runner(&interrupt)?;
    let mut tests = discover(&args.paths).map_err(|error| error.to_string())?;
    // Checks that were written by hand are replaced only in a file that is named.
    tests.retain(|test| args.paths.contains(test) || has_generated_checks(test).unwrap_or(true));
    if tests.is_empty() {
        return Err(
            "found no test with generated checks; to give a file its first checks, name it".into(),
        );
    }
    let results: Vec<_> = args.suite.pool(tests.len())?.install(|| {
        let tests = tests.par_iter().with_max_len(1);
        tests.map(|test| update(&runner, test, args)).collect()
    });
    interrupt.obey();

    let mut worst = 0;
    for result in results {
        let status = match result {
            Ok(updated) => {
                for warning in &updated.warnings {
                    console::print_warning(warning);
                }
                console::print(&updated.report)?;
                u8::from(updated.is_stale)
            }
            Err(error) => {
                console::print_error(&error.to_string());
                if error.conflicting_run.is_some() {
                    1
                } else {
                    2
                }
            }
        };
        worst = worst.max(status);
    }
    Ok(worst)
}

fn update(runner: &Runner, test: &Path, args: &Args) -> Result<Updated, Error> {
    let name = test.display().to_string();
    let mut updated = Updated::default();
    if let Some(reason) = runner.reason_to_skip(&Script::read(test)?) {
        updated.report = format!("skipped {name}: {reason}\n");
        return Ok(updated);
    }
    let update = runner.update_checks(test)?;
    updated.warnings = update.warnings.clone();
    if !update.has_checked_runs {
        updated.report =
            format!("skipped {name}: no RUN line gives MIR or assembly to FileCheck\n");
    } else if update.is_change() && args.check {
        updated.is_stale = true;
        updated.report = format!("stale {name}\n");
    } else if update.is_change() {
        update.write()?;
        updated.report = format!("updated {name}\n");
    }
    if args.diff && update.is_change() {
        updated.report += &diff(&name, &update);
    }
    Ok(updated)
}

fn diff(name: &str, update: &Update) -> String {
    let mut config = similar::TextDiff::configure();
    let diff = config
        .timeout(Duration::from_secs(2))
        .diff_lines(&update.old, &update.new);
    diff.unified_diff().header(name, name).to_string()
}
