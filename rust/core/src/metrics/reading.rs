//! The input and the output of a metric's formula.

use std::any::Any;
use std::cell::{Cell, OnceCell};

use super::input::Widths;
use super::measure::Measure;
use super::order::{Envelope, Swept};
use super::states::{Key, State, Sums};
use crate::Result;
use crate::data::{Classes, Label};
use crate::numeric::Sum;

/// The value of a metric.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// Nothing.
    None,
    /// One number.
    Scalar(f64),
    /// Numbers in row-major order.
    Array {
        /// The numbers.
        values: Vec<f64>,
        /// The length of each axis.
        shape: Vec<usize>,
        /// Whether the numbers are unweighted counts, which Python gets as integers.
        whole: bool,
    },
    /// Several values in order, such as the axes of a curve.
    Tuple(Vec<Value>),
    /// Values by name or label.
    Record(Vec<(Label, Value)>),
    /// The rows of a classification report.
    Report(Vec<(Label, Value)>),
}

impl Value {
    /// Returns the value if it is a single number.
    pub fn number(&self) -> Option<f64> {
        if let Self::Scalar(value) = self { Some(*value) } else { None }
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self::Scalar(value)
    }
}

impl From<Vec<f64>> for Value {
    fn from(values: Vec<f64>) -> Self {
        Self::Array { shape: vec![values.len()], values, whole: false }
    }
}

/// A metric's value, and why any part of it is undefined.
#[derive(Debug, Clone, PartialEq)]
pub struct MetricResult {
    /// The value.
    pub value: Value,
    /// Why the value or a part of it is undefined, for a warning.
    pub undefined: Option<String>,
    /// How far an approximate value can be from the exact one.
    pub error_bound: Option<f64>,
    /// How many queries were left out for having nothing relevant.
    pub skipped: Option<u64>,
}

/// What a formula reads: one measure's view of an accumulator.
pub(crate) struct Reading<'a> {
    pub measure: &'a Measure,
    pub classes: &'a Classes,
    pub widths: &'a Widths,
    /// The total weight of the rows, above zero.
    pub weight: f64,
    /// Whether any batch came with weights.
    pub weighted: bool,
    pub keys: &'a [Key],
    pub states: &'a [Box<dyn State>],
    /// The indices of this measure's states in `states`, in the order declared.
    pub state_indices: &'a [usize],
    /// The output of the metric's reducer for each ranking.
    pub swept: Vec<Swept>,
    /// Whether an approximate state is read as it is, at its best or at its worst.
    pub envelope: Envelope,
    pub undefined: OnceCell<String>,
    pub skipped: Cell<Option<u64>>,
}

impl Reading<'_> {
    /// Returns the state that the metric declared at position `at`.
    pub fn state<T: State>(&self, at: usize) -> &T {
        self.state_if(at).expect("a formula reads the states that it declared")
    }

    /// Returns that state if it has the type `T`. For metrics whose state depends on the input.
    pub fn state_if<T: State>(&self, at: usize) -> Option<&T> {
        let state: &dyn Any = self.states[self.state_indices[at]].as_ref();
        state.downcast_ref()
    }

    /// Returns whether the truth has a column of 0 or 1 for each label.
    pub fn is_multilabel(&self) -> bool {
        self.widths.truth > 1
    }

    /// Returns the label of a class, or of a column of a multilabel truth.
    pub fn label(&self, class: usize) -> Label {
        self.classes.labels().get(class).cloned().unwrap_or(Label::Int(class as i128))
    }

    /// Returns whether a class is the ignored label, which means over classes leave out.
    pub fn is_ignored(&self, class: usize) -> bool {
        let code = self.measure.ignored().and_then(|label| self.classes.code(label));
        !self.is_multilabel() && code == Some(class as u32)
    }

    /// Divides, or marks the result as undefined for `reason` if the denominator is not positive.
    pub fn ratio(&self, numerator: f64, denominator: f64, reason: &str) -> f64 {
        if denominator > 0.0 { numerator / denominator } else { self.undefined(reason) }
    }

    /// Returns `total / weight`, or `total` if the measure has `normalize=False`.
    pub fn normalized(&self, total: f64, weight: f64) -> Result<Value> {
        let wants_total = self.measure.flag("normalize") == Some(false);
        Ok(Value::Scalar(if wants_total { total } else { total / weight }))
    }

    /// Returns the total of the [`Sums`] state at position `at`.
    pub fn total(&self, at: usize) -> f64 {
        self.state::<Sums>(at).totals().sum()
    }

    /// Records why a value is undefined, and returns NaN. The first reason is kept.
    pub fn undefined(&self, reason: impl Into<String>) -> f64 {
        self.undefined.get_or_init(|| reason.into());
        f64::NAN
    }

    /// Returns the mean of each output of the [`Sums`] state at position `at`.
    pub fn means(&self, at: usize) -> Vec<f64> {
        self.state::<Sums>(at).totals().map(|total| total / self.weight).collect()
    }

    /// Combines one value for each output as `multioutput=` asks.
    pub fn over_outputs(&self, values: Vec<f64>) -> Result<Value> {
        if self.measure.word("multioutput") == Some("raw_values") {
            return Ok(values.into());
        }
        let Some(weights) = self.measure.numbers("multioutput") else {
            return Ok((Sum::of(values.iter().copied()) / values.len() as f64).into());
        };
        Ok(weighted_mean(values.into_iter().zip(weights.iter().copied())).into())
    }
}

/// Returns the mean of (value, weight) pairs. Values of weight zero are skipped, even NaN.
pub(crate) fn weighted_mean(pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (mut total, mut weights) = (Sum::default(), Sum::default());
    for (value, weight) in pairs.filter(|pair| pair.1 != 0.0) {
        total.add(value * weight);
        weights.add(weight);
    }
    total.value() / weights.value()
}
