//! `gmir lsp`

mod places;

use std::collections::HashMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use gmir::internal::driver::TargetFlags;
use gmir::internal::editing::{Project, Unsaved};
use gmir::internal::rules::{RuleError, RuleFile};
use gmir::pipeline::Backend;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, DidSaveTextDocument,
    Notification as _, PublishDiagnostics,
};
use lsp_types::request::{GotoDefinition, HoverRequest, Request as _};
use lsp_types::{
    Diagnostic, DiagnosticSeverity, DidChangeTextDocumentParams, DidCloseTextDocumentParams,
    DidOpenTextDocumentParams, Hover, HoverContents, Location, MarkupContent, MarkupKind, OneOf,
    PublishDiagnosticsParams, ServerCapabilities, TextDocumentPositionParams, TextDocumentSyncKind,
    Uri,
};
use serde_json::{from_value, json};

use crate::console;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Serve an editor with errors, definitions and meanings in `.rules` files, by the Language Server Protocol.
#[derive(clap::Args)]
pub struct Args {
    /// The back ends to which a folder with no `target` line is added, besides the built-in ones
    #[arg(long, value_name = "DIR")]
    rules: Option<PathBuf>,
    /// Talk on standard input and output, as it always does
    #[arg(long)]
    stdio: bool,
}

pub fn run(args: Args) -> ExitCode {
    console::exit_code(serve(args).map(|()| 0).map_err(|error| error.to_string()))
}

fn serve(args: Args) -> Outcome<()> {
    let mut known = gmir::targets::all();
    if let Some(dir) = args.rules {
        let mut flags = TargetFlags::default();
        flags.rules = Some(std::path::absolute(dir)?);
        known.splice(..0, flags.backends(&known)?);
    }
    let (connection, threads) = Connection::stdio();
    connection.initialize(json!(ServerCapabilities {
        text_document_sync: Some(TextDocumentSyncKind::FULL.into()),
        definition_provider: Some(OneOf::Left(true)),
        hover_provider: Some(true.into()),
        ..ServerCapabilities::default()
    }))?;
    let mut server = Server {
        connection,
        known,
        unsaved: Unsaved::new(),
        uris: HashMap::new(),
        built_in: tempfile::tempdir()?,
    };
    server.listen()?;
    // The threads end once the connection has gone.
    drop(server);
    Ok(threads.join()?)
}

struct Server {
    connection: Connection,
    known: Vec<Backend>,
    unsaved: Unsaved,
    /// Of the open files, as the editor spells them.
    uris: HashMap<PathBuf, Uri>,
    /// Holds a copy of each built-in file that the editor was sent to.
    built_in: tempfile::TempDir,
}

impl Server {
    fn listen(&mut self) -> Outcome<()> {
        let mut is_stale = false;
        while let Ok(message) = self.connection.receiver.recv() {
            match message {
                Message::Request(request) => {
                    if std::mem::take(&mut is_stale) {
                        self.tell_errors()?;
                    }
                    if self.connection.handle_shutdown(&request)? {
                        break;
                    }
                    self.connection.sender.send(self.answer(request).into())?;
                }
                // One that cannot be read has no answer in which to say so.
                Message::Notification(news) => is_stale |= self.note(news).unwrap_or(false),
                Message::Response(_) => {}
            }
            // Keys that are typed faster than rules load are taken together.
            if self.connection.receiver.is_empty() && std::mem::take(&mut is_stale) {
                self.tell_errors()?;
            }
        }
        Ok(())
    }

    /// Tells whether any file has changed.
    fn note(&mut self, news: Notification) -> Outcome<bool> {
        match news.method.as_str() {
            DidOpenTextDocument::METHOD => {
                let opened = from_value::<DidOpenTextDocumentParams>(news.params)?.text_document;
                let path = places::path(&opened.uri)?;
                self.uris.insert(path.clone(), opened.uri);
                self.unsaved.insert(path, opened.text);
            }
            DidChangeTextDocument::METHOD => {
                let mut changed: DidChangeTextDocumentParams = from_value(news.params)?;
                let text = changed.content_changes.pop().ok_or("no change")?.text;
                self.unsaved
                    .insert(places::path(&changed.text_document.uri)?, text);
            }
            DidCloseTextDocument::METHOD => {
                let uri = from_value::<DidCloseTextDocumentParams>(news.params)?
                    .text_document
                    .uri;
                let path = places::path(&uri)?;
                self.unsaved.remove(&path);
                self.uris.remove(&path);
                self.publish(uri, Vec::new())?;
            }
            method => return Ok(method == DidSaveTextDocument::METHOD),
        }
        Ok(true)
    }

    /// An edit of one file may break or mend any other.
    fn tell_errors(&self) -> Outcome<()> {
        for (path, uri) in &self.uris {
            // A copy lacks the files beside it.
            if path.starts_with(self.built_in.path()) {
                continue;
            }
            let error = match Project::around(path, &self.unsaved, &self.known) {
                Ok(project) => project.error().cloned(),
                Err(error) => Some(error),
            };
            self.publish(
                uri.clone(),
                Vec::from_iter(error.map(|it| diagnostic(&it, path))),
            )?;
        }
        Ok(())
    }

    fn publish(&self, uri: Uri, diagnostics: Vec<Diagnostic>) -> Outcome<()> {
        let params = PublishDiagnosticsParams::new(uri, diagnostics, None);
        let news = Notification::new(PublishDiagnostics::METHOD.to_owned(), params);
        Ok(self.connection.sender.send(news.into())?)
    }

    fn answer(&self, request: Request) -> Response {
        let Request { id, method, params } = request;
        let answer = match method.as_str() {
            GotoDefinition::METHOD => self.at_position(params, Server::definition),
            HoverRequest::METHOD => self.at_position(params, Server::hover),
            _ => {
                return Response::new_err(
                    id,
                    ErrorCode::MethodNotFound as i32,
                    format!("no method `{method}`"),
                );
            }
        };
        match answer {
            Ok(value) => Response::new_ok(id, value),
            Err(error) => Response::new_err(id, ErrorCode::InvalidParams as i32, error.to_string()),
        }
    }

    fn at_position(
        &self,
        params: serde_json::Value,
        answer: fn(&Server, &Project, usize) -> Outcome<serde_json::Value>,
    ) -> Outcome<serde_json::Value> {
        let asked: TextDocumentPositionParams = from_value(params)?;
        let path = places::path(&asked.text_document.uri)?;
        match Project::around(&path, &self.unsaved, &self.known) {
            Ok(project) => answer(
                self,
                &project,
                places::offset(project.file().text(), asked.position),
            ),
            Err(_) => Ok(serde_json::Value::Null),
        }
    }

    fn definition(&self, project: &Project, offset: usize) -> Outcome<serde_json::Value> {
        let Some(place) = project.definition(offset) else {
            return Ok(serde_json::Value::Null);
        };
        let uri = places::uri(&self.on_disk(place.file)?)?;
        Ok(json!(Location::new(
            uri,
            places::range(place.file.text(), place.span)
        )))
    }

    fn hover(&self, project: &Project, offset: usize) -> Outcome<serde_json::Value> {
        let kind = MarkupKind::Markdown;
        Ok(json!(project.meaning(offset).map(|value| Hover {
            contents: HoverContents::Markup(MarkupContent { kind, value }),
            range: None,
        })))
    }

    /// Only a built-in file has a relative path.
    fn on_disk(&self, file: &RuleFile) -> Outcome<PathBuf> {
        let path = self.built_in.path().join(file.path());
        if Path::new(file.path()).is_relative() {
            std::fs::create_dir_all(path.parent().ok_or("no folder")?)?;
            std::fs::write(&path, file.text())?;
        }
        Ok(path)
    }
}

/// An error in another file keeps this one from being read too, and is shown at its start.
fn diagnostic(error: &RuleError, path: &Path) -> Diagnostic {
    let here = error.location().filter(|at| Path::new(at.path) == path);
    let marked = here.zip(error.marked());
    let (range, message) = match marked {
        Some((at, (line, span))) => {
            let mut range = places::range(line, span);
            (range.start.line, range.end.line) = (at.line - 1, at.line - 1);
            let help = error.help().map(|help| format!("; {help}"));
            (
                range,
                error.message().to_owned() + &help.unwrap_or_default(),
            )
        }
        None => (Default::default(), error.to_string()),
    };
    Diagnostic {
        range,
        message,
        severity: Some(DiagnosticSeverity::ERROR),
        source: Some("gmir".to_owned()),
        ..Diagnostic::default()
    }
}
