//! Results in the JUnit format that CI servers read.

use super::{Outcome, TestResult};

/// A JUnit XML document with one test case for each result.
pub fn junit_xml(suite: &str, results: &[TestResult]) -> String {
    let count = |is_counted: fn(&Outcome) -> bool| {
        results
            .iter()
            .filter(|result| is_counted(&result.outcome))
            .count()
    };
    let errors = count(|outcome| matches!(outcome, Outcome::Invalid(_)));
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n\
         <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{errors}\" skipped=\"{}\" time=\"{:.3}\">\n\
         {}</testsuite>\n</testsuites>\n",
        escape(suite),
        results.len(),
        count(Outcome::is_failure) - errors,
        count(|outcome| matches!(outcome, Outcome::Skipped(_))),
        results
            .iter()
            .map(|result| result.elapsed)
            .sum::<std::time::Duration>()
            .as_secs_f64(),
        results.iter().map(test_case).collect::<String>(),
    )
}

fn test_case(
    TestResult {
        test,
        outcome,
        elapsed,
    }: &TestResult,
) -> String {
    let text = escape(&outcome.to_string());
    let message = text.lines().next().unwrap_or_default();
    let detail = match outcome {
        Outcome::Passed | Outcome::ExpectedFailure => String::new(),
        Outcome::Skipped(_) => format!("<skipped message=\"{message}\"/>"),
        Outcome::Invalid(_) => format!("<error message=\"{message}\"/>"),
        Outcome::Failed(_) | Outcome::UnexpectedPass => {
            format!("<failure message=\"{message}\">{text}</failure>")
        }
    };
    format!(
        "  <testcase classname=\"{}\" name=\"{}\" time=\"{:.3}\">{detail}</testcase>\n",
        escape(&test.parent().unwrap_or(test).to_string_lossy()),
        escape(&test.file_name().unwrap_or_default().to_string_lossy()),
        elapsed.as_secs_f64(),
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
