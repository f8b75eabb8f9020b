//! What `gmir test` and `gmir update-checks` have in common.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use gmir::testing::Runner;

#[derive(clap::Args)]
pub struct SuiteFlags {
    /// Make NAME in RUN lines mean PROGRAM, such as `llc=llc-22`
    #[arg(long, value_name = "NAME=PROGRAM", value_parser = parse_tool)]
    tool: Vec<(String, PathBuf)>,
    /// Make NAME true in REQUIRES, UNSUPPORTED and XFAIL
    #[arg(long, value_name = "NAME")]
    feature: Vec<String>,
    /// Stop a file's commands after this long; 0 means never
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_seconds)]
    timeout: Duration,
    /// How many files to work on at once [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl SuiteFlags {
    pub fn runner(&self) -> Result<Runner, String> {
        let own_path = std::env::current_exe()
            .map_err(|error| format!("cannot find gmir's own folder: {error}"))?;
        let runner = Runner::new().gmir_tools(own_path.parent().unwrap_or(&own_path));
        let runner = self
            .tool
            .iter()
            .fold(runner, |runner, (name, program)| runner.tool(name, program));
        let runner = self
            .feature
            .iter()
            .fold(runner, |runner, name| runner.feature(name));
        Ok(runner.time_limit(Some(self.timeout).filter(|limit| !limit.is_zero())))
    }

    pub fn pool(&self, files: usize) -> Result<rayon::ThreadPool, String> {
        let threads = self.jobs.map_or(0, |jobs| jobs.get().min(files.max(1)));
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .map_err(|error| error.to_string())
    }
}

fn parse_tool(text: &str) -> Result<(String, PathBuf), &'static str> {
    text.split_once('=')
        .map(|(name, program)| (name.into(), program.into()))
        .ok_or("expected NAME=PROGRAM")
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds")
}
