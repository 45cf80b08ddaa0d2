//! Reads confusion counts for the formulas: which classes take part, and how they are averaged.

use crate::data::{Label, list};
use crate::metrics::Value;
use crate::metrics::reading::{Reading, weighted_mean};
use crate::metrics::states::{Binned, Confusion, Counts, Multilabel};
use crate::{Error, Result};

/// A rate: a function from a class's counts to a numerator and a denominator, and the words that
/// describe a class for which it is 0/0.
#[derive(Clone, Copy)]
pub struct Ratio<'a>(pub &'a dyn Fn(&Counts) -> (f64, f64), pub &'static str);

/// Returns the counts of every class or label, by number.
pub fn counts(r: &Reading) -> Vec<Counts> {
    match r.state_if::<Multilabel>(0) {
        Some(state) => state.by_label(),
        None => r.state::<Confusion>(0).counts(r.classes.len()),
    }
}

/// Returns the counts of the positive class. Fails unless there are two classes.
pub fn positive_counts(r: &Reading) -> Result<Counts> {
    let positive = r.classes.require_positive(r.measure.id())?;
    Ok(positive
        .map_or(Counts { tn: r.weight, ..Counts::default() }, |class| counts(r)[class as usize]))
}

/// Returns the classes in `labels=` with their counts. Without that parameter it returns all
/// classes, or only those that occur if `occurring` is set.
pub fn selected(r: &Reading, occurring: bool) -> Result<Vec<(Label, Counts)>> {
    let counts = counts(r);
    let Some(labels) = r.measure.labels("labels") else {
        let order = if r.is_multilabel() { (0..counts.len()).collect() } else { r.classes.order() };
        // The ignored label can still be predicted, which only counts as a miss for the true class.
        let takes_part = |class: usize| counts[class].occurs() && !r.is_ignored(class);
        // As in scikit-learn, every label of a multilabel truth counts. Image masks are the
        // exception.
        let takes_all = !occurring || (r.is_multilabel() && !r.measure.metric().cellwise);
        let taken = order.into_iter().filter(|&class| takes_all || takes_part(class));
        return Ok(taken.map(|class| (r.label(class), counts[class])).collect());
    };
    let find = |label: &Label| {
        let found = if r.is_multilabel() {
            (0..counts.len()).find(|&column| r.label(column) == *label)
        } else {
            r.classes.code(label).map(|class| class as usize)
        };
        if found.is_none()
            && (r.is_multilabel() || label.is_text() != r.label(counts.len() - 1).is_text())
        {
            return Err(Error::Classes(format!(
                "labels= holds {label}, which cannot be one of the classes"
            )));
        }
        Ok((
            label.clone(),
            found.map_or(Counts { tn: r.weight, ..Counts::default() }, |class| counts[class]),
        ))
    };
    labels.iter().map(find).collect()
}

pub fn pooled(classes: &[(Label, Counts)]) -> Counts {
    Counts::pooled(&classes.iter().map(|class| class.1).collect::<Vec<_>>())
}

impl Ratio<'_> {
    /// Returns the rate. For 0/0 it returns the measure's `zero_division`, or `None` if that is not
    /// set.
    fn of(&self, r: &Reading, counts: &Counts) -> Option<f64> {
        let (numerator, denominator) = (self.0)(counts);
        if denominator > 0.0 {
            Some(numerator / denominator)
        } else {
            r.measure.number("zero_division")
        }
    }

    fn single(&self, r: &Reading, counts: &Counts, subject: &str) -> f64 {
        self.of(r, counts).unwrap_or_else(|| r.undefined(format!("{subject} {}", self.1)))
    }

    /// Returns the rate as the measure's `average` and `thresholds` ask.
    pub fn read(&self, r: &Reading) -> Result<Value> {
        match r.measure.numbers("thresholds") {
            Some(thresholds) => {
                let counts = r.state::<Binned>(0).counts_at(thresholds);
                Ok(counts
                    .iter()
                    .map(|at| self.single(r, at, "at some threshold the positive class"))
                    .collect::<Vec<_>>()
                    .into())
            }
            None => self.averaged(r, r.measure.word("average")),
        }
    }

    pub fn averaged(&self, r: &Reading, average: Option<&str>) -> Result<Value> {
        let mean = |terms: &mut dyn Iterator<Item = (Option<f64>, f64)>| {
            weighted_mean(
                terms
                    .map(|(value, weight)| (value.unwrap_or(0.0), weight))
                    .filter(|term| !term.0.is_nan()),
            )
        };
        match average {
            Some("binary") => {
                return Ok(self.single(r, &positive_counts(r)?, "the positive class").into());
            }
            Some("micro") => {
                return Ok(self.single(r, &pooled(&selected(r, false)?), "every class").into());
            }
            Some("samples") => {
                let rows = r.state::<Multilabel>(0).by_row();
                if rows.iter().any(|row| self.of(r, &row.0).is_none()) {
                    r.undefined(format!(
                        "a row in which every label {} counts as 0 in the mean",
                        self.1
                    ));
                }
                return Ok(mean(
                    &mut rows.iter().map(|(counts, weight)| (self.of(r, counts), *weight)),
                )
                .into());
            }
            _ => {}
        }
        let classes = selected(r, average.is_some())?;
        let weight =
            |counts: &Counts| if average == Some("weighted") { counts.actual() } else { 1.0 };
        let mut undefined =
            classes.iter().filter(|(_, c)| self.of(r, c).is_none() && weight(c) > 0.0).peekable();
        if undefined.peek().is_some() {
            let treatment = if average.is_some() { "counts as 0 in the mean" } else { "is NaN" };
            r.undefined(format!(
                "a class that {} {treatment} ({})",
                self.1,
                list(undefined.map(|class| &class.0))
            ));
        }
        Ok(match average {
            None => classes
                .iter()
                .map(|(_, c)| self.of(r, c).unwrap_or(f64::NAN))
                .collect::<Vec<_>>()
                .into(),
            Some(_) if classes.iter().all(|(_, c)| weight(c) == 0.0) => r
                .measure
                .number("zero_division")
                .unwrap_or_else(|| r.undefined("none of the classes is in the truth"))
                .into(),
            Some(_) => mean(&mut classes.iter().map(|(_, c)| (self.of(r, c), weight(c)))).into(),
        })
    }
}
