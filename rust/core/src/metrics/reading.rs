//! What a formula is given, and what it returns.

use std::any::Any;
use std::cell::OnceCell;

use super::measure::Measure;
use super::order::Swept;
use super::states::{Slot, State, Sums};
use crate::data::Classes;
use crate::numeric::Sum;

/// The value of a metric.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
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
}

/// One measure's view of an accumulator.
pub(crate) struct Reading<'a> {
    pub measure: &'a Measure,
    pub classes: &'a Classes,
    /// The total weight of the rows, above zero.
    pub weight: f64,
    /// Whether any batch came with weights.
    pub weighted: bool,
    pub slots: &'a [Slot],
    /// The slots of this measure, in the order declared.
    pub own: &'a [usize],
    /// What its fold took from each ranking.
    pub swept: Vec<Swept>,
    pub undefined: OnceCell<String>,
}

impl Reading<'_> {
    /// The state that the metric declared at position `at`.
    pub fn state<T: State>(&self, at: usize) -> &T {
        let state: &dyn Any = self.slots[self.own[at]].state.as_ref();
        state.downcast_ref().expect("a formula reads the states that it declared")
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
    pub fn over_outputs(&self, values: Vec<f64>) -> Value {
        match self.measure.word("multioutput") {
            Some("raw_values") => values.into(),
            _ => (Sum::of(values.iter().copied()) / values.len() as f64).into(),
        }
    }

    pub fn mean_loss(&self) -> Value {
        self.over_outputs(self.means(0))
    }
}
