//! Runs the commands in the manual. In a `console` block, a line that starts with `$` is a command, and the lines after it
//! must appear in its output, in order. Every program of a command must succeed, unless the command ends with a comment
//! such as `# exits with 1`. The blocks of one page share a folder, which has the examples and the rules.
#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;

/// Returns how many commands ran.
fn run_page(text: &str) -> Result<usize, String> {
    let folder = support::folder(&[]);
    let copy = format!("-r examples legalize-rules {}", folder.path().display());
    support::run("cp", &copy, "").ok();
    let blocks = text
        .split("```console")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    let mut count = 0;
    for entry in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
        let entry = entry.replace("\\\n", "");
        let (command, expected) = entry.split_once('\n').unwrap_or((&entry, ""));
        let words = command.split_whitespace();
        let mut needs =
            Vec::from_iter(words.filter(|word| word.ends_with("-22") || word.starts_with("qemu-")));
        let plugin = Path::new(support::GMIR).with_file_name("libgmir_llvm.so");
        if command.contains("gmir rules import") {
            needs.extend([plugin.to_str().unwrap(), "llc-22", "clang-22"]);
        }
        if command.contains("arm-linux-gnueabihf") {
            needs.push("/usr/arm-linux-gnueabihf/lib/libc.a");
        }
        if !support::has(&needs) || !support::has(&["bash"]) {
            break;
        }
        run_command(folder.path(), command, expected)?;
        count += 1;
    }
    Ok(count)
}

fn run_command(folder: &Path, command: &str, expected: &str) -> Result<(), String> {
    let binaries = Path::new(support::GMIR).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let output = Command::new("bash")
        .args(["-e", "-o", "pipefail", "-c"])
        .arg(format!("exec 2>&1; {command}"))
        .current_dir(folder)
        .env("PATH", path)
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);

    let status = match command.split_once("# exits with ") {
        Some((_, status)) => status.trim().parse().unwrap(),
        None => 0,
    };
    if output.status.code() != Some(status) {
        let found = output.status;
        return Err(format!("`{command}` ended with {found}:\n{printed}"));
    }
    let printed = without_line_numbers(&printed);
    let mut rest = &*printed;
    for line in without_line_numbers(expected).lines().map(str::trim) {
        if line == "…" {
            continue;
        }
        let Some((_, after)) = rest.split_once(line) else {
            return Err(format!("`{command}` lacks `{line}`:\n{printed}"));
        };
        rest = after;
    }
    Ok(())
}

/// A rule moves whenever one is added above it, which is no reason to edit the manual.
fn without_line_numbers(text: &str) -> String {
    let place = regex::Regex::new(r"\.rules:\d+").unwrap();
    place.replace_all(text, ".rules").into_owned()
}

#[test]
fn the_manuals_commands_print_what_it_says() {
    let mut pages = support::files("docs", "md");
    pages.push("README.md".into());
    let mut count = 0;
    let mut faults = Vec::new();
    for page in pages {
        match run_page(&std::fs::read_to_string(&page).unwrap()) {
            Ok(commands) => count += commands,
            Err(fault) => faults.push(format!("{}: {fault}", page.display())),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(count > 15);
}

#[test]
fn a_command_must_end_as_the_manual_says() {
    let run = |command: &str| run_page(&format!("```console\n$ {command}\nsaid\n```"));
    assert_eq!(run("echo said"), Ok(1));
    assert_eq!(run("echo said; false  # exits with 1"), Ok(1));
    assert!(run("echo said; false").is_err());
    assert!(run("false | echo said").is_err());
    assert!(run("echo said  # exits with 1").is_err());
    assert!(run("echo other").is_err());
}

#[test]
fn the_manuals_links_lead_somewhere() {
    let link = regex::Regex::new(r"\]\(([^)#:]+)[#)]").unwrap();
    for page in support::files("docs", "md")
        .into_iter()
        .chain(["README.md".into()])
    {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            assert!(
                page.with_file_name(&found[1]).exists(),
                "{}: {}",
                page.display(),
                &found[1]
            );
        }
    }
}
