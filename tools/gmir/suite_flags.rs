//! What `gmir test` and `gmir update-checks` have in common.

use std::env::consts::DLL_EXTENSION;
use std::ffi::OsString;
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gmir::testing::Runner;

use crate::interrupt::Interrupt;
use crate::plugin;

#[derive(clap::Args)]
pub struct SuiteFlags {
    /// Make NAME in RUN lines mean PROGRAM, such as `llc=llc-22`
    #[arg(long, value_name = "NAME=PROGRAM", value_parser = parse_tool)]
    tool: Vec<(String, PathBuf)>,
    /// Send `llc` lines that compile IR through llc-22 with the plugin [default: the one beside gmir]
    #[arg(long, value_name = "LIBRARY", num_args = 0..=1, require_equals = true)]
    plugin: Option<Option<PathBuf>>,
    /// Make NAME true in REQUIRES, UNSUPPORTED, XFAIL and %if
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
    pub fn runner(&self, interrupt: &Interrupt) -> Result<Runner, String> {
        let own_path = std::env::current_exe()
            .map_err(|error| format!("cannot find gmir's own folder: {error}"))?;
        let own_folder = own_path.parent().unwrap_or(&own_path);
        let time_limit = Some(self.timeout).filter(|limit| !limit.is_zero());
        let mut runner = Runner::new()
            .gmir_tools(own_folder)
            .time_limit(time_limit)
            .interrupted_by(interrupt.flag());
        for (name, program) in &self.tool {
            runner = runner.tool(name, program);
        }
        for name in &self.feature {
            runner = runner.feature(name);
        }
        if let Some(library) = &self.plugin {
            runner = runner.plugin(&plugin::library(library.as_deref())?);
        }
        Ok(runner)
    }

    pub fn pool(&self, files: usize) -> Result<rayon::ThreadPool, String> {
        // Zero leaves the number to rayon.
        let threads = self.jobs.map_or(0, |jobs| jobs.get().min(files.max(1)));
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .map_err(|error| error.to_string())
    }
}

/// The value of `--plugin` may be left out, so the word after it may be a test. This joins the two if it names a library.
pub fn attach_library(mut words: Vec<OsString>) -> Vec<OsString> {
    let is_library = |word: &OsString| {
        let mut start = [0; 4];
        let read = std::fs::File::open(word).and_then(|mut file| file.read_exact(&mut start));
        // One that is missing is to be reported as a library.
        Path::new(word).extension() == Some(DLL_EXTENSION.as_ref())
            || read.is_ok() && &start == b"\x7fELF"
    };
    let flags = words.iter().take_while(|word| *word != "--").count();
    let found = words[..flags]
        .windows(2)
        .position(|pair| pair[0] == "--plugin" && is_library(&pair[1]));
    if let Some(place) = found {
        let library = words.remove(place + 1);
        words[place].extend(["=".as_ref(), library.as_os_str()]);
    }
    words
}

fn parse_tool(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (name, program) = text.split_once('=').ok_or("expected NAME=PROGRAM")?;
    Ok((name.into(), program.into()))
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds")
}
