//! Asks the installed LLVM about its own tables, through the plugin in llc. `plugin/cpp/Describe.cpp` answers.
//!
//! LLVM makes a subtarget for each function, so a module with many functions asks about many subtargets at once.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use crate::mir::Ty;
use crate::pipeline::Error;

/// Each stop of llc costs one more run. Past so many, the probes that are left get no answer.
const MAX_RUNS: usize = 16;

/// An llc, and the plugin for it.
#[derive(Clone, Debug)]
pub struct Llvm {
    /// The program.
    pub llc: PathBuf,
    /// The library.
    pub plugin: PathBuf,
}

/// A function to show to LLVM.
#[derive(Clone, Default)]
pub(crate) struct Probe {
    pub cpu: String,
    /// As for `-mattr`.
    pub features: String,
    /// Lines of LLVM IR, which may call `@callee`.
    pub body: String,
    /// To be held against LLVM's description of each.
    pub instructions: Vec<Spelled>,
}

/// What is asked of every subtarget.
#[derive(Default)]
pub(crate) struct Questions<'a> {
    /// For llc.
    pub flags: Vec<String>,
    pub wants_machine: bool,
    pub queries: &'a [TableQuery],
}

/// A question to the legalizer's tables.
#[derive(Serialize)]
pub(crate) struct TableQuery {
    pub opcode: &'static str,
    pub types: Vec<Type>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<Type>,
    pub align: u32,
    pub atomic: u8,
}

#[derive(Serialize)]
pub(crate) struct Type {
    lanes: u32,
    bits: u32,
    space: Option<u32>,
}

impl From<Ty> for Type {
    fn from(ty: Ty) -> Type {
        Type {
            lanes: ty.lanes(),
            bits: ty.lane_bits(),
            space: ty.lane().is_pointer().then(|| ty.space()),
        }
    }
}

/// A target instruction, as a rule would make it.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Spelled {
    pub opcode: &'static str,
    pub operands: Vec<SpelledOperand>,
    /// 1 if the rule is known to make it on this subtarget. Otherwise only its shape is judged.
    pub is_whole: u8,
}

/// A virtual register's name is that of its class, or empty.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum SpelledOperand {
    Result {
        name: &'static str,
    },
    Virtual {
        name: &'static str,
    },
    Physical {
        name: &'static str,
    },
    Number {
        value: i64,
    },
    /// Only an instruction of a program would tell.
    Any,
}

/// What LLVM says of one [`Probe`].
#[derive(Deserialize)]
pub(crate) struct Answer {
    pub machine: Option<Machine>,
    /// Those that are on.
    pub features: Vec<String>,
    /// A letter for each query: [`LEGAL`], [`CUSTOM`], [`LOWER`], [`LIBCALL`], or another for all else.
    pub actions: String,
    /// The target's instructions that the translator made of the body; none if it gave up.
    pub code: Vec<Translated>,
    /// For each of the probe's instructions: what is wrong with it, or nothing.
    pub faults: Vec<String>,
}

pub(crate) const LEGAL: u8 = b'L';
pub(crate) const CUSTOM: u8 = b'C';
pub(crate) const LOWER: u8 = b'o';
pub(crate) const LIBCALL: u8 = b'f';

/// What all subtargets of a triple share.
#[derive(Deserialize)]
pub(crate) struct Machine {
    /// LLVM's.
    pub version: String,
    pub triple: String,
    /// The architecture, without its version.
    pub family: String,
    /// Of the architecture with its version.
    pub spellings: Vec<String>,
    /// Whether `v7` or the like may follow the family's name.
    pub has_versions: bool,
    pub data_layout: String,
    /// `noreg` if the target names none.
    pub stack_pointer: String,
    pub stack_align: u32,
    /// These three are LLVM's numbers for the triple's defaults.
    pub float_abi: u8,
    pub exceptions: u8,
    pub code_model: usize,
    pub cpus: Vec<String>,
    pub barriers: Vec<String>,
    pub features: Vec<Feature>,
    pub library: Vec<LibraryFunction>,
}

#[derive(Deserialize)]
pub(crate) struct Feature {
    pub name: String,
    pub implies: Vec<String>,
}

#[derive(Deserialize)]
pub(crate) struct LibraryFunction {
    /// A name that it has on some target.
    pub usual: String,
    /// The one that it has here.
    pub name: String,
    /// LLVM's number for its calling convention.
    pub convention: u32,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Translated {
    pub opcode: String,
    /// As a `calls` block has them; `?` for one that it cannot have.
    pub operands: Vec<String>,
    /// The callee's target flags.
    pub flags: String,
    pub mask: String,
    /// The registers that the opcode always reads and writes.
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    /// Those that only this instruction does.
    pub arguments: Vec<String>,
    pub results: Vec<String>,
}

impl Llvm {
    /// An error with llc's words if it stops at the probe.
    pub(crate) fn ask_one(&self, questions: &Questions, probe: &Probe) -> Result<Answer, Error> {
        let (mut answers, errors) = self.run(questions, std::slice::from_ref(probe))?;
        answers.pop().flatten().ok_or_else(|| {
            let reason = errors
                .lines()
                .next()
                .filter(|it| !it.starts_with("PLEASE submit"));
            let reason = reason.unwrap_or("it crashes");
            let llc = self.llc.display();
            Error::setup(format!(
                "`{llc} {}` gives no answer: {reason}",
                questions.flags.join(" ")
            ))
        })
    }

    /// `None` for each probe whose features do not go together, and for one at which llc stops.
    pub(crate) fn ask(
        &self,
        questions: &Questions,
        probes: &[Probe],
    ) -> Result<Vec<Option<Answer>>, Error> {
        let mut all = Vec::new();
        for _ in 0..MAX_RUNS {
            if all.len() < probes.len() {
                all.extend(self.run(questions, &probes[all.len()..])?.0);
                all.push(None);
            }
        }
        all.resize_with(probes.len(), || None);
        Ok(all)
    }

    /// The answers up to where llc stops, and its errors.
    fn run(
        &self,
        questions: &Questions,
        probes: &[Probe],
    ) -> Result<(Vec<Option<Answer>>, String), Error> {
        let mut asked = serde_json::json!({
            "machine": u8::from(questions.wants_machine),
            "queries": questions.queries,
        });
        let mut module = "declare void @callee()\n".to_owned();
        for (index, probe) in probes.iter().enumerate() {
            let Probe {
                cpu,
                features,
                body,
                ..
            } = probe;
            _ = write!(module, "define void @f{index}()");
            for (key, value) in [("target-cpu", cpu), ("target-features", features)] {
                if !value.is_empty() {
                    _ = write!(module, " \"{key}\"=\"{}\"", value.replace(['"', '\\'], ""));
                }
            }
            _ = writeln!(module, " {{\n{body}ret void\n}}");
            asked[format!("f{index}")] = serde_json::json!(probe.instructions);
        }
        let output = self.run_llc(&questions.flags, &asked.to_string(), &module);
        let output = output.map_err(|error| {
            Error::setup(format!("cannot run `{}`: {error}", self.llc.display()))
        })?;
        let lines = output.stdout.split(|&byte| byte == b'\n');
        let answers = lines.map_while(|line| serde_json::from_slice(line).ok());
        Ok((
            answers.collect(),
            String::from_utf8_lossy(&output.stderr).into_owned(),
        ))
    }

    fn run_llc(
        &self,
        flags: &[String],
        questions: &str,
        module: &str,
    ) -> std::io::Result<std::process::Output> {
        let folder = tempfile::tempdir()?;
        let [questions_path, module_path] =
            ["questions.json", "probes.ll"].map(|it| folder.path().join(it));
        std::fs::write(&questions_path, questions)?;
        std::fs::write(&module_path, module)?;
        Command::new(&self.llc)
            .arg(format!("-load={}", self.plugin.display()))
            .arg(format!("-gmir-describe={}", questions_path.display()))
            .args(["-gmir-passes=none", "-global-isel", "-global-isel-abort=0"])
            .args(["-O0", "-stop-after=irtranslator", "-filetype=null"])
            .args(flags)
            .arg(module_path)
            .env_remove("GMIR_FLAGS")
            // Naming the frames of a crash takes longer than all the rest.
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .stdin(Stdio::null())
            .output()
    }
}
