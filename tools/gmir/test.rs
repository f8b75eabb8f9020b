use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use gmir::testing::{Outcome, TestResult, discover, junit_xml};

use crate::console::{self, GREEN, RED, YELLOW};
use crate::suite_flags::SuiteFlags;

const EXAMPLES: &str = "\
Examples:
  gmir test test/
  gmir test test/ --filter 'load|store' -v
  gmir test test/ --shard 2/4 --junit results.xml

In a RUN line, `llc`, `FileCheck` and gmir's own names mean the binaries beside this one.";

/// Run the RUN lines of test files.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Test files, and folders to search for .mir and .test files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run only tests whose path matches
    #[arg(long, value_name = "REGEX")]
    filter: Option<regex::Regex>,
    /// Run only every Nth test, starting with the Ith
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = parse_shard)]
    shard: (usize, usize),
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

pub fn run(args: Args) -> ExitCode {
    console::exit_code(run_tests(&args))
}

fn run_tests(args: &Args) -> Result<u8, String> {
    let tests = select(args)?;
    if args.list {
        return console::print(
            &tests
                .iter()
                .map(|test| format!("{}\n", test.display()))
                .collect::<String>(),
        )
        .map(|()| 0);
    }
    let runner = args.suite.runner()?;
    let started = Instant::now();
    let bar = console::progress_bar(tests.len());
    let show = |result: &TestResult| {
        // If the output cannot be written, printing the summary says so.
        let _ = describe(result, args).map(|text| bar.suspend(|| console::print(&text)));
        bar.set_message(result.test.display().to_string());
        bar.inc(1);
    };
    let results = args
        .suite
        .pool(tests.len())?
        .install(|| runner.run_all(&tests, &show));
    bar.finish_and_clear();
    console::print(&format!(
        "{} in {:.2} s\n",
        summary(&results),
        started.elapsed().as_secs_f64()
    ))?;
    if let Some(path) = &args.junit {
        let written = std::fs::write(path, junit_xml("gmir", &results));
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(results
        .iter()
        .any(|result| result.outcome.is_failure())
        .into())
}

fn select(args: &Args) -> Result<Vec<PathBuf>, String> {
    let mut tests = discover(&args.paths).map_err(|error| error.to_string())?;
    if tests.is_empty() {
        return Err("found no .mir or .test file with a RUN line".into());
    }
    let found = tests.len();
    tests.retain(|test| {
        args.filter
            .as_ref()
            .is_none_or(|filter| filter.is_match(&test.to_string_lossy()))
    });
    if tests.is_empty() {
        return Err(format!("--filter matches none of the {found} tests"));
    }
    Ok(tests
        .into_iter()
        .skip(args.shard.0 - 1)
        .step_by(args.shard.1)
        .collect())
}

fn describe(TestResult { test, outcome, .. }: &TestResult, args: &Args) -> Option<String> {
    let test = test.display();
    match outcome {
        _ if outcome.is_failure() => Some(format!("{RED}FAIL{RED:#} {test}\n{outcome}\n\n")),
        Outcome::Skipped(reason) => Some(format!("{YELLOW}SKIP{YELLOW:#} {test}: {reason}\n")),
        Outcome::ExpectedFailure => args
            .verbose
            .then(|| format!("{YELLOW}XFAIL{YELLOW:#} {test}\n")),
        _ => args
            .verbose
            .then(|| format!("{GREEN}PASS{GREEN:#} {test}\n")),
    }
}

fn summary(results: &[TestResult]) -> String {
    let count = |is_counted: fn(&Outcome) -> bool| {
        results
            .iter()
            .filter(|result| is_counted(&result.outcome))
            .count()
    };
    let failed = results.iter().filter(|result| result.outcome.is_failure());
    let mut text: String = failed
        .map(|result| format!("{RED}failed{RED:#}: {}\n", result.test.display()))
        .collect();
    text += &format!(
        "{} passed",
        count(|outcome| matches!(outcome, Outcome::Passed))
    );
    let others = [
        (count(Outcome::is_failure), "failed"),
        (
            count(|outcome| matches!(outcome, Outcome::ExpectedFailure)),
            "failed as expected",
        ),
        (
            count(|outcome| matches!(outcome, Outcome::Skipped(_))),
            "skipped",
        ),
    ];
    text.extend(
        others
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!(", {count} {what}")),
    );
    text
}

fn parse_shard(text: &str) -> Result<(usize, usize), &'static str> {
    let shard = text
        .split_once('/')
        .and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    shard
        .filter(|(index, count)| (1..=*count).contains(index))
        .ok_or("expected I/N with I from 1 to N")
}
