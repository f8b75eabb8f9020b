//! `gmir test`

use std::path::PathBuf;
use std::time::Instant;

use gmir::internal::testing::{Outcome, SkippedLine, TestResult, discover, junit_xml};

use crate::console::{self, GREEN, RED, YELLOW};
use crate::interrupt::Interrupt;
use crate::suite_flags::SuiteFlags;

const EXAMPLES: &str = "\
Examples:
  gmir test test/
  gmir test test/ --filter 'load|store' -v
  gmir test test/ --shard 2/4 --junit results.xml
  gmir test --plugin llvm/test/CodeGen/AMDGPU/GlobalISel/

In a RUN line, `llc`, `FileCheck` and gmir's own names mean the binaries beside this one.
An `llc` line that compiles IR gets the other passes from llc-22. A line for a target that gmir lacks is skipped.";

/// Run the RUN lines of test files.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Test files, and folders to search for .mir, .ll and .test files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run only tests whose path matches
    #[arg(long, value_name = "REGEX")]
    filter: Option<regex::Regex>,
    /// Run only every Nth test, starting with the Ith
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = parse_shard)]
    shard: Shard,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print the tests' paths, and run nothing
    #[arg(long)]
    list: bool,
    /// Also print a line for each test that passes
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    suite: SuiteFlags,
}

pub fn run(args: &Args) -> Result<u8, String> {
    let tests = select(args)?;
    if args.list {
        let lines = tests.iter().map(|test| format!("{}\n", test.display()));
        console::print(&lines.collect::<String>())?;
        return Ok(0);
    }
    let interrupt = Interrupt::catch()?;
    let runner = args.suite.runner(&interrupt)?;
    let started = Instant::now();
    let bar = console::progress_bar(tests.len());
    let show = |result: &TestResult| {
        if interrupt.has_come() {
            return;
        }
        bar.suspend(|| {
            for warning in &result.warnings {
                console::print_warning(warning);
            }
            // If the output cannot be written, printing the summary says so.
            _ = console::print(&describe(result, args));
        });
        bar.set_message(result.test.display().to_string());
        bar.inc(1);
    };
    let pool = args.suite.pool(tests.len())?;
    let results = pool.install(|| runner.run_all(&tests, &show));
    bar.finish_and_clear();
    interrupt.obey();

    let seconds = started.elapsed().as_secs_f64();
    console::print(&format!("{} in {seconds:.2} s\n", summary(&results)))?;
    if let Some(path) = &args.junit {
        console::write_file(path, &junit_xml("gmir", &results))?;
    }
    let has_failed = results.iter().any(|result| result.outcome.is_failure());
    Ok(has_failed.into())
}

fn select(args: &Args) -> Result<Vec<PathBuf>, String> {
    let mut tests = discover(&args.paths).map_err(|error| error.to_string())?;
    let found = tests.len();
    if found == 0 {
        return Err("found no .mir, .ll or .test file with a RUN line".into());
    }
    if let Some(filter) = &args.filter {
        tests.retain(|test| filter.is_match(&test.to_string_lossy()));
    }
    if tests.is_empty() {
        return Err(format!("--filter matches none of the {found} tests"));
    }
    let Shard { index, count } = args.shard;
    Ok(tests.into_iter().skip(index - 1).step_by(count).collect())
}

fn describe(result: &TestResult, args: &Args) -> String {
    let test = result.test.display();
    let mut text = String::new();
    for SkippedLine { line, reason, .. } in &result.skipped_lines {
        text += &format!("{YELLOW}SKIP{YELLOW:#} {test}:{line}: {reason}\n");
    }
    text += &match &result.outcome {
        outcome if outcome.is_failure() => format!("{RED}FAIL{RED:#} {test}\n{outcome}\n\n"),
        Outcome::Skipped(reason) => format!("{YELLOW}SKIP{YELLOW:#} {test}: {reason}\n"),
        _ if !args.verbose => String::new(),
        Outcome::ExpectedFailure => format!("{YELLOW}XFAIL{YELLOW:#} {test}\n"),
        _ => format!("{GREEN}PASS{GREEN:#} {test}\n"),
    };
    text
}

fn summary(results: &[TestResult]) -> String {
    let mut text = String::new();
    let mut passed = 0;
    let mut failed = 0;
    let mut expected = 0;
    let mut skipped = 0;
    for result in results {
        match result.outcome {
            Outcome::Passed => passed += 1,
            Outcome::ExpectedFailure => expected += 1,
            Outcome::Skipped(_) => skipped += 1,
            _ => {
                failed += 1;
                text += &format!("{RED}failed{RED:#}: {}\n", result.test.display());
            }
        }
    }
    let skipped_lines: usize = results.iter().map(|it| it.skipped_lines.len()).sum();
    let lines = if skipped_lines == 1 { "line" } else { "lines" };
    text += &format!("{passed} passed");
    for (count, what) in [
        (failed, "failed"),
        (expected, "failed as expected"),
        (skipped, "skipped"),
        (skipped_lines, &format!("RUN {lines} skipped")),
    ] {
        if count > 0 {
            text += &format!(", {count} {what}");
        }
    }
    text
}

#[derive(Clone, Copy)]
struct Shard {
    /// From 1.
    index: usize,
    count: usize,
}

fn parse_shard(text: &str) -> Result<Shard, &'static str> {
    let (index, count) = text.split_once('/').unwrap_or_default();
    match (index.parse(), count.parse()) {
        (Ok(index), Ok(count)) if (1..=count).contains(&index) => Ok(Shard { index, count }),
        _ => Err("expected I/N with I from 1 to N"),
    }
}
