//! A value that a run shows, a grader expects or a student predicts.

use std::collections::BTreeSet;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Number(i64),
    /// One of a few choices, such as `yes`, or a name.
    Word(String),
    Set(BTreeSet<String>),
    Order(Vec<String>),
}

const EMPTY: &str = "none";

impl Answer {
    pub fn set<T: ToString>(items: impl IntoIterator<Item = T>) -> Self {
        Self::Set(items.into_iter().map(|item| item.to_string()).collect())
    }

    pub fn order<T: ToString>(items: impl IntoIterator<Item = T>) -> Self {
        Self::Order(items.into_iter().map(|item| item.to_string()).collect())
    }

    /// Reads what `Display` wrote for a value of the same kind as this one.
    pub fn read_like(&self, written: &str) -> Option<Self> {
        let items = || written.split(',').filter(|item| !item.is_empty() && *item != EMPTY);
        Some(match self {
            Self::Number(_) => Self::Number(written.parse().ok()?),
            Self::Word(_) => Self::Word(written.to_owned()),
            Self::Set(_) => Self::set(items()),
            Self::Order(_) => Self::order(items()),
        })
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let items: Vec<&str> = match self {
            Self::Number(number) => return number.fmt(f),
            Self::Word(word) => return f.pad(word),
            Self::Set(set) => set.iter().map(String::as_str).collect(),
            Self::Order(order) => order.iter().map(String::as_str).collect(),
        };
        if items.is_empty() { f.pad(EMPTY) } else { f.pad(&items.join(",")) }
    }
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Answer {
            fn from(number: $integer) -> Self {
                Self::Number(number as i64)
            }
        }
    )*};
}
from_integers!(i32, i64, u32, u64, usize);

impl From<bool> for Answer {
    fn from(yes: bool) -> Self {
        Self::from(if yes { "yes" } else { "no" })
    }
}

impl From<&str> for Answer {
    fn from(word: &str) -> Self {
        Self::Word(word.to_owned())
    }
}

impl From<String> for Answer {
    fn from(word: String) -> Self {
        Self::Word(word)
    }
}
