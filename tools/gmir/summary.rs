//! `gmir summary`

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;

use itertools::Itertools;

use crate::console;
use crate::records::{self, News, Remark};

const EXAMPLES: &str = "\
Examples:
  gmir summary -- make -j8 CC='gmir cc'
  make CC='gmir cc' CFLAGS='-O2 -fsave-optimization-record' && gmir summary .";

/// Functions that are named for each reason, unless all are asked for.
const SHOWN: usize = 3;

/// Count the functions that gmir took in a build, the reasons for the rest, and what rules left to LLVM's legalizer.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Optimization records, and folders to search for them [default: .]
    #[arg(value_name = "PATH", conflicts_with = "command")]
    paths: Vec<PathBuf>,
    /// Name every function that was not taken
    #[arg(short, long)]
    verbose: bool,
    /// A build to run, in place of records
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub fn run(mut args: Args) -> Result<u8, String> {
    let mut has_failed = false;
    let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
    let advice = if let Some(program) = args.command.first() {
        let status = records::recording(&args.command, &[], folder.path()).status();
        let status =
            status.map_err(|error| format!("cannot run `{}`: {error}", program.display()))?;
        if !status.success() {
            console::print_error(&format!("the command failed ({status})"));
            has_failed = true;
        }
        args.paths.push(folder.path().to_owned());
        "the build must compile something, with `gmir cc` or the flags of `gmir plugin`, also where it links"
    } else {
        "build with `-fsave-optimization-record`, or give the build's command after `--`"
    };
    if args.paths.is_empty() {
        args.paths.push(".".into());
    }
    let mut remarks = Vec::new();
    for path in &args.paths {
        remarks.extend(records::read(path)?);
    }
    let hosted = hosted_table(&remarks);
    remarks.retain(|remark| matches!(remark.news, News::Taken | News::NotTaken(_)));
    if remarks.is_empty() {
        console::print_error(&format!("gmir saw no function: {advice}"));
        return Ok(1);
    }
    console::print(&(table(&remarks, args.verbose) + &hosted))?;
    Ok(has_failed.into())
}

fn table(remarks: &[Remark], names_all: bool) -> String {
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for remark in remarks {
        if let News::NotTaken(reason) = &remark.news {
            by_reason.entry(reason).or_default().push(&remark.function);
        }
    }
    let total = remarks.len();
    let taken = remarks.iter().filter(|it| it.news == News::Taken).count();
    // Rounded down, so that 100% means all.
    let share = (1000 * taken / total) as f64 / 10.0;
    let functions = if total == 1 { "function" } else { "functions" };
    let mut text = format!("gmir took {taken} of {total} {functions} ({share}%).\n");
    if taken < total {
        text += "The rest went to SelectionDAG:\n";
    }
    let mut rows: Vec<_> = by_reason.into_iter().collect();
    rows.sort_by_key(|(_, functions)| Reverse(functions.len()));
    for (reason, mut functions) in rows {
        _ = writeln!(text, "{:>7}  {reason}", functions.len());
        functions.sort_unstable();
        functions.dedup();
        if functions.len() > SHOWN && !names_all {
            functions.truncate(SHOWN);
            functions.push("…");
        }
        _ = writeln!(text, "{:>7}  in {}", "", functions.join(", "));
    }
    text
}

/// What the action `host` has left, the most frequent first.
fn hosted_table(remarks: &[Remark]) -> String {
    let hosted = remarks.iter().filter_map(|remark| match &remark.news {
        News::Hosted(work) => Some(work),
        _ => None,
    });
    let mut rows = Vec::from_iter(hosted.counts());
    if rows.is_empty() {
        return String::new();
    }
    rows.sort_by_key(|&(work, count)| (Reverse(count), work));
    let mut text = "The rules left these instructions to LLVM's legalizer:\n".to_owned();
    for (work, count) in rows {
        _ = writeln!(text, "{count:>7}  {work}");
    }
    text
}
