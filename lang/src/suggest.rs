//! Guesses at what a misspelt name was meant to be.

use crate::{Diagnostic, Span};

/// The candidate nearest to `word`, if it is near enough to be a slip.
pub fn closest<'c>(word: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    const LONGEST: usize = 64;
    let word = word.to_lowercase();
    let distance = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let edits = strsim::osa_distance(&word, &candidate);
        let is_cut_short = word.len() >= 3 && candidate.starts_with(&word);
        if is_cut_short { edits.min(1) } else { edits }
    };
    let comparable = candidates.into_iter().filter(|name| name.len().max(word.len()) <= LONGEST);
    let nearest = comparable.map(|name| (distance(name), name)).min_by_key(|near| near.0)?;
    (nearest.0 <= (word.len() / 3).max(1)).then_some(nearest.1)
}

/// "Unknown `what`", with the nearest of `known`, or else all of them.
pub(crate) fn unknown(span: Span, what: &str, word: &str, known: &[&str]) -> Diagnostic {
    let error = Diagnostic::new(span, format!("unknown {what} `{word}`"));
    match closest(word, known.iter().copied()) {
        Some(near) => error.help(format!("did you mean `{near}`?")),
        None if known.is_empty() => error,
        None => error.help(format!("the choices are {}", list(known.iter().copied()))),
    }
}

pub(crate) fn list<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
