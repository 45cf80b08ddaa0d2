//! Computes results from states: each ranking is sorted once for all measures, then each formula
//! runs.

use std::cell::{Cell, OnceCell};

use super::aggregate::Aggregate;
use super::measure::Measure;
use super::order::{Envelope, Reducers, Segment, Swept};
use super::plan::Plan;
use super::reading::{MetricResult, Reading, Value};
use super::states::Sums;
use crate::Result;

/// A measure, and where its states are in a plan.
#[derive(Clone, Copy)]
pub(crate) struct PlannedMeasure<'a> {
    pub measure: &'a Measure,
    pub state_indices: &'a [usize],
}

/// Pairs each measure with its part of [`Plan::assigned`].
pub(crate) fn planned_measures<'a>(
    measures: &'a [Measure],
    mut assigned: &'a [usize],
) -> Vec<PlannedMeasure<'a>> {
    let with_states = |measure: &'a Measure| {
        let state_indices = assigned.split_off(..measure.reads().len()).unwrap_or_default();
        PlannedMeasure { measure, state_indices }
    };
    measures.iter().map(with_states).collect()
}

impl Plan {
    /// Returns the result of each measure. The aggregate must have rows.
    pub(crate) fn read(
        &self,
        planned: &[PlannedMeasure],
        aggregate: &Aggregate,
    ) -> Result<Vec<MetricResult>> {
        let read = |planned: &[PlannedMeasure], envelope| {
            self.read_with(planned, aggregate, envelope, |at, reducers| {
                aggregate.states[at].sweep(reducers, envelope)
            })
        };
        let mut results = read(planned, Envelope::Middle)?;

        let limit = |each: &PlannedMeasure| each.measure.number("max_error");
        let approximate: Vec<PlannedMeasure> =
            planned.iter().copied().filter(|each| limit(each).is_some()).collect();
        if !approximate.is_empty() {
            let upper = read(&approximate, Envelope::Upper)?;
            let lower = read(&approximate, Envelope::Lower)?;
            let bounded = results
                .iter_mut()
                .zip(planned)
                .filter_map(|(result, each)| Some((result, limit(each)?)));
            for ((result, limit), (upper, lower)) in bounded.zip(upper.iter().zip(&lower)) {
                set_error_bound(result, limit, [&upper.value, &lower.value]);
            }
        }
        Ok(results)
    }

    /// Returns the result of each measure, with a custom way to traverse rankings.
    ///
    /// `sweep(index, reducers)` must apply the reducers to each ranking of the state at `index`.
    pub(crate) fn read_with(
        &self,
        planned: &[PlannedMeasure],
        aggregate: &Aggregate,
        envelope: Envelope,
        mut sweep: impl FnMut(usize, &Reducers) -> Vec<Vec<Swept>>,
    ) -> Result<Vec<MetricResult>> {
        let reading = |&PlannedMeasure { measure, state_indices }| Reading {
            measure,
            classes: &self.classes,
            widths: &self.widths,
            weight: aggregate.weight.value(),
            weighted: self.weighted,
            keys: &self.keys,
            states: &aggregate.states,
            state_indices,
            swept: Vec::new(),
            envelope,
            undefined: OnceCell::new(),
            skipped: Cell::new(None),
        };
        let mut readings: Vec<Reading> = planned.iter().map(reading).collect();
        for at in 0..self.keys.len() {
            // A measure's reducer applies to its first state.
            let reducer_of = |measure: &Measure, state_indices: &[usize]| {
                measure.metric().reducer.filter(|_| state_indices[0] == at)
            };
            let reducers: Vec<_> = planned
                .iter()
                .filter_map(|each| {
                    Some((reducer_of(each.measure, each.state_indices)?, each.measure))
                })
                .map(|(reducer, measure)| {
                    move |segment: &Segment, out: &mut Vec<f64>| reducer(segment, measure, out)
                })
                .collect();
            if !reducers.is_empty() {
                let reducers: Vec<_> = reducers.iter().map(|reducer| reducer as _).collect();
                for ranking in sweep(at, &reducers) {
                    let served = readings
                        .iter_mut()
                        .filter(|r| reducer_of(r.measure, r.state_indices).is_some());
                    served.zip(ranking).for_each(|(reading, swept)| reading.swept.push(swept));
                }
            }
        }
        readings.into_iter().map(apply_formula).collect()
    }
}

/// Runs a measure's formula, and gives a reason for a result that is not finite.
fn apply_formula(mut reading: Reading) -> Result<MetricResult> {
    let mut value = if reading.measure.by_row {
        reading.state::<Sums>(0).by_row().into()
    } else {
        (reading.measure.metric().formula)(&reading)?
    };
    if let Value::Scalar(value) = &mut value {
        let (low, high) = reading.measure.metric().range;
        let inside = value.clamp(low, high);
        // Rounding alone may take a perfect score just outside its range.
        if (inside - *value).abs() < 1e-12 {
            *value = inside;
        }
    }
    let asked_for_nan = || reading.measure.number("zero_division").is_some_and(f64::is_nan);
    if !reading.weight.is_finite() {
        reading.undefined.take();
        value = reading.undefined("the weights sum to more than float64 holds").into();
    } else if matches!(value, Value::Scalar(value) if value.is_nan() && !asked_for_nan()) {
        reading.undefined("the values are too large for float64");
    }
    Ok(MetricResult {
        value,
        undefined: reading.undefined.into_inner(),
        error_bound: None,
        skipped: reading.skipped.get(),
    })
}

/// Sets the error bound of an approximate result. The exact value lies between `extremes`, the
/// values for the best and the worst order within the bins.
fn set_error_bound(result: &mut MetricResult, limit: f64, extremes: [&Value; 2]) {
    let numbers = |value: &Value| match value {
        Value::Scalar(value) => vec![*value],
        Value::Array { values, .. } => values.clone(),
        _ => Vec::new(),
    };
    let values = numbers(&result.value);
    let gaps = extremes
        .into_iter()
        .flat_map(|extreme| numbers(extreme).into_iter().zip(&values).map(|(a, b)| (a - b).abs()));
    let bound = gaps.fold(f64::NAN, f64::max);
    if bound > limit * values.iter().fold(1.0, |most: f64, value| most.max(value.abs())) {
        result.undefined.get_or_insert(format!(
            "max_error={limit} is out of reach for these values, and the error may be up to \
             {bound:.1e}"
        ));
    }
    result.error_bound = Some(bound);
}
