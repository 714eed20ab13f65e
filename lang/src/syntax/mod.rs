//! Text to items, carrying on after a mistake at the next `;`.

pub mod ast;
mod lexer;
pub mod literal;

use lalrpop_util::{ParseError, lalrpop_mod};

use self::ast::Item;
use self::lexer::{KEYWORDS, Token};
use crate::suggest::closest;
use crate::{Diagnostic, Span, limits};

lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/syntax/grammar.rs"
);

pub fn parse(file: u32, text: &str, errors: &mut Vec<Diagnostic>) -> Vec<Item> {
    if text.len() > limits::FILE_BYTES {
        let problem =
            format!("the file is over the size limit of {} MiB", limits::FILE_BYTES >> 20);
        errors.push(Diagnostic::new(Span { file, start: 0, end: 0 }, problem));
        return Vec::new();
    }
    let everything = || vec![Item::Broken(Span { file, start: 0, end: text.len() as u32 })];
    let Some(tokens) = lexer::tokens(file, text, errors) else { return everything() };
    let mut recovered = Vec::new();
    let parsed = grammar::FileParser::new().parse(file, &mut recovered, tokens.iter().copied());
    let mut mistakes: Vec<_> = recovered.into_iter().map(|recovery| recovery.error).collect();
    let items = parsed.unwrap_or_else(|fatal| {
        mistakes.push(fatal);
        everything()
    });
    let explain = |mistake| Mistakes { file, text, tokens: &tokens }.explain(mistake);
    errors.extend(mistakes.into_iter().take(limits::ERRORS).filter_map(explain));
    items
}

struct Mistakes<'a> {
    file: u32,
    text: &'a str,
    tokens: &'a [(u32, Token<'a>, u32)],
}

impl Mistakes<'_> {
    fn explain(&self, mistake: ParseError<u32, Token<'_>, ()>) -> Option<Diagnostic> {
        match mistake {
            ParseError::UnrecognizedToken { token: (_, Token::Invalid, _), .. } => None,
            ParseError::UnrecognizedToken { token: (start, token, end), expected } => {
                Some(self.unexpected(token, Span { file: self.file, start, end }, &expected))
            }
            ParseError::UnrecognizedEof { expected, .. } => {
                let problem = format!("expected {}, but the file ends", describe(&expected));
                Some(Diagnostic::new(self.last_before(u32::MAX), problem))
            }
            _ => Some(Diagnostic::new(self.last_before(u32::MAX), "this does not parse")),
        }
    }

    fn unexpected(&self, token: Token<'_>, span: Span, expected: &[String]) -> Diagnostic {
        let found = &self.text[span.start as usize..span.end as usize];
        let expects = |word: &str| expected.iter().any(|one| one.trim_matches('"') == word);
        if matches!(found, "query" | "let" | "const" | "@" | "import" | "state") && expects(";") {
            return Diagnostic::new(self.last_before(span.start), "expected `;` after this");
        }
        let error =
            Diagnostic::new(span, format!("expected {}, found `{found}`", describe(expected)));
        let keyword = closest(found, KEYWORDS.into_iter().filter(|keyword| expects(keyword)));
        match (token, keyword) {
            (Token::Name(_), Some(keyword)) => error.help(format!("did you mean `{keyword}`?")),
            (Token::Name(_), _) if expects("|>") && expects(";") => {
                error.help("operators are joined by `|>`, and a definition ends with `;`")
            }
            (Token::Fixed("="), _) if expects("==") => error.help("to compare, write `==`"),
            (Token::Compare(_), _) if expects("&&") => {
                error.help("comparisons do not chain: write `a < b && b < c`, or `b in 1..9`")
            }
            (Token::Text(_), _) => error.help("addresses and names are written without quotes"),
            _ if KEYWORDS.contains(&found) && expects("name") => {
                error.help(format!("`{found}` is a keyword, so it cannot be a name"))
            }
            _ => error,
        }
    }

    fn last_before(&self, place: u32) -> Span {
        let before = &self.tokens[..self.tokens.partition_point(|token| token.0 < place)];
        let (start, end) = before.last().map_or((0, 0), |token| (token.0, token.2));
        Span { file: self.file, start, end }
    }
}

/// The grammar's list of terminals, cut down to what helps a reader.
fn describe(expected: &[String]) -> String {
    let all: Vec<_> = expected.iter().map(|terminal| terminal.trim_matches('"')).collect();
    if all.contains(&"value") {
        return "a value".to_owned();
    }
    let after_value = all.contains(&"&&");
    let words: Vec<_> = all
        .into_iter()
        .filter(|word| !after_value || [")", "}", "]", ",", ";", ":", "{", "|>"].contains(word))
        .map(|word| match word {
            "name" => "a name".to_owned(),
            "text" => "a path in quotes".to_owned(),
            _ => format!("`{word}`"),
        })
        .collect();
    match words.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, rest)) => format!("{} or {last}", rest.join(", ")),
        None => "an operator".to_owned(),
    }
}
