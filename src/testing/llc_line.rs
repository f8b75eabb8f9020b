//! Who does the work of an `llc` command in a test that was written for LLVM.
//!
//! | The command | Is run by |
//! |---|---|
//! | Runs passes on MIR | `gmir-llc` |
//! | Compiles IR, and never reaches the legalizer | LLVM's llc |
//! | Compiles IR through the legalizer | LLVM's llc with the plugin, or else the three piped: llc, `gmir-llc`, llc |
//! | Starts at the legalizer, and goes on | `gmir-llc`, piped into LLVM's llc |
//!
//! Where the rules give banks, a line that goes beyond the legalizer has none of LLVM's passes before the selector.

use std::path::Path;
use std::process::Stdio;

use super::Runner;
use super::execute::Session;
use super::runner::LLVM_LLC;
use super::script::read_text;
use super::shell::{Command, Redirection};
use crate::driver::{Llc, TargetFlags, is_llvm_ir, split_flag};

/// The flags that may have their value in the next word.
const TAKE_VALUES: [&str; 18] = [
    "o",
    "x",
    "j",
    "mtriple",
    "march",
    "mcpu",
    "mattr",
    "rules",
    "add-rules",
    "run-pass",
    "start-before",
    "start-after",
    "stop-before",
    "stop-after",
    "filetype",
    "relocation-model",
    "code-model",
    "target-abi",
];

/// The flags that say where one program starts and stops, and what it reads and writes.
const ENDS: [&str; 6] = [
    "o",
    "x",
    "start-before",
    "stop-before",
    "stop-after",
    "filetype",
];

pub(super) struct LlcLine<'a> {
    command: &'a Command,
    /// Each as one word, with its value after `=`.
    flags: Vec<String>,
    /// The input file, unless that is standard input.
    input: Option<String>,
    reads_ir: bool,
    /// The `target triple` of the input, if the flags name none and the file is there.
    module_triple: Option<String>,
}

impl<'a> LlcLine<'a> {
    /// `feeder` is the command before it in its pipeline.
    pub fn new(command: &'a Command, feeder: Option<&Command>, session: &Session) -> Self {
        let mut line = LlcLine {
            command,
            flags: Vec::new(),
            input: None,
            reads_ir: false,
            module_triple: None,
        };
        let mut words = command.arguments().iter();
        while let Some(word) = words.next() {
            match split_flag(word) {
                Some(("", _)) => {}
                Some((name, None)) if TAKE_VALUES.contains(&name) => {
                    let value = words.next().map_or("", String::as_str);
                    line.flags.push(format!("{word}={value}"));
                }
                Some(_) => line.flags.push(word.clone()),
                None => line.input = Some(word.clone()),
            }
        }
        let file = line.input.as_deref().or(command.redirected_input());
        let file = file.map(|word| session.path(word));
        let is_ir = match (&file, feeder) {
            (Some(file), _) => is_llvm_ir(file),
            // Other programs only filter the file that they are given.
            (None, Some(feeder)) if !feeder.program().contains("llc") => {
                let words = feeder.arguments().iter().map(String::as_str);
                let mut files = words.chain(feeder.redirected_input());
                files.any(|word| is_llvm_ir(&session.path(word)))
            }
            (None, _) => false,
        };
        line.reads_ir = is_ir && line.value("x") != Some("mir") && line.value("run-pass").is_none();
        if line.value("mtriple").is_none() {
            line.module_triple = file.and_then(|file| stated_triple(&file));
        }
        line
    }

    /// The commands to pipe together in its place, or the reason to skip its RUN line.
    pub fn route(&self, runner: &Runner) -> Result<Vec<Command>, String> {
        let is_for_llvm = self.command.program() == "llc";
        let starts_at_legalizer = self.value("start-before") == Some("legalizer");
        let stops_at_legalizer = self.value("stop-after") == Some("legalizer");
        let starts_somewhere = self.value("start-before").or(self.value("start-after"));
        let goes_beyond =
            starts_somewhere.is_some() && !(starts_at_legalizer && stops_at_legalizer);
        if !is_for_llvm || !(self.reads_ir || goes_beyond) {
            self.check_target(runner)?;
            return Ok(vec![self.command.clone()]);
        }
        if !runner.has_program(LLVM_LLC) {
            return Err(format!(
                "it needs LLVM's own passes, and `{LLVM_LLC}` is not installed"
            ));
        }
        if !self.reaches_legalizer() {
            return Ok(vec![self.for_llvm(None)]);
        }
        self.check_target(runner)?;
        let stages = self.stages_to_selector();
        // The plugin hangs its work on the pass before the legalizer, which a later start leaves out. Where it gives
        // banks, it cannot stop before that.
        if let Some(plugin) = &runner.plugin
            && !starts_at_legalizer
            && !(stops_at_legalizer && stages.is_some() && starts_somewhere.is_none())
        {
            return Ok(vec![self.for_llvm(Some(plugin))]);
        }
        // Of several programs, only the last can be said to fail or to have its errors redirected.
        let checks_errors = self.command.is_negated() || self.command.redirects_errors();
        let starts_elsewhere = starts_somewhere.is_some() && !starts_at_legalizer;
        if starts_elsewhere || checks_errors && !stops_at_legalizer {
            return Err("it needs the whole of llc around gmir; give --plugin".to_owned());
        }
        let stop = self.stop();
        let stops_at_banks = self
            .value("stop-after")
            .is_some_and(|it| it.ends_with("regbankselect"));
        Ok(match stages {
            Some(stages) if stops_at_banks => self.piped(Some(&stages), true),
            Some(stages) if !stop.is_some_and(is_before_selector) => {
                self.piped(Some(&stages), false)
            }
            _ => self.piped(None, stops_at_legalizer),
        })
    }

    /// What the plugin would run, as a list for `-run-pass`, if that is all between the translator and the selector.
    fn stages_to_selector(&self) -> Option<String> {
        let target = self.target();
        let triple = target.triple(self.module_triple.as_deref())?;
        let pipeline = target
            .pipeline(&crate::targets::all(), Some(&triple))
            .ok()?;
        pipeline.rules().banks()?;
        if self.value("O0").is_some() || self.value("O") == Some("0") {
            return Some("legalizer,regbankselect".to_owned());
        }
        let stages = pipeline.rules().stages().iter();
        Some(Vec::from_iter(stages.map(|it| it.name.as_str())).join(","))
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let flags = self.flags.iter().filter_map(|word| split_flag(word));
        flags.filter_map(move |(found, value)| (found == name).then_some(value.unwrap_or("")))
    }

    /// The last one given; empty for a flag that has none.
    fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    fn stop(&self) -> Option<&str> {
        self.value("stop-before").or(self.value("stop-after"))
    }

    fn reaches_legalizer(&self) -> bool {
        let is_early = |pass: &str| pass == "irtranslator" || pass.contains("prelegalizer");
        let stop = self.stop();
        let is_global = matches!(self.value("global-isel"), Some("" | "1" | "true"))
            || stop == Some("legalizer")
            || self.value("start-before") == Some("legalizer");
        is_global
            && !stop.is_some_and(is_early)
            && self.value("stop-before") != Some("legalizer")
            && self.value("start-after") != Some("legalizer")
    }

    fn target(&self) -> TargetFlags {
        let list = |name| self.values(name).map(str::to_owned).collect();
        let passes = self.values("run-pass").flat_map(|list| list.split(','));
        let mut target = TargetFlags::default();
        target.mtriple = self.value("mtriple").map(str::to_owned);
        target.march = self.value("march").map(str::to_owned);
        target.mcpu = list("mcpu");
        target.mattr = list("mattr");
        target.run_pass = passes.map(str::to_owned).collect();
        target
    }

    /// Fails if the line asks for a target, a CPU or a pass that gmir lacks.
    fn check_target(&self, runner: &Runner) -> Result<(), String> {
        let target = self.target();
        let Some(triple) = target.triple(self.module_triple.as_deref()) else {
            return Ok(());
        };
        // `not gmir-llc` may be a test of this very error, while `not llc` was written for LLVM.
        let tests_an_error = self.command.is_negated() && self.command.program() != "llc";
        if tests_an_error
            || target.runs_nothing()
            || self.value("rules").or(self.value("add-rules")).is_some()
        {
            return Ok(());
        }
        match target.pipeline(&crate::targets::all(), Some(&triple)) {
            Err(error) if !is_misspelt(runner, &triple, &target) => {
                let message = error.to_string();
                let first_clause = message.split(['\n', ';']).next().unwrap_or_default();
                Err(format!("gmir lacks what it asks for: {first_clause}"))
            }
            _ => Ok(()),
        }
    }

    /// The whole command, given to LLVM's llc.
    fn for_llvm(&self, plugin: Option<&Path>) -> Command {
        let mut command = self.command.clone();
        command.words[0] = LLVM_LLC.to_owned();
        if let Some(plugin) = plugin {
            let path = plugin.to_string_lossy().replace('%', "%%");
            command.words.insert(1, format!("-load={path}"));
            // A test that asks for GlobalISel counts on llc's default, which the plugin changes.
            if self.value("global-isel").is_some() {
                command.words.insert(1, "-global-isel-abort=1".to_owned());
            }
        }
        command
    }

    /// `gmir-llc`, with LLVM's llc before it if the input is IR, and after it unless `gmir-llc` `is_last`. It runs
    /// `passes`, which lead to the selector, or else only the legalizer.
    fn piped(&self, passes: Option<&str>, is_last: bool) -> Vec<Command> {
        let (stop, resume) = match passes {
            Some(_) => (
                "-stop-after=irtranslator",
                "-start-before=instruction-select",
            ),
            None => ("-stop-before=legalizer", "-start-after=legalizer"),
        };
        let stage = |program: &str, takes: &dyn Fn(&str) -> bool, more: &[&str]| {
            let is_taken = |word: &&String| split_flag(word).is_some_and(|(name, _)| takes(name));
            let mut words = vec![program.to_owned()];
            words.extend(self.flags.iter().filter(is_taken).cloned());
            words.extend(more.iter().map(|&word| word.to_owned()));
            Command {
                words,
                environment: self.command.environment.clone(),
                ..Command::default()
            }
        };
        let mut stages = Vec::new();
        if self.reads_ir {
            let takes = |name: &str| !ENDS.contains(&name);
            stages.push(stage(LLVM_LLC, &takes, &[stop, "-o=-"]));
        }
        let gmir_takes = |name: &str| match name {
            "o" => is_last,
            _ => !ENDS.contains(&name) && Llc::takes_flag(name),
        };
        let run_pass = passes.map(|list| format!("-run-pass={list}"));
        stages.push(stage(
            "gmir-llc",
            &gmir_takes,
            run_pass.as_deref().as_slice(),
        ));
        if !is_last {
            let takes = |name: &str| !matches!(name, "x" | "start-before");
            let resume = ["-x=mir", "-global-isel", resume];
            stages.push(stage(LLVM_LLC, &takes, &resume));
        }

        let last = stages.len() - 1;
        stages[0].words.extend(self.input.clone());
        stages[last].expects = self.command.expects;
        for redirection in &self.command.redirections {
            let reads = matches!(redirection, Redirection::Read(_));
            let stage = &mut stages[if reads { 0 } else { last }];
            stage.redirections.push(redirection.clone());
        }
        stages
    }
}

/// Whether this is one of GlobalISel's passes between its translator and its selector.
fn is_before_selector(pass: &str) -> bool {
    let words = [
        "legalize",
        "localizer",
        "regbank",
        "reg-bank",
        "global-isel",
    ];
    pass != "si-memory-legalizer" && words.iter().any(|word| pass.contains(word))
}

fn stated_triple(file: &Path) -> Option<String> {
    let text = read_text(file).ok()?;
    let mut lines = text.lines().map(str::trim_start);
    let line = lines.find(|line| line.starts_with("target triple"))?;
    line.split('"').nth(1).map(str::to_owned)
}

/// Whether LLVM does not know these names either. Then the test is at fault, and must fail.
fn is_misspelt(runner: &Runner, triple: &str, target: &TargetFlags) -> bool {
    let mut llc = std::process::Command::new(runner.program(LLVM_LLC).unwrap_or(LLVM_LLC.into()));
    llc.args([&format!("-mtriple={triple}"), "-x=mir", "-o=-"]);
    llc.args(target.mcpu.last().map(|cpu| format!("-mcpu={cpu}")));
    llc.args(target.mattr.iter().map(|list| format!("-mattr={list}")));
    llc.args(target.run_pass.iter().map(|it| format!("-run-pass={it}")));
    let answer = llc.stdin(Stdio::null()).output();
    answer.is_ok_and(|answer| !answer.status.success() || !answer.stderr.is_empty())
}
