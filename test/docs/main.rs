//! Runs the commands in the manual. In a `console` block, a line that starts with `$` is a command, and the lines after it
//! must appear in its output, in order. The blocks of one page share a folder, which has the examples and the rules.
#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;

fn run_page(page: &Path) -> usize {
    let text = std::fs::read_to_string(page).unwrap();
    let folder = support::folder(&[]);
    support::run(
        "cp",
        &format!("-r examples legalize-rules {}", folder.path().display()),
        "",
    )
    .ok();
    let path = format!(
        "{}:{}",
        Path::new(support::GMIR).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let blocks = text
        .split("```console")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    let mut count = 0;
    for entry in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
        let entry = entry.replace("\\\n", "");
        let (command, expected) = entry.split_once('\n').unwrap_or((&entry, ""));
        if !support::has(
            &command
                .split_whitespace()
                .filter(|word| word.ends_with("-22"))
                .collect::<Vec<_>>(),
        ) {
            break;
        }
        let output = Command::new("sh")
            .args(["-c", &format!("exec 2>&1; {command}")])
            .current_dir(folder.path())
            .env("PATH", &path)
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        let mut rest = &*printed;
        for line in expected
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && *line != "…")
        {
            rest = rest
                .split_once(line)
                .unwrap_or_else(|| {
                    panic!("{}: `{command}` lacks `{line}`:\n{printed}", page.display())
                })
                .1;
        }
        assert!(
            output.status.success() || !expected.trim().is_empty(),
            "{}: `{command}` failed:\n{printed}",
            page.display()
        );
        count += 1;
    }
    count
}

#[test]
fn the_manuals_commands_print_what_it_says() {
    let pages = support::files("docs", "md")
        .into_iter()
        .chain(["README.md".into()]);
    assert!(pages.map(|page| run_page(&page)).sum::<usize>() > 15);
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
