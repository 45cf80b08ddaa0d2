//! The value of a class label.

use std::fmt;
use std::sync::Arc;

/// A class label. Booleans and whole floats are the integers they equal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Label {
    /// The negative class of a binary stream that has shown only its positive class so far,
    /// or the missing key of a slice.
    Unnamed,
    /// Wide enough for both int64 and uint64.
    Int(i128),
    /// A string.
    Text(Arc<str>),
}

impl Label {
    pub(crate) fn is_text(&self) -> bool {
        matches!(self, Self::Text(_))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unnamed => f.write_str("the negative class"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Text(text) => write!(f, "'{}'", text.escape_debug()),
        }
    }
}

/// Joins the first few items with commas, for a message.
pub(crate) fn list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 6;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
