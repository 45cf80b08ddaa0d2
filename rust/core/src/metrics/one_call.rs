//! Scores a batch that holds all rows, which may be read more than once.

use super::accumulator::Accumulator;
use super::input::Batch;
use super::measure::{Argument, Measure};
use super::reading::{MetricResult, Value};
use super::slices::Field;
use crate::data::{Classes, Column, Label, Rule, list};
use crate::{Error, Result};

/// From this many rows on, it pays to locate a quantile in a sample first.
const WORTH_SAMPLING: usize = 1 << 15;

/// Scores one batch that holds all rows.
///
/// Unlike a stream, this sees every label, so it can match the columns of a matrix of predictions
/// to the sorted labels.
pub fn score(measure: Measure, classes: Classes, batch: &Batch) -> Result<MetricResult> {
    if let Some(result) = quantile_in_window(&measure, &classes, batch) {
        return Ok(result);
    }
    let mut accumulator = Accumulator::new(vec![measure], classes)?;
    add_all(&mut accumulator, batch, &[], &[])?;
    let classes = accumulator.classes();
    let most_classes = |positive| if classes.code(positive).is_some() { 2 } else { 1 };
    if batch.truth.array.columns() == 1
        && let Some(positive) = classes.stated_positive()
        && classes.len() > most_classes(positive)
    {
        return Err(Error::Classes(format!(
            "positive={positive} must be one of two classes, but the classes are {}",
            list(classes.labels())
        )));
    }
    Ok(accumulator.result()?.swap_remove(0))
}

/// Adds the only batch to an empty accumulator. If that fails, tries again with the sorted labels
/// as the classes. The arguments are those of [`Accumulator::update_by`].
pub fn add_all(
    accumulator: &mut Accumulator,
    batch: &Batch,
    fields: &[Field],
    by: &[Column],
) -> Result<()> {
    accumulator.update_by(batch, fields, by).or_else(|error| {
        accumulator.declared = match sorted_classes(accumulator, batch) {
            Some(Ok(classes)) => classes,
            // Prefer the new error, unless it is about one row and the first error was not.
            Some(Err(other))
                if matches!(error, Error::Row { .. }) || !matches!(other, Error::Row { .. }) =>
            {
                return Err(other);
            }
            _ => return Err(error),
        };
        accumulator.update_by(batch, fields, by)
    })
}

/// Computes a quantile of the errors while keeping only the errors near a sample's quantile.
/// Returns `None` if this shortcut does not apply, or if the quantile lies outside that window.
fn quantile_in_window(measure: &Measure, classes: &Classes, batch: &Batch) -> Option<MetricResult> {
    let share = match measure.metric().name {
        _ if batch.rows() < WORTH_SAMPLING || batch.cells() > batch.rows() || measure.by_row => {
            None
        }
        "median_absolute_error" => Some(0.5),
        "absolute_error_quantile" => measure.number("q"),
        _ => None,
    }?;
    // An odd step is less likely to coincide with a periodic pattern in the rows.
    let step = (batch.rows() >> 15).max(64) | 1;
    let margin = 2.0 / ((batch.rows() / step) as f64).sqrt();
    let results = |measures, batch: &Batch| {
        let mut accumulator = Accumulator::new(measures, classes.clone()).ok()?;
        accumulator.update(batch).and_then(|()| accumulator.result()).ok()
    };
    let end = |id: &str, share: f64| {
        let quantile = Measure::named("absolute_error_quantile").ok()?.with_id(id.into());
        let quantile = quantile.with("ignore", measure.argument("ignore")?.clone()).ok()?;
        quantile.with("q", Argument::Number(share.clamp(0.0, 1.0))).ok()
    };
    let ends = vec![end("low", share - margin)?, end("high", share + margin)?];
    let [
        MetricResult { value: Value::Scalar(low), .. },
        MetricResult { value: Value::Scalar(high), .. },
    ] = results(ends, &batch.every(step))?[..]
    else {
        return None;
    };
    let mut narrowed = measure.clone();
    narrowed.window = Some([
        if share > margin { low } else { 0.0 },
        if share + margin < 1.0 { high } else { f64::INFINITY },
    ]);
    results(vec![narrowed], batch)?.pop().filter(|result| result.undefined.is_none())
}

/// Returns the sorted labels of the truth as classes, if they are needed to name the columns of a
/// matrix of predictions.
fn sorted_classes(accumulator: &Accumulator, batch: &Batch) -> Option<Result<Classes>> {
    let widths = batch.widths().ok()?;
    let columns = widths.predictions[1..].iter().flatten().copied().max()?;
    if accumulator.declared.rule() != Rule::Open || columns < 2 || widths.truth != 1 {
        return None;
    }
    // Scoring the truth against itself finds the labels as any metric would, respecting the
    // weights.
    let ignore = accumulator.measures()[0].argument("ignore").cloned().unwrap_or(Argument::None);
    let accuracy =
        Measure::named("accuracy").and_then(|accuracy| accuracy.with("ignore", ignore)).ok()?;
    let mut finder = Accumulator::new(vec![accuracy], Classes::new(None, None).ok()?).ok()?;
    let response = Some(Column { name: batch.truth.name, ..batch.truth });
    if let Err(error) =
        finder.update(&Batch { predictions: [response, None, None, None], query: None, ..*batch })
    {
        return Some(Err(error));
    }
    let mut labels = finder.classes().labels().to_vec();
    labels.sort_unstable();
    let is_column =
        |label: &Label| matches!(label, Label::Int(i) if (0..columns as i128).contains(i));
    if labels.iter().all(is_column) {
        return None;
    }
    Some(if labels.len() == columns {
        Classes::new(Some(labels), accumulator.declared.stated_positive().cloned())
    } else {
        Err(Error::Classes(format!(
            "the predictions have {columns} columns but {} holds {} classes ({}); pass classes= to \
             say which class each column stands for",
            batch.truth.name,
            labels.len(),
            list(&labels)
        )))
    })
}
