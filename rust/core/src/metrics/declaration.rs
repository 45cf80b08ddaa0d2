//! What is said once about each metric. Functions, docs and law tests all follow from it.

use super::catalogue::parameters::IGNORE;
use super::measure::{Argument, Measure};
use super::order::Piece;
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
    /// Nothing: it describes the first argument.
    Truth,
}

/// Which way is better.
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
    /// Not with the rows.
    Fixed,
    /// With every row.
    Rows,
}

/// How a metric follows from the losses of its rows, if they have any.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pooling {
    /// It is their mean.
    Mean,
    /// It is the square root of their mean.
    Root,
    /// In some other way.
    Other,
}

/// The values that a parameter takes.
#[derive(Debug, Clone, Copy)]
pub enum Choice {
    /// One of these words, or `None` if "none" is among them.
    Word(&'static [&'static str]),
    /// A number that passes the test, which the text describes.
    Number(fn(f64) -> bool, &'static str),
    /// A whole number from 1 to this.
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
    /// Its keyword.
    pub name: &'static str,
    /// The values it takes, beside its default.
    pub choice: Choice,
    /// Its value when not given.
    pub default: Argument,
    /// One line for the docs.
    pub about: &'static str,
}

/// Another name of a metric, which may set some of its parameters.
#[derive(Debug)]
pub struct Alias(pub &'static str, pub &'static [(&'static str, Argument)]);

/// Appends what a ranking metric takes from one piece of the ordered scores.
pub(crate) type Fold = fn(&Piece, &Measure, &mut Vec<f64>);

/// A metric's declaration.
#[derive(Debug)]
pub struct Metric {
    /// Its name, and that of its Python function.
    pub name: &'static str,
    /// What it measures, and when it is undefined.
    pub about: &'static str,
    /// Its other names.
    pub aliases: &'static [Alias],
    /// What it compares the truth with.
    pub inputs: Inputs,
    /// Its lowest and highest value.
    pub range: (f64, f64),
    /// Which way is better.
    pub direction: Direction,
    /// How its state grows.
    pub memory: Memory,
    /// The Python type of its result under default parameters.
    pub returns: &'static str,
    /// Its own options; see [`Self::options`].
    pub(crate) parameters: &'static [&'static Parameter],
    /// Whether each cell of a truth with several axes is a row of its own, as in images and text.
    pub cellwise: bool,
    /// Whether it reads the shares of soft labels.
    pub takes_soft_labels: bool,
    /// How it follows from the losses of its rows.
    pub pooling: Pooling,
    /// Whether samples of any usual size are so far off on average that no interval is given.
    pub is_biased: bool,
    /// Whether it is the best of many values, and so too high by an amount that resamples show.
    pub is_maximum: bool,
    pub(crate) row_loss: Option<Source>,
    pub(crate) reads: &'static [Source],
    pub(crate) fold: Option<Fold>,
    /// The derivative of what `fold` adds up, for a standard error in closed form.
    pub(crate) placement: Option<&'static Placement>,
    pub(crate) formula: fn(&Reading) -> crate::Result<Value>,
}

impl Metric {
    /// Its own options, and then the one that every metric has.
    pub fn options(&self) -> impl Iterator<Item = &'static Parameter> + use<> {
        self.parameters.iter().copied().chain([IGNORE])
    }

    /// Whether each row has a value of its own.
    pub fn has_row_loss(&self) -> bool {
        self.row_loss.is_some()
    }

    /// The usual score, for declarations to start from: higher is better, from 0 to 1.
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
        fold: None,
        placement: None,
        formula: |reading| reading.over_outputs(reading.means(0)),
    };

    /// The usual loss: the mean of what it reads, where lower is better.
    pub(crate) const LOSS: Self =
        Self { range: (0.0, f64::INFINITY), direction: Direction::Lower, ..Self::SCORE };
}
