//! Metrics of predicted labels that take all classes together.

use super::costs;
use super::counts::{counts, selected};
use super::parameters::{LABELS, NORMALIZE, THRESHOLD, aliases};
use crate::metrics::input::{Block, Kind, Scratch};
use crate::metrics::reading::Reading;
use crate::metrics::states::{Confusion, Counts, Multilabel, Request, RowTerm, Slot, Sums};
use crate::metrics::{Alias, Argument, Choice, Direction, Metric, Parameter, Value};
use crate::numeric::simd;
use crate::numeric::{Sum, unit_scale};
use crate::{Error, Result};

/// A dense matrix of more classes would take over 5 GB.
const MAX_MATRIX_CLASSES: usize = 25_000;

const COUNTED: Metric =
    Metric { parameters: &[THRESHOLD], reads: &[Confusion::margins], ..Metric::SCORE };
const AGREEMENT: Metric = Metric { range: (-1.0, 1.0), reads: &[Confusion::of_classes], ..COUNTED };
const TABLE: Metric = Metric {
    range: (0.0, f64::INFINITY),
    direction: Direction::Neither,
    returns: "NDArray[Any]",
    ..COUNTED
};
const AMONG: Parameter = Parameter {
    about: "The classes to use, in order. Rows with any other class are left out.",
    default: Argument::None,
    ..*LABELS
};
const CONSTANT: &str = "the truth or the prediction has one class";

pub const METRICS: &[Metric] = &[
    Metric {
        name: "accuracy",
        about: "The share of rows that are predicted correctly. In a multilabel truth, a row \
                counts only if all its labels are correct.",
        aliases: aliases!("classif.acc"),
        parameters: &[NORMALIZE, THRESHOLD],
        row_loss: Some(|request| {
            marks(request, |block, kind, cut, out, scratch| {
                mark(block, kind, cut, out, scratch, true)
            })
        }),
        formula: |r| {
            let [right, wrong] = right_and_wrong(r);
            r.normalized(right, right + wrong)
        },
        ..COUNTED
    },
    Metric {
        name: "zero_one_loss",
        about: "The share of rows that are predicted incorrectly: one minus accuracy.",
        aliases: aliases!("classif.ce"),
        direction: Direction::Lower,
        parameters: &[NORMALIZE, THRESHOLD],
        row_loss: Some(|request| {
            marks(request, |block, kind, cut, out, scratch| {
                mark(block, kind, cut, out, scratch, false)
            })
        }),
        formula: |r| {
            let [right, wrong] = right_and_wrong(r);
            r.normalized(wrong, right + wrong)
        },
        ..COUNTED
    },
    Metric {
        name: "hamming_loss",
        about: "The share of labels that are predicted incorrectly.",
        direction: Direction::Lower,
        formula: |r| {
            let c = Counts::pooled(&counts(r));
            Ok(if r.is_multilabel() {
                (c.fp + c.fn_) / (c.actual() + c.negatives())
            } else {
                c.fn_ / c.actual()
            }
            .into())
        },
        ..COUNTED
    },
    Metric {
        name: "mcc",
        about: "The Matthews correlation coefficient of the truth and the prediction. Undefined if \
                either is constant.",
        aliases: aliases!("matthews_corrcoef"),
        formula: |r| Ok(matthews(&counts(r)).unwrap_or_else(|| r.undefined(CONSTANT)).into()),
        ..AGREEMENT
    },
    Metric {
        name: "classif.mcc",
        about: "The Matthews correlation coefficient as in mlr3. Where `mcc` is undefined it gives \
                0, and still warns.",
        formula: |r| {
            let value = matthews(&counts(r));
            if value.is_none() {
                r.undefined(format!("{CONSTANT}, which counts as 0"));
            }
            Ok(value.unwrap_or(0.0).into())
        },
        ..AGREEMENT
    },
    Metric {
        name: "cohen_kappa",
        about: "Cohen's kappa: the agreement of the truth and the prediction beyond chance. \
                Undefined if both hold only the same single class.",
        parameters: &[
            &Parameter {
                name: "weights",
                choice: Choice::Word(&["linear", "quadratic", "none"]),
                default: Argument::None,
                about: "How the penalty for a mistake grows with the distance between the two \
                        classes in their order.",
            },
            &AMONG,
            THRESHOLD,
        ],
        reads: &[|request| {
            match (request.measure.word("weights"), request.measure.labels("labels")) {
                (None, None) => Confusion::of_classes(request),
                _ => Confusion::pairs(request),
            }
        }],
        formula: kappa,
        ..AGREEMENT
    },
    Metric {
        name: "mean_cost",
        about: "The mean cost of the predictions, given a cost for each pair of true and predicted \
                class.",
        aliases: &[Alias("classif.costs", &[("rows", Argument::word("predicted"))])],
        range: (f64::NEG_INFINITY, f64::INFINITY),
        direction: Direction::Lower,
        parameters: &[costs::COSTS, costs::ROWS, NORMALIZE, THRESHOLD],
        reads: &[Confusion::pairs],
        formula: |r| r.normalized(costs::total(r, cells(r))?, r.weight),
        ..COUNTED
    },
    Metric {
        name: "confusion_matrix",
        about: "The confusion matrix, with a row for each true class and a column for each \
                predicted class.",
        parameters: &[
            &Parameter {
                name: "normalize",
                choice: Choice::Word(&["true", "pred", "all", "none"]),
                default: Argument::None,
                about: "Whether to divide by the total of each row, of each column, or of all \
                        cells.",
            },
            &AMONG,
            THRESHOLD,
        ],
        reads: &[Confusion::pairs],
        formula: confusion_matrix,
        ..TABLE
    },
    Metric {
        name: "multilabel_confusion_matrix",
        about: "A 2 x 2 confusion matrix for each class or label against the rest.",
        parameters: &[LABELS, THRESHOLD],
        formula: |r| {
            let classes = selected(r, false)?;
            let values = classes.iter().flat_map(|(_, c)| [c.tn, c.fp, c.fn_, c.tp]).collect();
            Ok(Value::Array { values, shape: vec![classes.len(), 2, 2], whole: !r.weighted })
        },
        ..TABLE
    },
];

/// Creates the state for a term that compares each row's true and predicted label. The term's
/// parameter is the threshold, or NaN if there is none.
fn marks(
    request: &Request,
    per_row: fn(&Block, Kind, f64, &mut [f64], &mut Scratch),
) -> Result<Slot> {
    let threshold = request.measure.number("threshold");
    let kinds: &[Kind] = match threshold {
        Some(_) => &[Kind::Prob, Kind::Logits, Kind::Score],
        None => &[Kind::Response, Kind::Prob, Kind::Logits],
    };
    let slot = Sums::of_classes(
        request,
        RowTerm::new("marks", kinds, per_row),
        threshold.or(Some(f64::NAN)),
    )?;
    Ok(slot.binary(threshold.is_some()))
}

/// Writes 1 for each row whose correctness equals `right`, and 0 for the others.
fn mark(
    block: &Block,
    kind: Kind,
    threshold: f64,
    out: &mut [f64],
    scratch: &mut Scratch,
    right: bool,
) {
    let predicted =
        block.predicted_classes(kind, Some(threshold).filter(|cut| !cut.is_nan()), scratch);
    simd::map2(block.truth_classes, predicted, out, |truth, predicted| {
        f64::from(u8::from((truth == predicted) == right))
    });
}

/// Returns the weight of the rows that are predicted correctly, and of the other rows.
fn right_and_wrong(r: &Reading) -> [f64; 2] {
    if let Some(multilabel) = r.state_if::<Multilabel>(0) {
        return multilabel.right_and_wrong();
    }
    let all = Counts::pooled(&counts(r));
    [all.tp, all.fn_]
}

/// Returns the Matthews correlation, or `None` if either side is constant. It sums class by class,
/// so that no two large squares are subtracted.
pub(super) fn matthews(counts: &[Counts]) -> Option<f64> {
    let scale = unit_scale(counts[0].actual() + counts[0].negatives());
    let total = |term: fn(&Counts) -> [f64; 2]| {
        Sum::of(counts.iter().map(term).map(|[a, b]| (a * scale) * (b * scale)))
    };
    let several =
        |margin: fn(&Counts) -> f64| counts.iter().filter(|c| margin(c) > 0.0).count() > 1;
    let covariance = total(|c| [c.tp, c.tn]) - total(|c| [c.fp, c.fn_]);
    let spreads = total(|c| [c.actual(), c.negatives()]) * total(|c| [c.predicted(), c.rejected()]);
    (several(Counts::actual) && several(Counts::predicted))
        .then(|| (covariance / spreads.sqrt()).clamp(-1.0, 1.0))
}

/// Returns the (truth, prediction, weight) of each pair that occurs, with classes numbered in
/// output order.
fn cells(r: &Reading) -> impl Iterator<Item = (usize, usize, f64)> {
    let order: Vec<Option<usize>> = match r.measure.labels("labels") {
        Some(labels) => {
            labels.iter().map(|label| r.classes.code(label).map(|class| class as usize)).collect()
        }
        None => r.classes.order().into_iter().map(Some).collect(),
    };
    let mut places = vec![None; r.classes.len()];
    for (place, class) in order.into_iter().enumerate() {
        if let Some(class) = class {
            places[class] = Some(place);
        }
    }
    r.state::<Confusion>(0).cells().into_iter().filter_map(move |(truth, predicted, weight)| {
        Some((places[truth]?, places[predicted]?, weight))
    })
}

/// Returns the counts of each class over the rows in [`cells`], and the weight of those rows.
fn margins(r: &Reading) -> Result<(Vec<Counts>, f64)> {
    let mut classes: Vec<Counts> = selected(r, false)?.into_iter().map(|class| class.1).collect();
    if r.measure.labels("labels").is_none() {
        return Ok((classes, r.weight));
    }
    classes.fill(Counts::default());
    for (truth, predicted, weight) in cells(r) {
        if truth == predicted {
            classes[truth].tp += weight;
        } else {
            classes[truth].fn_ += weight;
            classes[predicted].fp += weight;
        }
    }
    let total = Sum::of(classes.iter().map(Counts::actual));
    classes.iter_mut().for_each(|c| c.tn = (total - c.actual() - c.fp).max(0.0));
    Ok((classes, total))
}

fn kappa(r: &Reading) -> Result<Value> {
    let (classes, total) = margins(r)?;
    let shares = classes.iter().map(|c| (c.actual() / total, c.predicted() / total));
    let distance = |power: i32| {
        Sum::of(cells(r).map(|(a, b, weight)| (a.abs_diff(b) as f64).powi(power) * weight))
    };
    let (observed, by_chance) = match r.measure.word("weights") {
        None => {
            let unlike = classes.iter().map(|c| c.actual() / total * (c.rejected() / total));
            (Sum::of(classes.iter().map(|c| c.fn_)), Sum::of(unlike))
        }
        // The distance between two classes is the number of boundaries in the order that separate
        // them.
        Some("linear") => {
            let below = shares.take(classes.len() - 1).scan((0.0, 0.0), |below, share| {
                *below = (below.0 + share.0, below.1 + share.1);
                Some(below.0 * (1.0 - below.1) + below.1 * (1.0 - below.0))
            });
            (distance(1), Sum::of(below))
        }
        Some(_) => {
            let moments = |side: fn((f64, f64)) -> f64| {
                let placed = || {
                    shares.clone().map(side).enumerate().map(|(place, share)| (place as f64, share))
                };
                let mean = Sum::of(placed().map(|(place, share)| place * share));
                (mean, Sum::of(placed().map(|(place, share)| (place - mean).powi(2) * share)))
            };
            let (truth, predicted) = (moments(|share| share.0), moments(|share| share.1));
            (distance(2), truth.1 + predicted.1 + (truth.0 - predicted.0).powi(2))
        }
    };
    Ok(match classes.iter().filter(|c| c.occurs()).count() {
        0 => r.undefined("no row has its truth and its prediction in labels="),
        1 => r.undefined("the truth and the prediction are one and the same class"),
        _ => (1.0 - observed / total / by_chance).max(-1.0),
    }
    .into())
}

fn confusion_matrix(r: &Reading) -> Result<Value> {
    let (classes, total) = margins(r)?;
    let normalize = r.measure.word("normalize");
    let side = classes.len();
    if side > MAX_MATRIX_CLASSES {
        return Err(Error::Classes(format!(
            "a confusion matrix holds at most {MAX_MATRIX_CLASSES} classes, and there are {side}; \
             pass labels= to select some"
        )));
    }
    crate::memory::require(8 * side * side)?;
    let mut values = vec![0.0; side * side];
    cells(r).for_each(|(truth, predicted, weight)| values[truth * side + predicted] = weight);
    if let Some(normalize) = normalize {
        for (at, value) in values.iter_mut().enumerate() {
            let total = match normalize {
                "true" => classes[at / side].actual(),
                "pred" => classes[at % side].predicted(),
                _ => total,
            };
            *value = r.ratio(*value, total, "a class has no rows to divide by");
        }
    }
    Ok(Value::Array { values, shape: vec![side, side], whole: !r.weighted && normalize.is_none() })
}
