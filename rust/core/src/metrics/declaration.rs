//! The declaration of a metric, from which its Python function, docs and law tests are generated.

use super::catalogue::parameters::IGNORE;
use super::measure::{Argument, Measure};
use super::order::Segment;
use super::reading::{Reading, Value};
use super::states::Source;
use crate::stats::Placement;

/// What a metric compares the truth with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inputs {
    /// Predicted classes, given or derived from probabilities or logits.
    Labels,
    /// Probabilities or logits.
    Probabilities,
    /// Anything that ranks.
    Scores,
    /// Predicted numbers.
    Values,
    /// Scores that rank the columns of each row, or the rows of each query.
    Lists,
    /// No prediction: the metric summarises its first argument.
    Truth,
}

/// Whether higher or lower values of a metric are better.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Direction {
    Higher,
    Lower,
    Neither,
}

/// How a metric's state grows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    /// The state has a fixed size, however many rows there are.
    Fixed,
    /// The state grows with every row.
    Rows,
}

/// How a metric is computed from the losses of its rows, if it has a loss for each row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pooling {
    /// The mean of the losses.
    Mean,
    /// The square root of the mean of the losses.
    Root,
    /// Anything else, such as a sum or a median.
    Other,
}

/// The values that a parameter takes.
#[derive(Debug, Clone, Copy)]
pub enum Choice {
    /// One of these words, or `None` if "none" is among them.
    Word(&'static [&'static str]),
    /// A number that passes the test. The text describes the test for error messages.
    Number(fn(f64) -> bool, &'static str),
    /// A whole number from 1 to this limit.
    Count(usize),
    /// True or false.
    Flag,
    /// A list of numbers, or else one of these words.
    Numbers(&'static [&'static str]),
    /// A square matrix, or a number for each of some pairs of labels.
    Costs,
    /// One label.
    Label,
    /// A list of labels.
    Labels,
}

/// An option of a metric.
#[derive(Debug)]
pub struct Parameter {
    /// The keyword in Python.
    pub name: &'static str,
    /// The values that are accepted besides the default.
    pub choice: Choice,
    /// The value when the caller gives none.
    pub default: Argument,
    /// A short description for the docstring.
    pub about: &'static str,
}

/// Another name of a metric, and the parameter values that this name implies.
#[derive(Debug)]
pub struct Alias(pub &'static str, pub &'static [(&'static str, Argument)]);

/// Summarises one segment of a ranking's curve, by appending numbers to the vector.
pub(crate) type Reducer = fn(&Segment, &Measure, &mut Vec<f64>);

/// A metric's declaration.
#[derive(Debug)]
pub struct Metric {
    /// The name of the metric and of its Python function.
    pub name: &'static str,
    /// What the metric measures and when it is undefined. This becomes the public docstring.
    pub about: &'static str,
    /// Other names of the metric.
    pub aliases: &'static [Alias],
    /// What the metric compares the truth with.
    pub inputs: Inputs,
    /// The lowest and highest possible value.
    pub range: (f64, f64),
    /// Whether higher or lower is better.
    pub direction: Direction,
    /// Whether the state grows with the rows.
    pub memory: Memory,
    /// The Python type of the result under default parameters.
    pub returns: &'static str,
    /// The metric's own parameters; see [`Self::options`].
    pub(crate) parameters: &'static [&'static Parameter],
    /// Whether each cell of a truth with several axes is a row of its own, as in images and text.
    pub cellwise: bool,
    /// Whether the metric accepts soft labels.
    pub takes_soft_labels: bool,
    /// How the value is computed from the losses of the rows.
    pub pooling: Pooling,
    /// Whether the estimate is so biased at usual sample sizes that no interval is given.
    pub is_biased: bool,
    /// Whether the value is a maximum over many candidates, and so has an upward bias that the
    /// bootstrap can estimate.
    pub is_maximum: bool,
    /// Creates the state that holds the loss of each row, if the metric has such a loss.
    pub(crate) row_loss: Option<Source>,
    /// Creates the states that `formula` reads, in the order in which it indexes them.
    pub(crate) reads: &'static [Source],
    /// For a ranking metric: summarises each segment of the curve for `formula`.
    pub(crate) reducer: Option<Reducer>,
    /// The derivative of what `reducer` adds up, for a standard error in closed form.
    pub(crate) placement: Option<&'static Placement>,
    /// Computes the value from the states.
    pub(crate) formula: fn(&Reading) -> crate::Result<Value>,
}

impl Metric {
    /// Returns the metric's own parameters, followed by `ignore`, which every metric has.
    pub fn options(&self) -> impl Iterator<Item = &'static Parameter> + use<> {
        self.parameters.iter().copied().chain([IGNORE])
    }

    /// Returns whether the metric has a value for each single row.
    pub fn has_row_loss(&self) -> bool {
        self.row_loss.is_some()
    }

    /// The defaults for declaring a score: from 0 to 1, and higher is better.
    pub(crate) const SCORE: Self = Self {
        name: "",
        about: "",
        aliases: &[],
        inputs: Inputs::Labels,
        range: (0.0, 1.0),
        direction: Direction::Higher,
        memory: Memory::Fixed,
        returns: "float",
        parameters: &[],
        cellwise: false,
        takes_soft_labels: false,
        pooling: Pooling::Mean,
        is_biased: false,
        is_maximum: false,
        row_loss: None,
        reads: &[],
        reducer: None,
        placement: None,
        formula: |reading| reading.over_outputs(reading.means(0)),
    };

    /// The defaults for declaring a loss: the mean of the first state, and lower is better.
    pub(crate) const LOSS: Self =
        Self { range: (0.0, f64::INFINITY), direction: Direction::Lower, ..Self::SCORE };
}
