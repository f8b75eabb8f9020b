//! Fuzz targets: the three parsers, and running and validating every pass. Their seeds are the project's own files.
//!
//! Each makes a fixed number of tries. To go on for longer, with other mutations:
//! `GMIR_FUZZ_SECONDS=900 GMIR_SEED=7 cargo test --test fuzz`.

mod findings;
mod mutate;
#[path = "../support/mod.rs"]
mod support;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use fastrand::Rng;
use gmir::internal::filecheck::{Checks, Options};
use gmir::internal::text::Style;
use gmir::mir::Function;
use gmir::pipeline::{Backend, Error, Pipeline};
use gmir::rules::RuleFile;
use gmir::semantics::{Validator, Verdict};

fn setting(name: &str) -> Option<u64> {
    std::env::var(name)
        .ok()
        .map(|value| value.parse().expect("a number"))
}

/// Gives `target` mutations of `seeds`, and reports each distinct panic with the input that caused it.
fn fuzz(
    seeds: &[String],
    tries: u64,
    mutate: fn(&str, &[String], &mut Rng) -> String,
    target: impl Fn(&str, &mut Rng),
) {
    let started = Instant::now();
    let mut random = Rng::with_seed(setting("GMIR_SEED").unwrap_or(0));
    let mut findings = Vec::new();
    let seconds = setting("GMIR_FUZZ_SECONDS");
    let goes_on = |done: u64| match seconds {
        Some(seconds) => started.elapsed().as_secs() < seconds,
        None => done < tries,
    };
    let mut count = 0;
    while goes_on(count) {
        count += 1;
        let input = mutate(&seeds[random.usize(..seeds.len())], seeds, &mut random);
        let Err(panic) = catch_unwind(AssertUnwindSafe(|| target(&input, &mut random))) else {
            continue;
        };
        // Panics whose messages start with the same letters count as one.
        let message = panic.downcast_ref::<String>().map_or("", String::as_str);
        let letters = message.chars().filter(char::is_ascii_alphabetic);
        let key: String = letters.take(40).collect();
        if !findings.contains(&key) {
            println!("==== finding, for this input:\n{input}");
            findings.push(key);
        }
    }
    println!("{count} tries in {} s", started.elapsed().as_secs());
    assert!(findings.is_empty(), "{} findings", findings.len());
}

fn texts(root: &str, extension: &str) -> Vec<String> {
    support::files(root, extension)
        .iter()
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect()
}

/// Each function of the test files on its own, after its file's module and without its checks.
fn functions(root: &str) -> Vec<String> {
    let of_file = |text: String| {
        let lines: String = text
            .lines()
            .filter(|line| !line.trim_start().starts_with(['#', ';']))
            .flat_map(|line| [line, "\n"])
            .collect();
        let documents: Vec<String> = format!("\n{lines}")
            .split("\n---")
            .skip(1)
            .map(|it| format!("---{it}\n"))
            .collect();
        let module = documents
            .first()
            .filter(|first| first.starts_with("--- |"))
            .cloned()
            .unwrap_or_default();
        documents
            .iter()
            .filter(|it| **it != module)
            .map(|function| format!("{module}{function}"))
            .collect::<Vec<_>>()
    };
    texts(root, "mir").into_iter().flat_map(of_file).collect()
}

#[test]
fn the_mir_reader() {
    let pipeline = support::amdgpu("gfx900");
    fuzz(&functions("test"), 4000, mutate::text, |input, _| {
        let Ok(mut file) = pipeline
            .parse(input)
            .map_err(|error| error.render("fuzz.mir"))
        else {
            return;
        };
        let printed = file.print(Style::Full);
        let again = pipeline
            .parse(&printed)
            .unwrap_or_else(|error| panic!("printed text is unreadable: {error}\n{printed}"));
        assert_eq!(again.functions.len(), file.functions.len());
        file.functions
            .iter()
            .for_each(|function| _ = function.verify());
        _ = pipeline
            .run(&mut file)
            .map_err(|error| error.render("fuzz.mir"));
        file.print(Style::Simplified);
    });
}

/// Loads a target's rules with one file mutated, and runs every pass with them.
fn load_and_run(backend: &Backend, name: &str, [triple, cpu]: [&str; 2], tries: u64) {
    let shipped = Backend::shipped_rules(name);
    let inputs = functions(&format!("test/{name}"));
    let seeds: Vec<String> = shipped
        .iter()
        .map(|file| format!("{}\n{}", file.path(), file.text()))
        .collect();
    let keeping_path = |seed: &str, seeds: &[String], random: &mut Rng| {
        let (path, text) = seed.split_once('\n').unwrap();
        format!("{path}\n{}", mutate::text(text, seeds, random))
    };
    fuzz(&seeds, tries, keeping_path, |input, random| {
        let (path, text) = input.split_once('\n').unwrap();
        let files = shipped.iter().map(|file| {
            if file.path() == path {
                RuleFile::new(path.to_owned(), text.to_owned())
            } else {
                file.clone()
            }
        });
        let backend = backend.clone().with_rules(files.collect());
        let Ok(pipeline) = Pipeline::new(&backend, triple, cpu, "")
            .and_then(Pipeline::with_all_passes)
            .map_err(|error| error.render(""))
        else {
            return;
        };
        for _ in 0..40 {
            _ = pipeline
                .parse(&inputs[random.usize(..inputs.len())])
                .and_then(|mut file| pipeline.run(&mut file));
        }
    });
}

#[test]
fn the_rule_reader() {
    use gmir::targets::{aarch64, amdgpu, riscv, x86};
    load_and_run(&amdgpu(), "amdgpu", ["amdgcn--", "gfx900"], 300);
    load_and_run(&aarch64(), "aarch64", ["aarch64-linux-gnu", ""], 100);
    load_and_run(&riscv(), "riscv", ["riscv64", "sifive-u74"], 100);
    load_and_run(&x86(), "x86", ["x86_64-linux-gnu", "x86-64-v2"], 100);
}

#[test]
fn the_check_reader() {
    let blocks = |text: &String| {
        text.lines()
            .filter(|line| line.contains("; CI"))
            .collect::<Vec<_>>()
            .chunks(8)
            .map(|lines| lines.join("\n").replace("; CI", "; CHECK"))
            .collect::<Vec<_>>()
    };
    let mut seeds: Vec<String> = texts("test/amdgpu", "mir")
        .iter()
        .flat_map(blocks)
        .step_by(20)
        .collect();
    seeds.extend(vec![
        include_str!("../filecheck/directives.txt").to_owned();
        seeds.len().max(1)
    ]);
    fuzz(&seeds, 4000, mutate::text, |input, _| {
        let checked: String = input
            .lines()
            .filter_map(|line| line.split_once(": "))
            .flat_map(|(_, rest)| [rest, "\n"])
            .collect();
        let Ok(checks) = Checks::parse("fuzz.txt", input.as_bytes(), &Options::default())
            .map_err(|error| error.to_string())
        else {
            return;
        };
        checks
            .run("input", format!("{checked}add r1, 0x10 17\n").as_bytes())
            .dump(gmir::internal::filecheck::DumpFilter::All, 2);
    });
}

/// Runs the legalizer, or every pass, on mutations of the functions in `folder`, for subtargets given as triple, CPU and features.
fn legalize_and_validate(backend: &Backend, folder: &str, subtargets: &[[&str; 3]]) {
    let both_ways = |[triple, cpu, features]: &[&str; 3]| {
        let pipeline = || Pipeline::new(backend, triple, cpu, features).unwrap();
        let alone = pipeline().with_passes(&["legalizer"]).unwrap();
        [alone, pipeline().with_all_passes().unwrap()]
    };
    let pipelines: Vec<Pipeline> = subtargets.iter().flat_map(both_ways).collect();
    fuzz(
        &functions(folder),
        600,
        mutate::function,
        |input, random| {
            let index = random.usize(..pipelines.len());
            let pipeline = &pipelines[index];
            let subtarget = subtargets[index / 2].join(" ");
            let Ok(file) = pipeline.parse(input) else {
                return;
            };
            for before in file
                .functions
                .iter()
                .filter(|function| function.verify().is_ok())
            {
                let mut after = before.clone();
                let validator = Validator::new(pipeline.semantics())
                    .with_trials(12)
                    .with_seed(random.u64(..));
                let unwatched = &mut |_, _: &Function| {};
                let mut worker = pipeline.worker();
                let outcome = worker.run_validated(&validator, &file.module, &mut after, unwatched);
                let verdict = match outcome {
                    Err(Error::Refused(_) | Error::Input(_)) => continue,
                    outcome => outcome.unwrap().report.verdict,
                };
                after.verify().unwrap_or_else(|error| {
                    panic!("{error}: the output for {subtarget} does not verify")
                });
                let opcodes = before.insts().map(|inst| before.opcode_name(inst));
                let generic: Vec<&str> = opcodes.filter(|name| name.starts_with("G_")).collect();
                // A mutation may give these a type that they lack, which no bank rule looks for.
                let has_signature =
                    |name: &&str| name.starts_with("G_INTRINSIC") || name.starts_with("G_AMDGPU");
                if after.header().has_banks && generic.iter().any(has_signature) {
                    continue;
                }
                assert!(
                    !matches!(verdict, Verdict::Differs(_)),
                    "{generic:?} on {subtarget} with {} passes {verdict}",
                    pipeline.pass_names().count()
                );
            }
        },
    );
}

#[test]
fn amdgpu_keeps_the_meaning() {
    let cpus = [
        "tahiti", "bonaire", "fiji", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250",
    ];
    let subtargets = cpus.map(|cpu| ["amdgcn-mesa-mesa3d", cpu, ""]);
    legalize_and_validate(&gmir::targets::amdgpu(), "test/amdgpu", &subtargets);
}

#[test]
fn x86_keeps_the_meaning() {
    let subtargets = ["x86-64", "x86-64-v2"].map(|cpu| ["x86_64-linux-gnu", cpu, ""]);
    legalize_and_validate(&gmir::targets::x86(), "test/x86", &subtargets);
}

#[test]
fn aarch64_keeps_the_meaning() {
    let feature_sets = ["", "+lse,+lse2,+fullfp16,+cssc"];
    let subtargets = feature_sets.map(|features| ["aarch64-linux-gnu", "", features]);
    legalize_and_validate(&gmir::targets::aarch64(), "test/aarch64", &subtargets);
}

#[test]
fn riscv_keeps_the_meaning() {
    let subtargets = [
        ["riscv32", "", ""],
        ["riscv32", "", "+m,+a,+d"],
        ["riscv64", "", "+m,+a,+d"],
        ["riscv64", "", "+m,+a,+d,+zfh,+zbb,+zbkb"],
    ];
    legalize_and_validate(&gmir::targets::riscv(), "test/riscv", &subtargets);
}
