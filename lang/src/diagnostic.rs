//! Source text, places in it, and the errors that point at them.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::{Deserialize, Serialize};

/// Messages quote the user's text, which may be of any length.
const LONGEST_MESSAGE: usize = 1000;

/// One query file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    pub text: String,
}

/// All that a program was made from, so that a stored plan can make it again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sources {
    /// The main file, then those that it imports.
    pub files: Vec<Source>,
    /// The names and values of the constants that were overridden.
    #[serde(default)]
    pub settings: Vec<(String, String)>,
}

/// A range of bytes in one of the [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub(crate) file: u32,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Sources {
    pub fn file(&self, span: Span) -> &Source {
        &self.files[span.file as usize]
    }

    pub fn text(&self, span: Span) -> &str {
        &self.file(span).text[span.range()]
    }

    /// The line on which `span` starts, counted from 1.
    pub fn line(&self, span: Span) -> usize {
        self.file(span).text[..span.start as usize].matches('\n').count() + 1
    }

    /// The text of `span` on one line, without comments.
    pub fn excerpt(&self, span: Span) -> String {
        let code = self.text(span).lines().map(|line| line.split("//").next().unwrap_or(line));
        code.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    }
}

/// One mistake in a query.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub span: Span,
    pub message: String,
    /// A way out.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The message, then the file, the line and the underlined text. It has no leading `error:`.
    pub fn render(&self, sources: &Sources) -> String {
        let source = sources.file(self.span);
        let (shown, underlined) = surroundings(&source.text, self.span.range());
        let snippet = Snippet::source(shown)
            .line_start(sources.line(self.span))
            .path(&source.name)
            .annotation(AnnotationKind::Primary.span(underlined));
        let report = Level::ERROR
            .no_name()
            .primary_title(&self.message[..self.message.floor_char_boundary(LONGEST_MESSAGE)])
            .element(snippet)
            .elements(self.help.iter().map(|help| Level::HELP.message(help)));
        Renderer::plain().render(&[report])
    }
}

/// The lines around `range`, and its place in them. Only so much of a huge line is worth showing.
fn surroundings(text: &str, range: Range<usize>) -> (&str, Range<usize>) {
    const MOST: usize = 400;
    let line_start = text[..range.start].rfind('\n').map_or(0, |end| end + 1);
    let start = line_start.max(text.floor_char_boundary(range.start.saturating_sub(MOST)));
    let end = range.end.min(text.floor_char_boundary(range.start + MOST));
    let shown = &text[start..text.floor_char_boundary(end + MOST)];
    (shown, range.start - start..end - start)
}

/// Mistakes with the text that they point into: an error that prints itself.
#[derive(Clone, Debug)]
pub struct Diagnostics {
    pub list: Vec<Diagnostic>,
    pub sources: Sources,
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rendered: Vec<_> = self.list.iter().map(|one| one.render(&self.sources)).collect();
        f.write_str(&rendered.join("\n\nerror: "))
    }
}

impl std::error::Error for Diagnostics {}
