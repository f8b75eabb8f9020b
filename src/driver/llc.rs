//! The llc-like driver: its flags, and where its input and output go.

use std::ffi::OsString;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser};

use super::target_flags::unreadable;
use super::{OutputFile, TargetFlags, accept_single_dashes, idle_flags, stream};
use crate::pipeline::{Backend, Error};

const EXAMPLES: &str = "\
Every long flag also works with one dash, as in llc. Flags of llc that cannot matter here are accepted too.

Examples:
  gmir-llc -mtriple=amdgcn-mesa-mesa3d -mcpu=fiji -run-pass=legalizer load.mir
  llc-22 -global-isel -stop-after=irtranslator k.ll -o - | gmir-llc -run-pass=legalizer,regbankselect |
    llc-22 -x mir -global-isel -start-before=instruction-select";

/// Legalize generic machine IR, in place of llc's legalizer.
#[derive(Parser, Debug)]
#[command(name = "gmir-llc", version, after_help = EXAMPLES, args_override_self = true)]
pub struct Llc {
    /// A .mir file, or - for standard input
    #[arg(value_name = "FILE", default_value = "-")]
    input: PathBuf,
    /// Where to write, or - for standard output
    #[arg(short = 'o', value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The input's language
    #[arg(short = 'x', value_parser = ["mir"])]
    language: Option<String>,
    /// Threads [default: all cores]
    #[arg(short = 'j', value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub(super) threads: Option<u16>,
    /// On a refusal: 1 stops with an error; 0 marks the function failedISel; 2 also warns
    #[arg(long, value_name = "0|1|2", default_value_t = 1, value_parser = clap::value_parser!(u8).range(0..3))]
    pub(super) global_isel_abort: u8,
    /// Leave out what a reader can infer
    #[arg(long, action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    #[arg(value_name = "0|1", num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "0", default_missing_value = "1")]
    #[arg(hide_default_value = true, hide_possible_values = true)]
    pub(super) simplify_mir: bool,
    /// Check each function before and after the passes
    #[arg(long, action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    #[arg(value_name = "0|1", num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "0", default_missing_value = "1")]
    #[arg(hide_default_value = true, hide_possible_values = true)]
    pub(super) verify_machineinstrs: bool,
    /// Report the seconds that each pass takes, summed over functions
    #[arg(long)]
    pub(super) time_passes: bool,
    /// Print each function to standard error after these passes
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(super) print_after: Vec<String>,
    /// The same after every pass
    #[arg(long)]
    pub(super) print_after_all: bool,
    /// Report how often each action and rewrite was used
    #[arg(long)]
    pub(super) stats: bool,
    /// Accepted as llc does; -global-isel-abort=2 reports refusals
    #[arg(long, value_name = "PATTERN")]
    pass_remarks_missed: Option<String>,
    /// Show each decision of the legalizer
    #[arg(long, value_name = "legalizer", value_parser = ["legalizer"], hide_possible_values = true)]
    pub(super) debug_only: Option<String>,
    /// With -stop-after=legalizer, another way to say -run-pass=legalizer
    #[arg(long, value_name = "legalizer", value_parser = ["legalizer"], hide_possible_values = true)]
    #[arg(requires = "stop_after")]
    start_before: Option<String>,
    /// Accepted as llc does, as that is where gmir-llc stops
    #[arg(long, value_name = "legalizer", value_parser = ["legalizer"], hide_possible_values = true)]
    #[arg(conflicts_with = "run_pass")]
    stop_after: Option<String>,
    #[command(flatten)]
    pub(super) target: TargetFlags,
}

/// What ends a run early.
pub(super) enum Stop {
    Error(Error),
    Write(std::io::Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Error(error)
    }
}

impl Llc {
    /// `args` starts with the program's name. The error is a usage message, `--help` or `--version`.
    pub fn from_args(args: impl IntoIterator<Item = OsString>) -> Result<Llc, clap::Error> {
        let mut command = Llc::command();
        let args = idle_flags::remove(&command, args)
            .map_err(|message| command.error(clap::error::ErrorKind::InvalidValue, message))?;
        let args = accept_single_dashes(&command, args);
        Llc::from_arg_matches(&command.try_get_matches_from(args)?)
    }

    /// Runs the passes on the file that the flags name. `input` and `output` stand for `-`.
    ///
    /// Messages go to `errors` with ANSI colours, which a stream such as `anstream::stderr()` drops where unwanted.
    pub fn run(
        &self,
        backends: &[Backend],
        input: impl Read + Send,
        mut output: impl Write + Send,
        mut errors: impl Write + Send,
    ) -> ExitCode {
        let error = match self.open_and_stream(backends, input, &mut output, &mut errors) {
            Ok(()) => return ExitCode::SUCCESS,
            Err(Stop::Write(error)) if error.kind() == ErrorKind::BrokenPipe => {
                return ExitCode::SUCCESS;
            }
            Err(Stop::Write(error)) => {
                let place = match self.output.to_str() {
                    Some("-") => "the output".into(),
                    _ => format!("`{}`", self.output.display()),
                };
                Error::setup(format!("cannot write {place}: {error}"))
            }
            Err(Stop::Error(error)) => error,
        };
        _ = writeln!(errors, "{}", error.render(&self.input_name()));
        ExitCode::FAILURE
    }

    /// Whether `name`, as it stands after the dash, is a flag that gmir-llc honours, refuses or passes over.
    pub(crate) fn takes_flag(name: &str) -> bool {
        let is_level = name.starts_with('O') && name.len() <= 2;
        is_level || idle_flags::is_own(&Llc::command(), name) || idle_flags::is_listed(name)
    }

    /// Whether the flags ask for the function after the pass at `path`, which is `STAGE/PASS`.
    pub(super) fn prints_after(&self, path: &str) -> bool {
        self.print_after_all || self.print_after.iter().any(|name| names_pass(name, path))
    }

    pub(super) fn input_name(&self) -> String {
        if self.input.as_os_str() == "-" {
            "<stdin>".to_owned()
        } else {
            self.input.display().to_string()
        }
    }

    fn open_and_stream(
        &self,
        backends: &[Backend],
        input: impl Read + Send,
        output: &mut (dyn Write + Send),
        errors: &mut (dyn Write + Send),
    ) -> Result<(), Stop> {
        let input: Box<dyn Read + Send> = match self.input.to_str() {
            Some("-") => Box::new(input),
            _ => Box::new(File::open(&self.input).map_err(|it| unreadable(&self.input, &it))?),
        };
        if self.output.as_os_str() == "-" {
            stream::run(self, backends, input, output, errors)?;
            return output.flush().map_err(Stop::Write);
        }
        let mut file = OutputFile::create(&self.output).map_err(Stop::Write)?;
        stream::run(self, backends, input, &mut file, errors)?;
        file.finish().map_err(Stop::Write)
    }
}

/// Whether `name` is the pass at `path`, or its stage.
pub(super) fn names_pass(name: &str, path: &str) -> bool {
    path == name || path.split('/').any(|part| part == name)
}
