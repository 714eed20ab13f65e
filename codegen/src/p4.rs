//! What both P4 printers need in order to write text: lines, names and comments.

use std::collections::HashSet;
use std::fmt::{Display, Write};

use flowgauge_pipeline::Origin;

const COMMENT_WIDTH: usize = 160;

/// Lines of P4 whose indentation follows their braces.
pub(crate) struct Code {
    text: String,
    depth: usize,
}

impl Code {
    pub fn at_depth(depth: usize) -> Self {
        Self { text: String::new(), depth }
    }

    /// A line that begins with `}` closes a block, and one that ends with `{` opens one.
    pub fn line(&mut self, line: impl Display) {
        let line = line.to_string();
        self.depth -= usize::from(line.starts_with('}'));
        self.put(&line);
        self.depth += usize::from(line.ends_with('{'));
    }

    /// Starts a paragraph under a comment.
    pub fn heading(&mut self, text: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.put(&format!("// {}", comment(text)));
    }

    fn put(&mut self, line: &str) {
        let _ = writeln!(self.text, "{:1$}{line}", "", 4 * self.depth);
    }

    /// The lines, without the last line break.
    pub fn finish(mut self) -> String {
        self.text.pop();
        self.text
    }
}

/// Makes any text safe on one line after `//`. The preprocessor would join the next line to one
/// that ends in a backslash or its trigraph.
pub(crate) fn comment(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let mut line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if let Some((cut, _)) = line.char_indices().nth(COMMENT_WIDTH) {
        line.replace_range(cut.., "...");
    }
    if line.ends_with(['\\', '/']) {
        line.push('.');
    }
    line
}

/// The query, line and operator that something was made for, if it was made for one.
pub(crate) fn describe(origin: &Origin) -> Option<String> {
    (origin.line > 0).then(|| format!("{}, line {}: {}", origin.query, origin.line, origin.text))
}

/// The words with an underscore that P4, `core.p4` and `v1model.p4` keep for themselves.
const RESERVED: &str = "action_profile action_selector clone_preserving_field_list default_action \
    direct_counter direct_meter header_union log_msg mark_to_drop match_kind packet_in packet_out \
    recirculate_preserving_field_list resubmit_preserving_field_list standard_metadata_t \
    static_assert update_checksum update_checksum_with_payload value_set verify_checksum \
    verify_checksum_with_payload";

/// Gives out identifiers that differ from each other and from P4's own words.
///
/// Each has an underscore, so a printer may use any plain word for itself.
#[derive(Clone, Debug)]
pub(crate) struct Names(HashSet<String>);

impl Names {
    /// `own` are the printer's other names that have an underscore.
    pub fn beside(own: &[&str]) -> Self {
        Self(RESERVED.split(' ').chain(own.iter().copied()).map(str::to_owned).collect())
    }

    /// `wish`, which must be an identifier, or else something close to it.
    pub fn fresh(&mut self, wish: &str) -> String {
        let stem = wish.to_ascii_lowercase();
        let mut name = stem.clone();
        for repeat in 1.. {
            if name.contains('_') && self.0.insert(name.clone()) {
                break;
            }
            name = format!("{stem}_{repeat}");
        }
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_cannot_end_early_or_swallow_the_next_line() {
        assert_eq!(comment("a\n#include <x>\r\0 \\ "), "a #include <x> \\.");
        assert_eq!(comment("what??/"), "what??/.");
    }

    #[test]
    fn names_avoid_keywords_and_each_other() {
        let mut names = Names::beside(&["own_name"]);
        let given =
            ["table", "table_1", "value_set", "own_name", "A_b", "a_B"].map(|n| names.fresh(n));
        assert_eq!(given, ["table_1", "table_1_1", "value_set_1", "own_name_1", "a_b", "a_b_1"]);
    }
}
