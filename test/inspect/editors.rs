//! `gmir lsp`, as an editor talks to it, and the grammar in `editors/`.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{GMIR, files, folder, run};

const TARGET: &str =
    "format 1\ntarget toy\n# Fits a register.\nset Small = s8, s16\ngroup usual { legal s32 }\n";

fn uri(path: &Path) -> String {
    format!("file://{}", path.display()).replace(' ', "%20")
}

/// Sends each message, a request if its method is no `did…`, and returns what the server sent after it had started.
fn talk(messages: &[(&str, Value)]) -> Vec<Value> {
    let opening = [
        ("initialize", json!({"capabilities": {}})),
        ("initialized", json!({})),
    ];
    let closing = [("shutdown", Value::Null), ("exit", Value::Null)];
    let mut input = String::new();
    for (id, (method, params)) in opening.iter().chain(messages).chain(&closing).enumerate() {
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        if !method.contains("/did") && !["initialized", "exit"].contains(method) {
            message["id"] = id.into();
        }
        let text = message.to_string();
        input += &format!("Content-Length: {}\r\n\r\n{text}", text.len());
    }
    let output = run(GMIR, "lsp", input).ok();
    let bodies = output
        .split("Content-Length")
        .filter_map(|it| it.split_once("\r\n\r\n"));
    bodies
        .skip(1)
        .map(|it| serde_json::from_str(it.1).unwrap())
        .collect()
}

fn open(path: &Path, text: &str) -> (&'static str, Value) {
    let document =
        json!({"uri": uri(path), "languageId": "gmir-rules", "version": 1, "text": text});
    ("textDocument/didOpen", json!({"textDocument": document}))
}

/// The answer to `method` at the start of the last `word` in `text`.
fn ask(method: &str, path: &Path, text: &str, word: &str) -> Value {
    let before = &text[..text.rfind(word).unwrap()];
    let position = json!({"line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap().len()});
    let params = json!({"textDocument": {"uri": uri(path)}, "position": position});
    let replies = talk(&[
        open(path, text),
        (&format!("textDocument/{method}"), params),
    ]);
    replies.into_iter().find(|it| it["id"] == 3).unwrap()["result"].take()
}

fn last_errors(messages: &[(&str, Value)]) -> Value {
    let published = talk(messages)
        .into_iter()
        .rfind(|it| it["method"] == "textDocument/publishDiagnostics");
    published.unwrap()["params"]["diagnostics"].take()
}

#[test]
fn errors_follow_the_text_as_it_is_typed() {
    let rules = folder(&[("my toy/target.rules", TARGET)]);
    let path = rules.path().join("my toy/unsaved.rules");
    let opened = open(&path, "format 1\r\nG_ADD { refuse \"🙂\" for Smal }\r\n");
    let errors = last_errors(std::slice::from_ref(&opened));
    assert!(
        errors[0]["message"]
            .as_str()
            .unwrap()
            .contains("did you mean `Small`"),
        "{errors}"
    );
    assert_eq!(
        errors[0]["range"],
        json!({"start": {"line": 1, "character": 24}, "end": {"line": 1, "character": 28}})
    );

    let typed = |text: &str| {
        let params = json!({"textDocument": {"uri": uri(&path), "version": 2}, "contentChanges": [{"text": text}]});
        last_errors(&[opened.clone(), ("textDocument/didChange", params)])
    };
    assert_eq!(typed("format 1\nG_ADD { legal Small }\n"), json!([]));
    assert!(
        typed("format 1\nG_ADD { lower nothing_known }\n")
            .to_string()
            .contains("unknown lowering")
    );
}

#[test]
fn a_name_leads_to_its_definition_also_among_the_built_in_rules() {
    let rules = folder(&[("toy/target.rules", TARGET)]);
    let text = "format 1\ndef usual = true\nG_ADD {\n  legal Small if usual\n  use usual\n}\n";
    let path = rules.path().join("toy/add.rules");
    let place = |word| {
        let found = ask("definition", &path, text, word);
        (
            found["uri"]
                .as_str()
                .unwrap()
                .rsplit('/')
                .next()
                .unwrap()
                .to_owned(),
            found["range"]["start"]["line"].clone(),
        )
    };
    assert_eq!(place("Small"), ("target.rules".into(), json!(3)));
    assert_eq!(place("usual\n  use"), ("add.rules".into(), json!(1)));
    assert_eq!(place("usual"), ("target.rules".into(), json!(4)));

    let added = rules.path().join("riscv/own.rules");
    let text = "format 1\nG_ADD { use to_words }\n";
    assert_eq!(last_errors(&[open(&added, text)]), json!([]));
    assert!(
        ask("definition", &added, text, "to_words")["uri"]
            .to_string()
            .contains("legalize-rules/riscv/")
    );
}

#[test]
fn hovering_says_what_a_lowering_a_guard_or_a_name_means() {
    let rules = folder(&[("toy/target.rules", TARGET)]);
    let text = "format 1\nG_ABS { lower abs_by_xor for Small if is_constant(op0) } # legal\n";
    let hover = |word| {
        ask("hover", &rules.path().join("toy/abs.rules"), text, word)["contents"]["value"]
            .to_string()
    };
    assert!(hover("abs_by_xor").contains("(x ^ sign) - sign"));
    assert!(hover("is_constant").contains("a constant or a splat"));
    assert!(hover("Small").contains("# Fits a register.\\nset Small = s8, s16"));
    assert_eq!(hover("legal"), "null");
}

#[test]
fn a_shipped_file_has_no_error_wherever_it_lies() {
    for name in [
        "generic/integer",
        "amdgpu/banks/integer",
        "x86/combine/general",
    ] {
        let path = std::path::absolute(format!("legalize-rules/{name}.rules")).unwrap();
        assert_eq!(
            last_errors(&[open(&path, &std::fs::read_to_string(&path).unwrap())]),
            json!([])
        );
    }
}

#[test]
fn the_grammar_knows_each_word_that_starts_a_shipped_item() {
    let grammar: Value =
        serde_json::from_str(include_str!("../../editors/rules.tmLanguage.json")).unwrap();
    let patterns = grammar["patterns"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|it| it["match"].as_str());
    let starts = regex::RegexSet::new(patterns.filter(|it| it.starts_with("^("))).unwrap();
    for path in files("legalize-rules", "rules") {
        let text = std::fs::read_to_string(&path).unwrap();
        let is_declaration =
            |line: &&str| line.starts_with(char::is_lowercase) && !line.starts_with("llvm.");
        for line in text.lines().filter(is_declaration) {
            assert!(starts.is_match(line), "{}: {line}", path.display());
        }
    }
}
