//! Metrics of predicted labels, all read from confusion counts.

use super::parameters::{AVERAGE, THRESHOLD, ZERO_DIVISION, averaged_aliases};
use crate::data::list;
use crate::metrics::reading::Reading;
use crate::metrics::states::{Confusion, Counts};
use crate::metrics::{Alias, Argument, Choice, Direction, Metric, Parameter, Value};
use crate::numeric::{Sum, unit_scale};
use crate::{Error, Result};

/// A dense matrix of more classes would take over 5 GB.
const MAX_MATRIX_CLASSES: usize = 25_000;

const COUNTED: Metric =
    Metric { parameters: &[THRESHOLD], reads: &[Confusion::margins], ..Metric::SCORE };
const AVERAGED: Metric = Metric { parameters: &[AVERAGE, ZERO_DIVISION, THRESHOLD], ..COUNTED };

pub const METRICS: &[Metric] = &[
    Metric {
        name: "accuracy",
        about: "The share of rows whose label is predicted rightly.",
        aliases: &[Alias("classif.acc", &[])],
        formula: |r| {
            let all = Counts::pooled(&counts(r));
            Ok((all.tp / all.actual()).into())
        },
        ..COUNTED
    },
    Metric {
        name: "zero_one_loss",
        about: "The share of rows whose label is predicted wrongly.",
        aliases: &[Alias("classif.ce", &[])],
        direction: Direction::Lower,
        formula: |r| {
            let all = Counts::pooled(&counts(r));
            Ok((all.fn_ / all.actual()).into())
        },
        ..COUNTED
    },
    Metric {
        name: "precision",
        about: "The share of the rows predicted as a class that belong to it.",
        aliases: averaged_aliases!("precision"),
        formula: |r| averaged(r, "is never predicted", |c| (c.tp, c.predicted())),
        ..AVERAGED
    },
    Metric {
        name: "recall",
        about: "The share of the rows of a class that are predicted as it.",
        aliases: averaged_aliases!("recall"),
        formula: |r| averaged(r, "is not in the truth", |c| (c.tp, c.actual())),
        ..AVERAGED
    },
    Metric {
        name: "f1",
        about: "The harmonic mean of precision and recall.",
        aliases: averaged_aliases!("f1"),
        formula: |r| {
            averaged(r, "is neither in the truth nor predicted", |c| {
                (2.0 * c.tp, c.actual() + c.predicted())
            })
        },
        ..AVERAGED
    },
    Metric {
        name: "mcc",
        about: "The Matthews correlation of truth and prediction. Undefined if either is constant.",
        aliases: &[Alias("matthews_corrcoef", &[])],
        range: (-1.0, 1.0),
        formula: |r| {
            Ok(matthews(r)
                .unwrap_or_else(|| r.undefined("the truth or the prediction has one class"))
                .into())
        },
        ..COUNTED
    },
    Metric {
        name: "confusion_matrix",
        about: "Counts with a row for each true class and a column for each predicted one.",
        range: (0.0, f64::INFINITY),
        direction: Direction::Neither,
        returns: "NDArray[Any]",
        parameters: &[
            &Parameter {
                name: "normalize",
                choice: Choice::Word(&["true", "pred", "all", "none"]),
                default: Argument::None,
                about: "Divide by the total of each row, of each column, or of all cells.",
            },
            THRESHOLD,
        ],
        reads: &[Confusion::pairs],
        formula: confusion_matrix,
        ..COUNTED
    },
];

fn counts(r: &Reading) -> Vec<Counts> {
    r.state::<Confusion>(0).counts(r.classes.len())
}

/// A ratio of counts under the measure's `average`. `empty` says what a class of 0/0 is.
fn averaged(r: &Reading, empty: &str, ratio: impl Fn(&Counts) -> (f64, f64)) -> Result<Value> {
    let (counts, zero_division) = (counts(r), r.measure.number("zero_division"));
    let value = |counts: &Counts| {
        Some(ratio(counts)).filter(|ratio| ratio.1 > 0.0).map(|(a, b)| a / b).or(zero_division)
    };
    let classes = match r.measure.word("average") {
        Some("binary") => {
            let positive = r.classes.require_positive(r.measure.id())?;
            let absent = Counts { tn: r.weight, ..Counts::default() };
            let value = value(positive.map_or(&absent, |class| &counts[class as usize]));
            return Ok(value
                .unwrap_or_else(|| r.undefined(format!("the positive class {empty}")))
                .into());
        }
        Some("micro") => {
            let value = value(&Counts::pooled(&counts));
            return Ok(value.unwrap_or_else(|| r.undefined(format!("every class {empty}"))).into());
        }
        Some(_) => r.classes.order().into_iter().filter(|&class| counts[class].occurs()).collect(),
        None => r.classes.order(),
    };
    let average = r.measure.word("average");
    let weight =
        |class: usize| if average == Some("weighted") { counts[class].actual() } else { 1.0 };
    let mut undefined =
        classes.iter().filter(|&&c| value(&counts[c]).is_none() && weight(c) > 0.0).peekable();
    if undefined.peek().is_some() {
        let labels = list(undefined.map(|&class| &r.classes.labels()[class]));
        let treatment = if average.is_some() { "counts as 0 in the mean" } else { "is NaN" };
        r.undefined(format!("a class that {empty} {treatment} ({labels})"));
    }
    if average.is_none() {
        return Ok(classes
            .iter()
            .map(|&class| value(&counts[class]).unwrap_or(f64::NAN))
            .collect::<Vec<_>>()
            .into());
    }
    let terms = classes.iter().map(|&class| (value(&counts[class]).unwrap_or(0.0), weight(class)));
    let terms: Vec<_> = terms.filter(|term| !term.0.is_nan()).collect();
    Ok((Sum::of(terms.iter().map(|term| term.0 * term.1))
        / Sum::of(terms.iter().map(|term| term.1)))
    .into())
}

/// Summed class by class, so that no two large squares are subtracted.
fn matthews(r: &Reading) -> Option<f64> {
    let (counts, scale) = (counts(r), unit_scale(r.weight));
    let total = |term: fn(&Counts) -> [f64; 2]| {
        Sum::of(counts.iter().map(term).map(|[a, b]| (a * scale) * (b * scale)))
    };
    let several =
        |margin: fn(&Counts) -> f64| counts.iter().filter(|c| margin(c) > 0.0).count() > 1;
    let covariance = total(|c| [c.tp, c.tn]) - total(|c| [c.fp, c.fn_]);
    let spreads = total(|c| [c.actual(), c.fp + c.tn]) * total(|c| [c.predicted(), c.fn_ + c.tn]);
    (several(Counts::actual) && several(Counts::predicted))
        .then(|| (covariance / spreads.sqrt()).clamp(-1.0, 1.0))
}

fn confusion_matrix(r: &Reading) -> Result<Value> {
    let (side, normalize) = (r.classes.len(), r.measure.word("normalize"));
    if side > MAX_MATRIX_CLASSES {
        return Err(Error::Classes(format!(
            "a confusion matrix holds at most {MAX_MATRIX_CLASSES} classes, and there are {side}"
        )));
    }
    let (counts, order) = (counts(r), r.classes.order());
    let mut places = vec![0; side];
    order.iter().enumerate().for_each(|(place, &class)| places[class] = place);
    let mut values = vec![0.0; side * side];
    for (truth, predicted, weight) in r.state::<Confusion>(0).cells() {
        values[places[truth] * side + places[predicted]] = weight;
    }
    if let Some(normalize) = normalize {
        for (at, value) in values.iter_mut().enumerate() {
            let total = match normalize {
                "true" => counts[order[at / side]].actual(),
                "pred" => counts[order[at % side]].predicted(),
                _ => r.weight,
            };
            *value = if total > 0.0 {
                *value / total
            } else {
                r.undefined("a class has no rows to divide by")
            };
        }
    }
    Ok(Value::Array { values, shape: vec![side, side], whole: !r.weighted && normalize.is_none() })
}
