//! The test runner and the check updater.

mod adopting;
mod running;
#[path = "../support/mod.rs"]
mod support;
mod updating;

use support::{GMIR, Ran, function, run_in};

const ADD: &str = "%0:_(s32) = COPY $vgpr0; %1:_(s16) = G_TRUNC %0; %2:_(s16) = G_ADD %1, %1; %3:_(s32) = G_ANYEXT %2; $vgpr0 = COPY %3";

fn with_runs(runs: &[(&str, &str)]) -> String {
    let line = |(cpu, prefixes): &(&str, &str)| {
        format!(
            "# RUN: llc -mtriple=amdgcn -mcpu={cpu} %s | FileCheck %s --check-prefixes={prefixes} --allow-unused-prefixes\n"
        )
    };
    runs.iter().map(line).collect::<String>() + &function(ADD)
}

/// A scratch folder of tests, in which `gmir` runs.
struct Suite(tempfile::TempDir);

impl Suite {
    fn of(files: &[(&str, &str)]) -> Suite {
        Suite(support::folder(files))
    }

    fn gmir(&self, args: &str) -> Ran {
        run_in(self.0.path(), GMIR, args, "")
    }

    fn text(&self, file: &str) -> String {
        std::fs::read_to_string(self.0.path().join(file)).unwrap()
    }

    /// Updates `file`, sees that it then passes and that a second update changes nothing, and returns its text.
    #[track_caller]
    fn adopt(&self, file: &str) -> String {
        self.gmir(&format!("update-checks {file}")).ok();
        self.gmir(&format!("update-checks --check {file}")).ok();
        let summary = self.gmir(&format!("test {file}")).ok();
        assert!(summary.contains("1 passed"), "{summary}");
        self.text(file)
    }
}

#[track_caller]
fn assert_has(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "`{piece}` is not in:\n{text}");
    }
}
