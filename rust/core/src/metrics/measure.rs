//! A metric with its parameters set.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use super::catalogue;
use super::declaration::{Choice, Metric, Parameter};
use super::states::Source;
use crate::data::{Label, list};
use crate::{Error, Result};

/// The value of a parameter.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub enum Argument {
    None,
    Flag(bool),
    Number(f64),
    Word(Cow<'static, str>),
    Numbers(Vec<f64>),
    Matrix(Vec<Vec<f64>>),
    Labels(Vec<Label>),
    /// A true label, a predicted one and their cost, for each of some pairs.
    Costs(Vec<(Label, Label, f64)>),
    /// Stands in for the default of a parameter that the caller must give.
    Required,
}

impl Argument {
    pub(crate) const fn word(word: &'static str) -> Self {
        Self::Word(Cow::Borrowed(word))
    }
}

impl PartialEq for Argument {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) | (Self::Required, Self::Required) => true,
            (Self::Numbers(a), Self::Numbers(b)) => a == b,
            (Self::Matrix(a), Self::Matrix(b)) => a == b,
            (Self::Labels(a), Self::Labels(b)) => a == b,
            (Self::Costs(a), Self::Costs(b)) => a == b,
            (Self::Flag(a), Self::Flag(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b || (a.is_nan() && b.is_nan()),
            (Self::Word(a), Self::Word(b)) => a == b,
            _ => false,
        }
    }
}

/// Formats the value as Python would.
impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None | Self::Required => f.write_str("None"),
            Self::Numbers(numbers) => write!(f, "[{}]", list(numbers)),
            Self::Matrix(rows) => {
                write!(f, "{} rows of {}", rows.len(), list(rows.iter().map(Vec::len)))
            }
            Self::Labels(labels) => write!(f, "[{}]", list(labels)),
            Self::Costs(costs) => write!(f, "[{}]", list(costs.iter().map(|cost| cost.2))),
            Self::Flag(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Self::Number(number) => write!(f, "{number}"),
            Self::Word(word) => write!(f, "'{word}'"),
        }
    }
}

impl Parameter {
    /// Returns `value` if this parameter accepts it, or else an error that says what it accepts.
    fn accept(&self, metric: &str, value: Argument) -> Result<Argument> {
        let fits = match (self.choice, &value) {
            _ if value == self.default => true,
            (Choice::Word(words), Argument::None) => words.contains(&"none"),
            (Choice::Word(words) | Choice::Numbers(words), Argument::Word(word)) => {
                word != "none" && words.contains(&&**word)
            }
            (Choice::Number(test, _), Argument::Number(number)) => test(*number),
            (Choice::Count(most), Argument::Number(n)) => {
                n.fract() == 0.0 && (1.0..=most as f64).contains(n)
            }
            (Choice::Flag, Argument::Flag(_)) => true,
            (Choice::Numbers(_), Argument::Numbers(all)) => {
                !all.is_empty() && !all.iter().any(|n| n.is_nan())
            }
            (Choice::Costs, Argument::Costs(costs)) => costs.iter().all(|cost| cost.2.is_finite()),
            (Choice::Costs, Argument::Matrix(rows)) => {
                rows.iter().all(|row| row.len() == rows.len() && row.iter().all(|n| n.is_finite()))
            }
            (Choice::Label, Argument::Labels(labels)) => labels.len() == 1,
            (Choice::Labels, Argument::Labels(labels)) => {
                !labels.is_empty() && labels.iter().collect::<BTreeSet<_>>().len() == labels.len()
            }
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
            Choice::Count(most) => format!("a whole number from 1 to {most}"),
            Choice::Flag => "True or False".into(),
            Choice::Numbers(words) => {
                let others: String = words.iter().map(|word| format!(" or '{word}'")).collect();
                format!("a list of numbers{others}")
            }
            Choice::Costs => "finite numbers, by label or in a square matrix".into(),
            Choice::Label => "a label".into(),
            Choice::Labels => "a list of distinct labels".into(),
        };
        Err(Error::Measure(format!("{metric}: {} must be {expected}, not {value}", self.name)))
    }
}

/// A metric with a value for each parameter, and the id under which its result is reported.
#[derive(Debug, Clone)]
pub struct Measure {
    id: Cow<'static, str>,
    metric: &'static Metric,
    arguments: Vec<Argument>,
    /// Whether the result is the loss of each row instead of their summary.
    pub(crate) by_row: bool,
    /// The range in which a quantile is expected, if all rows are in one batch; see `one_call`.
    pub(crate) window: Option<[f64; 2]>,
}

impl PartialEq for Measure {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
            && self.metric.name == other.metric.name
            && self.arguments == other.arguments
    }
}

impl Measure {
    /// Returns whether the measure gets an interval by default: it is one number and not biased.
    pub(crate) fn has_interval(&self) -> bool {
        self.metric().returns == "float" && !self.metric().is_biased
    }

    /// Returns the metric with this name or alias, with default parameters.
    pub fn named(key: &str) -> Result<Self> {
        let catalogue::Entry { name, metric, presets } = catalogue::find(key)?;
        let arguments = metric.options().map(|parameter| parameter.default.clone()).collect();
        let measure = Self { id: name.into(), metric, arguments, by_row: false, window: None };
        presets.iter().try_fold(measure, |measure, (name, value)| measure.with(name, value.clone()))
    }

    fn position(&self, name: &str) -> Result<(usize, &'static Parameter)> {
        let mut numbered = self.metric.options().enumerate();
        numbered.find(|(_, parameter)| parameter.name == name).ok_or_else(|| {
            let names: Vec<_> = self.metric.options().map(|parameter| parameter.name).collect();
            let known = names.join(", ");
            Error::Measure(format!("{} has no parameter '{name}' (it has: {known})", self.id))
        })
    }

    /// Returns the declaration of the parameter `name`.
    pub fn parameter(&self, name: &str) -> Result<&'static Parameter> {
        Ok(self.position(name)?.1)
    }

    /// Sets one parameter.
    pub fn with(mut self, name: &str, value: Argument) -> Result<Self> {
        let (at, parameter) = self.position(name)?;
        self.arguments[at] = parameter.accept(&self.id, value)?;
        Ok(self)
    }

    /// Sets the id under which the result is reported.
    pub fn with_id(self, id: String) -> Self {
        Self { id: id.into(), ..self }
    }

    /// Returns the id under which the result is reported.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Returns the metric's declaration.
    pub fn metric(&self) -> &'static Metric {
        self.metric
    }

    /// Returns each parameter with its value.
    pub fn arguments(&self) -> impl Iterator<Item = (&'static Parameter, &Argument)> {
        self.metric.options().zip(&self.arguments)
    }

    /// Makes the measure return the loss of each row instead of their summary.
    pub fn by_row(self) -> Result<Self> {
        match self.metric.row_loss {
            Some(_) => Ok(Self { by_row: true, ..self }),
            None => Err(Error::Measure(format!("{} has no value for a single row", self.id))),
        }
    }

    /// Fails if a required parameter has not been set.
    pub fn require_complete(&self) -> Result<()> {
        match self.arguments().find(|(_, value)| matches!(value, Argument::Required)) {
            Some((parameter, _)) => {
                Err(Error::Measure(format!("{} needs the parameter {}=", self.id, parameter.name)))
            }
            None => catalogue::costs::require_orientation(self),
        }
    }

    /// Returns the true label whose rows or cells are left out (`ignore=`).
    pub(crate) fn ignored(&self) -> Option<&Label> {
        match self.arguments.last()? {
            Argument::Labels(only) => only.first(),
            _ => None,
        }
    }

    /// Returns whether the parameter `name` exists and differs from its default.
    pub(crate) fn is_set(&self, name: &str) -> bool {
        self.arguments()
            .any(|(parameter, value)| parameter.name == name && parameter.default != *value)
    }

    pub(crate) fn reads(&self) -> &'static [Source] {
        if self.by_row { self.metric.row_loss.as_slice() } else { self.metric.reads }
    }

    pub(crate) fn numbers(&self, name: &str) -> Option<&[f64]> {
        match self.argument(name) {
            Some(Argument::Numbers(numbers)) => Some(numbers),
            _ => None,
        }
    }

    pub(crate) fn labels(&self, name: &str) -> Option<&[Label]> {
        match self.argument(name) {
            Some(Argument::Labels(labels)) => Some(labels),
            _ => None,
        }
    }

    /// Returns a numeric parameter that always has a value, because it has a default or is
    /// required.
    pub(crate) fn value(&self, name: &str) -> f64 {
        self.number(name).unwrap_or(f64::NAN)
    }

    pub(crate) fn argument(&self, name: &str) -> Option<&Argument> {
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
