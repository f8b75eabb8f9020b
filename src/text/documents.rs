//! Cuts a file into its YAML documents, without reading more of it than the next few need.

use std::io::Read;

use memchr::memmem;

use super::Diagnostic;

/// The least that is read at once: enough to make a thread's turn worth its cost, and little enough to stay in cache.
const BATCH_BYTES: usize = 32 << 10;
/// Offsets into a function's text have 32 bits.
const MAX_DOCUMENT_BYTES: usize = 1 << 30;

/// Whole documents that follow each other in a file, with Unix line ends.
#[derive(Debug)]
pub struct Batch {
    text: String,
    first_line: usize,
    opens_file: bool,
}

/// One YAML document: from its `---`, if it has one, up to its `...` or the next document.
#[derive(Clone, Copy, Debug)]
pub struct Document<'a> {
    pub(super) text: &'a str,
    pub(super) first_line: usize,
    /// The offset in its batch.
    start: usize,
}

/// The batches of a stream. A module is never in a later batch than the first.
pub struct Batches<R> {
    input: R,
    /// Read, but part of a document whose end has not been seen.
    pending: Vec<u8>,
    next_line: usize,
    started: bool,
    ended: bool,
}

impl<R: Read> Batches<R> {
    /// Reads from `input` only as batches are asked for.
    pub fn new(input: R) -> Batches<R> {
        Batches {
            input,
            pending: Vec::new(),
            next_line: 1,
            started: false,
            ended: false,
        }
    }

    /// No batch is left.
    pub fn is_finished(&self) -> bool {
        self.ended
    }

    fn read_batch(&mut self) -> Result<Batch, Diagnostic> {
        let mut bytes = std::mem::take(&mut self.pending);
        loop {
            let searched = bytes.len().saturating_sub(4);
            if bytes.capacity() - bytes.len() < BATCH_BYTES {
                // The buffer grows fourfold, as room that is not used costs nothing, but not past what the limit needs.
                let room = MAX_DOCUMENT_BYTES.saturating_sub(bytes.len());
                bytes.reserve_exact((3 * bytes.len()).min(room) + BATCH_BYTES);
            }
            let read = self
                .input
                .by_ref()
                .take(BATCH_BYTES as u64)
                .read_to_end(&mut bytes);
            if read.map_err(|error| Diagnostic::new(format!("cannot read the input: {error}")))?
                < BATCH_BYTES
            {
                self.ended = true;
                break;
            }
            // Only the forward search is vectorized.
            let starts =
                memmem::find_iter(&bytes[searched..], b"\n---").map(|at| searched + at + 1);
            let start = starts
                .filter(|&at| bytes.get(at + 3).is_some_and(u8::is_ascii_whitespace))
                .last();
            if let Some(start) = start.filter(|&at| self.started || has_content(&bytes[..at])) {
                self.pending.reserve(bytes.len() - start + BATCH_BYTES);
                self.pending.extend_from_slice(&bytes[start..]);
                bytes.truncate(start);
                break;
            }
            if bytes.len() > MAX_DOCUMENT_BYTES {
                let line = self.next_line;
                return Err(Diagnostic::new(format!(
                    "the document on line {line} is larger than the limit of 1 GiB"
                )));
            }
            if searched == 0 && !self.started {
                refuse_bitcode(&bytes)?;
            }
        }
        let batch = Batch::new(
            bytes,
            self.next_line,
            !std::mem::replace(&mut self.started, true),
        )?;
        self.next_line += count_lines(&batch.text);
        Ok(batch)
    }
}

impl<R: Read> Iterator for Batches<R> {
    type Item = Result<Batch, Diagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = (!self.ended).then(|| self.read_batch())?;
        self.ended |= batch.is_err();
        Some(batch)
    }
}

impl Batch {
    /// A whole file as one batch.
    pub fn whole(bytes: impl Into<Vec<u8>>) -> Result<Batch, Diagnostic> {
        Batch::new(bytes.into(), 1, true)
    }

    fn new(bytes: Vec<u8>, first_line: usize, opens_file: bool) -> Result<Batch, Diagnostic> {
        if opens_file {
            refuse_bitcode(&bytes)?;
        }
        let mut text = String::from_utf8(bytes).map_err(|error| {
            let at = error.utf8_error().valid_up_to();
            let shown = String::from_utf8_lossy(error.as_bytes());
            Diagnostic::at(
                &shown,
                first_line,
                at..at + 1,
                "this is not UTF-8; save the file in that encoding",
            )
        })?;
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if memchr::memchr(b'\r', text.as_bytes()).is_some() {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        if !text.ends_with('\n') {
            text.push('\n');
        }
        let batch = Batch {
            text,
            first_line,
            opens_file,
        };
        let is_ir = opens_file
            && batch
                .documents()
                .next()
                .is_some_and(|document| document.is_llvm_ir());
        if is_ir {
            Err(not_mir("LLVM IR", "FILE.ll"))
        } else {
            Ok(batch)
        }
    }

    /// The document that holds the LLVM IR module, which can only be the first of a file.
    pub(super) fn module(&self) -> Option<Document<'_>> {
        let first = self.documents().next()?;
        (self.opens_file && first.is_module()).then_some(first)
    }

    /// `document` together with the line `...`, if that follows it.
    pub(super) fn with_end_marker(&self, document: Document) -> Option<&str> {
        let end = document.start + document.text.len();
        self.text[end..]
            .starts_with("...\n")
            .then(|| &self.text[document.start..end + 4])
    }

    /// Its documents, but for the module.
    pub(crate) fn functions(&self) -> impl Iterator<Item = Document<'_>> {
        let mut documents = self.documents().peekable();
        documents.next_if(|document| self.opens_file && document.is_module());
        documents
    }

    /// Those that hold more than comments.
    fn documents(&self) -> impl Iterator<Item = Document<'_>> {
        let bytes = self.text.as_bytes();
        let markers = move |marker: &'static [u8]| {
            let starts = memmem::find_iter(bytes, marker).map(|at| at + 1);
            starts
                .filter(move |&at| bytes[at + 3].is_ascii_whitespace())
                .peekable()
        };
        let mut opens = markers(b"\n---");
        let mut closes = markers(b"\n...");
        let mut start = 0;
        let mut line = self.first_line;
        std::iter::from_fn(move || {
            while start < bytes.len() {
                while opens.next_if(|&at| at <= start).is_some() {}
                let open = opens.peek().copied().unwrap_or(bytes.len());
                let (end, next) = match closes.next_if(|&at| at < open) {
                    Some(close) => (
                        close,
                        memchr::memchr(b'\n', &bytes[close..]).map_or(open, |end| close + end + 1),
                    ),
                    None => (open, open),
                };
                let document = Document {
                    text: &self.text[start..end],
                    first_line: line,
                    start,
                };
                line += count_lines(&self.text[start..next]);
                start = next;
                if has_content(document.text.as_bytes()) {
                    return Some(document);
                }
            }
            None
        })
    }
}

impl<'a> Document<'a> {
    /// The text from the first thing that is not a marker, comment or blank.
    pub(super) fn content(&self) -> &'a str {
        &self.text[content_start(self.text.as_bytes())..]
    }

    pub(super) fn is_module(&self) -> bool {
        self.content().starts_with('|')
    }

    fn is_llvm_ir(&self) -> bool {
        let openings = [
            ";",
            "define ",
            "declare ",
            "target ",
            "source_filename",
            "@",
            "attributes ",
            "module asm",
        ];
        let content = self.content();
        let is_type = content.starts_with('%')
            && content
                .lines()
                .next()
                .is_some_and(|line| line.contains(" = type "));
        !self.text.starts_with("---")
            && (is_type || openings.iter().any(|opening| content.starts_with(opening)))
    }
}

fn content_start(text: &[u8]) -> usize {
    let mut rest = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    loop {
        rest = rest.trim_ascii_start();
        if rest.starts_with(b"#") || rest.starts_with(b"%YAML") {
            rest = &rest[memchr::memchr(b'\n', rest).unwrap_or(rest.len())..];
        } else if matches!(rest, [b'-', b'-', b'-', end, ..] | [b'.', b'.', b'.', end, ..] if end.is_ascii_whitespace())
        {
            rest = &rest[3..];
        } else {
            return text.len() - rest.len();
        }
    }
}

fn has_content(text: &[u8]) -> bool {
    content_start(text) < text.len()
}

fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

fn refuse_bitcode(bytes: &[u8]) -> Result<(), Diagnostic> {
    let is_bitcode = bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b");
    if is_bitcode {
        Err(not_mir("LLVM bitcode", "FILE.bc"))
    } else {
        Ok(())
    }
}

fn not_mir(kind: &str, file: &str) -> Diagnostic {
    Diagnostic::new(format!("the input is {kind}, not machine IR")).with_note(format!(
        "turn it into MIR with `llc-22 -global-isel -stop-before=legalizer {file} -o FILE.mir`"
    ))
}
