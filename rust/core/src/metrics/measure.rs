//! A metric with its parameters set.

use std::borrow::Cow;
use std::fmt;

use super::catalogue;
use super::declaration::{Choice, Metric, Parameter};
use crate::{Error, Result};

/// The value of a parameter.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub enum Argument {
    None,
    Flag(bool),
    Number(f64),
    Word(Cow<'static, str>),
}

impl Argument {
    pub(crate) const fn word(word: &'static str) -> Self {
        Self::Word(Cow::Borrowed(word))
    }
}

impl PartialEq for Argument {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::Flag(a), Self::Flag(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b || (a.is_nan() && b.is_nan()),
            (Self::Word(a), Self::Word(b)) => a == b,
            _ => false,
        }
    }
}

/// As Python would write it.
impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("None"),
            Self::Flag(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Self::Number(number) => write!(f, "{number}"),
            Self::Word(word) => write!(f, "'{word}'"),
        }
    }
}

impl Parameter {
    fn accept(&self, metric: &str, value: Argument) -> Result<Argument> {
        let fits = match (self.choice, &value) {
            _ if value == self.default => true,
            (Choice::Word(words), Argument::None) => words.contains(&"none"),
            (Choice::Word(words), Argument::Word(word)) => {
                word != "none" && words.contains(&&**word)
            }
            (Choice::Number(test, _), Argument::Number(number)) => test(*number),
            (Choice::Flag, Argument::Flag(_)) => true,
            _ => false,
        };
        if fits {
            return Ok(value);
        }
        let expected = match self.choice {
            Choice::Word(words) => {
                let shown =
                    |word: &&str| if *word == "none" { "None".into() } else { format!("'{word}'") };
                format!("one of {}", words.iter().map(shown).collect::<Vec<_>>().join(", "))
            }
            Choice::Number(_, described) => described.into(),
            Choice::Flag => "True or False".into(),
        };
        Err(Error::Measure(format!("{metric}: {} must be {expected}, not {value}", self.name)))
    }
}

/// A metric, its arguments, and the key of its result.
#[derive(Debug, Clone)]
pub struct Measure {
    id: Cow<'static, str>,
    metric: &'static Metric,
    arguments: Vec<Argument>,
}

impl PartialEq for Measure {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
            && self.metric.name == other.metric.name
            && self.arguments == other.arguments
    }
}

impl Measure {
    /// The metric with this name or alias, under its default parameters.
    pub fn named(key: &str) -> Result<Self> {
        let (key, metric, presets) = catalogue::find(key)?;
        let arguments =
            metric.parameters.iter().map(|parameter| parameter.default.clone()).collect();
        let measure = Self { id: key.into(), metric, arguments };
        presets.iter().try_fold(measure, |measure, (name, value)| measure.with(name, value.clone()))
    }

    /// This measure with one parameter set.
    pub fn with(mut self, name: &str, value: Argument) -> Result<Self> {
        let parameters = self.metric.parameters;
        let Some(at) = parameters.iter().position(|parameter| parameter.name == name) else {
            let names: Vec<_> = parameters.iter().map(|parameter| parameter.name).collect();
            let known = if names.is_empty() { "none".into() } else { names.join(", ") };
            return Err(Error::Measure(format!(
                "{} has no parameter '{name}' (it has: {known})",
                self.id
            )));
        };
        self.arguments[at] = parameters[at].accept(&self.id, value)?;
        Ok(self)
    }

    /// This measure with another key for its result.
    pub fn with_id(self, id: String) -> Self {
        Self { id: id.into(), ..self }
    }

    /// The key of its result.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its declaration.
    pub fn metric(&self) -> &'static Metric {
        self.metric
    }

    /// Each parameter with its value.
    pub fn arguments(&self) -> impl Iterator<Item = (&'static Parameter, &Argument)> {
        self.metric.parameters.iter().copied().zip(&self.arguments)
    }

    fn argument(&self, name: &str) -> Option<&Argument> {
        self.arguments().find(|(parameter, _)| parameter.name == name).map(|(_, value)| value)
    }

    pub(crate) fn number(&self, name: &str) -> Option<f64> {
        match self.argument(name) {
            Some(Argument::Number(number)) => Some(*number),
            _ => None,
        }
    }

    pub(crate) fn word(&self, name: &str) -> Option<&str> {
        match self.argument(name) {
            Some(Argument::Word(word)) => Some(word),
            _ => None,
        }
    }

    pub(crate) fn flag(&self, name: &str) -> Option<bool> {
        match self.argument(name) {
            Some(Argument::Flag(flag)) => Some(*flag),
            _ => None,
        }
    }
}
