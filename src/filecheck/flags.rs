//! FileCheck's command line, for `gmir-filecheck` and for reading RUN lines.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::error::ErrorKind;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, ValueEnum};

use super::DumpFilter;

const EXAMPLES: &str = "\
Examples:
  gmir-llc -mcpu=fiji -run-pass=legalizer add.mir | gmir-filecheck add.mir
  gmir-filecheck --check-prefixes=GCN,VI --input-file=out.mir -DREG=vgpr0 add.mir

Flags take one dash or two, and are also read from FILECHECK_OPTS.
Exit status: 0 if the checks match, 1 if they do not or a flag is unknown, 2 if a file or a check is faulty.";

/// Match the CHECK lines of a file against an input, as LLVM's FileCheck does.
#[derive(Parser)]
#[command(name = "gmir-filecheck", version, args_override_self = true, after_help = EXAMPLES)]
pub struct Flags {
    /// The file that holds the checks
    pub check_file: Option<PathBuf>,
    /// The input to check
    #[arg(long, value_name = "FILE", default_value = "-")]
    pub input_file: PathBuf,
    #[command(flatten)]
    #[allow(missing_docs, reason = "clap would print it in the help")]
    pub options: Options,
    /// Allow an empty input
    #[arg(long)]
    pub allow_empty: bool,
    /// When to print the input with its matches and failures marked [default: never]
    #[arg(long, value_name = "WHEN")]
    pub dump_input: Vec<Dump>,
    /// Which lines to dump [default: error on failure, all with --dump-input=always]
    #[arg(long, value_name = "LINES")]
    pub dump_input_filter: Vec<DumpFilter>,
    /// How many lines to dump around each of those [default: 5]
    #[arg(long, value_name = "N")]
    pub dump_input_context: Vec<u32>,
    /// Use colour [default: on a terminal, unless NO_COLOR is set]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new())]
    pub color: Option<bool>,
}

/// How checks are read and matched.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct Options {
    /// A prefix of directives [default: CHECK]
    #[arg(long, value_name = "PREFIX")]
    pub(crate) check_prefix: Vec<String>,
    /// Several prefixes, separated by commas
    #[arg(long, value_name = "PREFIXES", value_delimiter = ',')]
    pub(crate) check_prefixes: Vec<String>,
    /// Prefixes that make the rest of a line a comment [default: COM,RUN]
    #[arg(long, value_name = "PREFIXES", value_delimiter = ',')]
    pub(crate) comment_prefixes: Vec<String>,
    /// Allow a prefix that no directive has
    #[arg(long)]
    pub(crate) allow_unused_prefixes: bool,
    /// Make each positive check cover a whole line
    #[arg(long)]
    pub(crate) match_full_lines: bool,
    /// Tell spaces from tabs, and one blank from several
    #[arg(long)]
    pub(crate) strict_whitespace: bool,
    /// Match upper and lower case alike
    #[arg(long)]
    pub(crate) ignore_case: bool,
    /// Forbid a pattern wherever no check matches
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    pub(crate) implicit_check_not: Vec<String>,
    /// Forget variables without a `$` at each label
    #[arg(long)]
    pub(crate) enable_var_scope: bool,
    /// Define a variable: -DNAME=TEXT or -D#FORMAT,NAME=EXPRESSION
    #[arg(short = 'D', value_name = "NAME=VALUE", require_equals = true)]
    pub(crate) definitions: Vec<String>,
    /// Let the matches of a group of -DAG checks overlap
    #[arg(long)]
    pub(crate) allow_deprecated_dag_overlap: bool,
    /// Report each match
    #[arg(short = 'v', long = "verbose")]
    pub(crate) verbose: bool,
    /// Also report absent -NOT patterns and overlapping -DAG matches
    #[arg(long)]
    pub(crate) vv: bool,
}

/// Where several are given, the greatest holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
#[allow(missing_docs, reason = "clap would print them in the help")]
pub enum Dump {
    Never,
    Fail,
    Always,
    Help,
}

impl Flags {
    /// Parses the arguments after the program's name.
    pub fn from_args(args: impl IntoIterator<Item = OsString>) -> Result<Self, clap::Error> {
        let mut command = Self::command();
        let mut rewritten = vec![OsString::from(command.get_name())];
        let mut args = args.into_iter();
        while let Some(arg) = args.next() {
            let Some(flag) = arg.to_str().and_then(|arg| arg.strip_prefix('-')) else {
                rewritten.push(arg);
                continue;
            };
            let bare = flag.strip_prefix('-').unwrap_or(flag);
            let (name, value) = match bare.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (bare, None),
            };
            let name = if name == "v" { "verbose" } else { name };
            let is_switch = command.get_arguments().any(|known| {
                known.get_long() == Some(name) && matches!(known.get_action(), ArgAction::SetTrue)
            });
            match value {
                // LLVM's switches take a value too. Unsetting one undoes its earlier mentions.
                Some("" | "true" | "True" | "TRUE" | "1") if is_switch => {
                    rewritten.push(format!("--{name}").into());
                }
                Some("false" | "False" | "FALSE" | "0") if is_switch => {
                    rewritten.retain(|earlier| *earlier != *format!("--{name}"));
                }
                // The pattern in the next word may start with a dash, and is no flag.
                None if name == "implicit-check-not" => {
                    rewritten.push(format!("--{name}").into());
                    rewritten.extend(args.next());
                }
                _ if bare == "D" => {
                    let message = "write `-DNAME=VALUE` as one word";
                    return Err(command.error(ErrorKind::InvalidValue, message));
                }
                _ if bare.starts_with('D') => rewritten.push(format!("-D={}", &bare[1..]).into()),
                // Two dashes also let clap suggest the nearest flag.
                _ if bare.len() > 1 => rewritten.push(format!("--{bare}").into()),
                _ => rewritten.push(arg),
            }
        }
        Self::from_arg_matches(&command.try_get_matches_from(rewritten)?)
    }
}

impl Options {
    pub(crate) fn check_prefixes(&self) -> Vec<&str> {
        or_default(
            self.check_prefix.iter().chain(&self.check_prefixes),
            &["CHECK"],
        )
    }

    pub(crate) fn names_prefixes(&self) -> bool {
        !self.check_prefix.is_empty() || !self.check_prefixes.is_empty()
    }

    pub(super) fn comment_prefixes(&self) -> Vec<&str> {
        or_default(&self.comment_prefixes, &["COM", "RUN"])
    }
}

fn or_default<'a>(
    given: impl IntoIterator<Item = &'a String>,
    default: &[&'a str],
) -> Vec<&'a str> {
    let given: Vec<&str> = given.into_iter().map(String::as_str).collect();
    if given.is_empty() {
        default.to_vec()
    } else {
        given
    }
}
