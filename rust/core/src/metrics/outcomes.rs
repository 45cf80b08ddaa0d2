//! Reads a plan: each ranking is ordered once for all its measures, then each formula runs.

use std::cell::{Cell, OnceCell};

use super::measure::Measure;
use super::order::{Envelope, Folds, Piece, Swept};
use super::plan::Plan;
use super::reading::{Outcome, Reading, Value};
use super::states::Sums;
use super::tally::Tally;
use crate::Result;

/// A measure and the positions of its states.
pub(crate) type Reader<'a> = (&'a Measure, &'a [usize]);

/// Each measure with its own stretch of `assigned`.
pub(crate) fn readers<'a>(measures: &'a [Measure], mut assigned: &'a [usize]) -> Vec<Reader<'a>> {
    let own = |measure: &Measure| assigned.split_off(..measure.reads().len()).unwrap_or_default();
    measures.iter().zip(measures.iter().map(own)).collect()
}

impl Plan {
    /// The outcome of each measure. There must be rows.
    pub(crate) fn read(&self, readers: &[Reader], tally: &Tally) -> Result<Vec<Outcome>> {
        let read = |readers: &[Reader], envelope| {
            self.read_with(readers, tally, envelope, |at, folds| {
                tally.states[at].sweep(folds, envelope)
            })
        };
        let mut outcomes = read(readers, Envelope::Middle)?;

        let limit = |reader: &Reader| reader.0.number("max_error");
        let approximate: Vec<Reader> =
            readers.iter().copied().filter(|reader| limit(reader).is_some()).collect();
        if !approximate.is_empty() {
            let upper = read(&approximate, Envelope::Upper)?;
            let lower = read(&approximate, Envelope::Lower)?;
            let bounded = outcomes
                .iter_mut()
                .zip(readers)
                .filter_map(|(outcome, reader)| Some((outcome, limit(reader)?)));
            for ((outcome, limit), (upper, lower)) in bounded.zip(upper.iter().zip(&lower)) {
                bound(outcome, limit, [&upper.value, &lower.value]);
            }
        }
        Ok(outcomes)
    }

    /// `sweep` applies some folds to each ranking of the state at a position.
    pub(crate) fn read_with(
        &self,
        readers: &[Reader],
        tally: &Tally,
        envelope: Envelope,
        mut sweep: impl FnMut(usize, &Folds) -> Vec<Vec<Swept>>,
    ) -> Result<Vec<Outcome>> {
        let reading = |&(measure, own)| Reading {
            measure,
            classes: &self.classes,
            widths: &self.widths,
            weight: tally.weight.value(),
            weighted: self.weighted,
            keys: &self.keys,
            states: &tally.states,
            own,
            swept: Vec::new(),
            envelope,
            undefined: OnceCell::new(),
            skipped: Cell::new(None),
        };
        let mut readings: Vec<Reading> = readers.iter().map(reading).collect();
        for at in 0..self.keys.len() {
            let fold =
                |measure: &Measure, own: &[usize]| measure.metric().fold.filter(|_| own[0] == at);
            let folds: Vec<_> = readers
                .iter()
                .filter_map(|&(measure, own)| Some((fold(measure, own)?, measure)))
                .map(|(fold, measure)| {
                    move |piece: &Piece, out: &mut Vec<f64>| fold(piece, measure, out)
                })
                .collect();
            if !folds.is_empty() {
                let folds: Vec<_> = folds.iter().map(|fold| fold as _).collect();
                for ranking in sweep(at, &folds) {
                    let served = readings.iter_mut().filter(|r| fold(r.measure, r.own).is_some());
                    served.zip(ranking).for_each(|(reading, swept)| reading.swept.push(swept));
                }
            }
        }
        readings.into_iter().map(conclude).collect()
    }
}

fn conclude(mut reading: Reading) -> Result<Outcome> {
    let mut value = match reading.measure.by_row {
        true => reading.state::<Sums>(0).by_row().into(),
        false => (reading.measure.metric().formula)(&reading)?,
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
    Ok(Outcome {
        value,
        undefined: reading.undefined.into_inner(),
        error_bound: None,
        skipped: reading.skipped.get(),
    })
}

/// The exact value lies between those of the best and the worst case that the bins allow.
fn bound(outcome: &mut Outcome, limit: f64, extremes: [&Value; 2]) {
    let numbers = |value: &Value| match value {
        Value::Scalar(value) => vec![*value],
        Value::Array { values, .. } => values.clone(),
        _ => Vec::new(),
    };
    let values = numbers(&outcome.value);
    let gaps = extremes
        .into_iter()
        .flat_map(|extreme| numbers(extreme).into_iter().zip(&values).map(|(a, b)| (a - b).abs()));
    let bound = gaps.fold(f64::NAN, f64::max);
    if bound > limit * values.iter().fold(1.0, |most: f64, value| most.max(value.abs())) {
        outcome.undefined.get_or_insert(format!(
            "max_error={limit} is out of reach for these values, and the error may be up to {bound:.1e}"
        ));
    }
    outcome.error_bound = Some(bound);
}
