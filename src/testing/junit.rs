//! Results in the JUnit format that CI servers read.

use super::{Outcome, TestResult};

/// A JUnit XML document with one test case for each result.
pub fn junit_xml(suite: &str, results: &[TestResult]) -> String {
    let outcomes = || results.iter().map(|result| &result.outcome);
    let count = |is_counted: fn(&Outcome) -> bool| outcomes().filter(|it| is_counted(it)).count();
    let name = escape(suite);
    let tests = results.len();
    let errors = count(|outcome| matches!(outcome, Outcome::Invalid(_)));
    let failures = count(Outcome::is_failure) - errors;
    let skipped = count(|outcome| matches!(outcome, Outcome::Skipped(_)));
    let seconds: f64 = results.iter().map(|it| it.elapsed.as_secs_f64()).sum();
    let cases: String = results.iter().map(test_case).collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
<testsuite name="{name}" tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}" time="{seconds:.3}">
{cases}</testsuite>
</testsuites>
"#
    )
}

fn test_case(result: &TestResult) -> String {
    let TestResult { test, outcome, .. } = result;
    let text = escape(&outcome.to_string());
    let message = text.lines().next().unwrap_or_default();
    let mut detail = match outcome {
        Outcome::Passed | Outcome::ExpectedFailure => String::new(),
        Outcome::Skipped(_) => format!("<skipped message=\"{message}\"/>"),
        Outcome::Invalid(_) => format!("<error message=\"{message}\"/>"),
        Outcome::Failed(_) | Outcome::UnexpectedPass => {
            format!("<failure message=\"{message}\">{text}</failure>")
        }
    };
    if !result.skipped_lines.is_empty() {
        let lines = result.skipped_lines.iter();
        let lines = lines.map(|it| format!("skipped line {}: {}\n", it.line, it.reason));
        detail += &format!(
            "<system-out>{}</system-out>",
            escape(&lines.collect::<String>())
        );
    }
    format!(
        "  <testcase classname=\"{}\" name=\"{}\" time=\"{:.3}\">{detail}</testcase>\n",
        escape(&test.parent().unwrap_or(test).to_string_lossy()),
        escape(&test.file_name().unwrap_or_default().to_string_lossy()),
        result.elapsed.as_secs_f64(),
    )
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\n' | '\t' => escaped.push(c),
            // XML has no way to write these.
            '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => escaped.extend(c.escape_default()),
            _ => escaped.push(c),
        }
    }
    escaped
}
