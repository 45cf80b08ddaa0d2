//! What a formula is given, and what it returns.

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
        /// Whether they are unweighted counts.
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
    /// The number, if it is one.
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
pub struct Outcome {
    /// The value.
    pub value: Value,
    /// The reason, for a warning.
    pub undefined: Option<String>,
    /// How far an approximate value can be from the exact one.
    pub error_bound: Option<f64>,
    /// How many queries were left out for having nothing relevant.
    pub skipped: Option<u64>,
}

/// One measure's view of an accumulator.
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
    /// The states of this measure, in the order declared.
    pub own: &'a [usize],
    /// What its fold took from each ranking.
    pub swept: Vec<Swept>,
    /// Which case of an approximate state is being read.
    pub envelope: Envelope,
    pub undefined: OnceCell<String>,
    pub skipped: Cell<Option<u64>>,
}

impl Reading<'_> {
    /// The state that the metric declared at position `at`.
    pub fn state<T: State>(&self, at: usize) -> &T {
        self.state_if(at).expect("a formula reads the states that it declared")
    }

    /// As [`Self::state`], where the type depends on the input.
    pub fn state_if<T: State>(&self, at: usize) -> Option<&T> {
        let state: &dyn Any = self.states[self.own[at]].as_ref();
        state.downcast_ref()
    }

    /// Whether the truth has a column of 0 or 1 for each label.
    pub fn is_multilabel(&self) -> bool {
        self.widths.truth > 1
    }

    /// The label of a class, or of a column of a multilabel truth.
    pub fn label(&self, class: usize) -> Label {
        self.classes.labels().get(class).cloned().unwrap_or(Label::Int(class as i128))
    }

    /// Whether a class is the ignored label, which takes no part in a mean over classes.
    pub fn is_ignored(&self, class: usize) -> bool {
        let code = self.measure.ignored().and_then(|label| self.classes.code(label));
        !self.is_multilabel() && code == Some(class as u32)
    }

    /// `above / below`, which is undefined for `reason` unless `below` is above zero.
    pub fn ratio(&self, above: f64, below: f64, reason: &str) -> f64 {
        if below > 0.0 { above / below } else { self.undefined(reason) }
    }

    /// A total over rows as their mean, unless the measure has `normalize=False`.
    pub fn normalized(&self, total: f64, weight: f64) -> Result<Value> {
        Ok(if self.measure.flag("normalize") == Some(false) { total } else { total / weight }
            .into())
    }

    /// The first total of the declared sum `at`.
    pub fn total(&self, at: usize) -> f64 {
        self.state::<Sums>(at).totals().sum()
    }

    /// Notes why a value is undefined, and returns NaN. The first reason is kept.
    pub fn undefined(&self, reason: impl Into<String>) -> f64 {
        self.undefined.get_or_init(|| reason.into());
        f64::NAN
    }

    /// The mean over rows of the declared sum `at`, for each output.
    pub fn means(&self, at: usize) -> Vec<f64> {
        self.state::<Sums>(at).totals().map(|total| total / self.weight).collect()
    }

    /// One value for each output, averaged unless the caller asked for them all.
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

/// The mean of (value, weight) pairs. A value of weight zero is as if absent.
pub(crate) fn weighted_mean(pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (mut total, mut weights) = (Sum::default(), Sum::default());
    for (value, weight) in pairs.filter(|pair| pair.1 != 0.0) {
        total.add(value * weight);
        weights.add(weight);
    }
    total.value() / weights.value()
}
