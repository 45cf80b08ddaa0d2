//! Metrics of probabilities, logits and margins that are sums of a loss for each row.

use super::class_losses::{BRIER, HINGE, IN_TOP_K, LOG_LOSS};
use super::parameters::{NORMALIZE, aliases};
use super::soft_losses::{self, SoftLoss};
use crate::Result;
use crate::metrics::reading::Reading;
use crate::metrics::states::{Confusion, Request, RowTerm, Slot, Source, Sums};
use crate::metrics::{Argument, Choice, Direction, Inputs, Metric, Parameter, Value};
use crate::numeric::Sum;

const LOG_LOSSES: Source = |request| Sums::of_classes(request, LOG_LOSS, Some(f64::EPSILON));
const ANY_LOG_LOSSES: Source =
    |request| loss_of_any_truth(request, LOG_LOSS, soft_losses::LOG_LOSS, f64::EPSILON);
const SKILL: Metric = Metric {
    inputs: Inputs::Probabilities,
    range: (f64::NEG_INFINITY, 1.0),
    parameters: &[],
    ..Metric::SCORE
};

/// Returns the defaults for declaring the mean of a per-row loss.
const fn mean_of(source: &'static [Source]) -> Metric {
    Metric {
        inputs: Inputs::Probabilities,
        reads: source,
        row_loss: Some(source[0]),
        formula: |r| {
            if r.is_multilabel() {
                r.normalized(r.state::<Sums>(0).mean(r.weight) * r.weight, r.weight)
            } else {
                r.normalized(r.total(0), r.weight)
            }
        },
        ..Metric::LOSS
    }
}

pub const METRICS: &[Metric] = &[
    Metric {
        name: "log_loss",
        about: "The mean of -ln(probability of the true class). For a multilabel truth, it is the \
                mean loss of the labels. Probabilities are clipped at float64's epsilon; logits \
                are not.",
        aliases: aliases!("cross_entropy"),
        parameters: &[NORMALIZE],
        takes_soft_labels: true,
        ..mean_of(&[ANY_LOG_LOSSES])
    },
    Metric {
        name: "perplexity",
        about: "The exponential of `log_loss`. Each token of a batch of texts is a row.",
        range: (1.0, f64::INFINITY),
        parameters: &[],
        cellwise: true,
        row_loss: None,
        takes_soft_labels: true,
        formula: |r| Ok(r.state::<Sums>(0).mean(r.weight).exp().into()),
        ..mean_of(&[ANY_LOG_LOSSES])
    },
    Metric {
        name: "brier",
        about: "The Brier score: the mean squared distance between the predicted probabilities and \
                the true class.",
        aliases: aliases!("brier_score_loss"),
        range: (0.0, 2.0),
        parameters: &[&Parameter {
            name: "scale_by_half",
            choice: Choice::Flag,
            default: Argument::word("auto"),
            about: "Whether to halve the sum over classes. By default it is halved only for two \
                    classes, as is customary.",
        }],
        takes_soft_labels: true,
        ..mean_of(&[|request| {
            let factor = brier_factor(request, request.measure.flag("scale_by_half"))?;
            loss_of_any_truth(request, BRIER, soft_losses::BRIER, factor)
        }])
    },
    Metric {
        name: "d2_log_loss",
        about: "The share of the log loss that is explained, compared with always predicting the \
                class frequencies. Undefined if the truth has one class.",
        reads: &[LOG_LOSSES, Confusion::supports],
        formula: |r| explained(r, 1.0, |share| -share * share.ln()),
        ..SKILL
    },
    Metric {
        name: "d2_brier",
        about: "The share of the Brier score that is explained, compared with always predicting \
                the class frequencies. Undefined if the truth has one class.",
        reads: &[|request| brier(request, None), Confusion::supports],
        formula: |r| {
            explained(r, if r.classes.len() == 2 { 2.0 } else { 1.0 }, |share| {
                share * (1.0 - share)
            })
        },
        ..SKILL
    },
    Metric {
        name: "hinge_loss",
        about: "The mean hinge loss: how far the margin of the true class falls short of 1.",
        inputs: Inputs::Scores,
        ..mean_of(&[|request| Sums::of_classes(request, HINGE, None)])
    },
    Metric {
        name: "top_k_accuracy",
        about: "The share of rows whose true class is among the k highest scores. In a tie, the \
                last column ranks first.",
        inputs: Inputs::Scores,
        range: (0.0, 1.0),
        direction: Direction::Higher,
        parameters: &[
            &Parameter {
                name: "k",
                choice: Choice::Count(1 << 40),
                default: Argument::Number(2.0),
                about: "How many of the highest-scoring classes count.",
            },
            NORMALIZE,
        ],
        ..mean_of(&[|request| {
            let slot = Sums::of_classes(request, IN_TOP_K, request.measure.number("k"))?;
            let k = request.measure.value("k");
            if slot.key.input == (crate::metrics::Kind::Score, 1) && k == 1.0 {
                Err(request.refuse(
                    "with k=1 cannot tell where one column of scores turns positive; pass prob= \
                     or logits=",
                ))
            } else {
                Ok(slot)
            }
        }])
    },
    Metric {
        name: "classif.logloss",
        about: "The log loss as in mlr3, with probabilities clipped at 1e-15.",
        ..mean_of(&[|request| Sums::of_classes(request, LOG_LOSS, Some(1e-15))])
    },
    Metric {
        name: "classif.bbrier",
        about: "The Brier score of two classes, as in mlr3.",
        range: (0.0, 1.0),
        ..mean_of(&[|request| Ok(brier(request, Some(true))?.binary(true))])
    },
    Metric {
        name: "classif.mbrier",
        about: "The Brier score summed over the classes, as in mlr3. It is never halved, even for \
                two classes.",
        range: (0.0, 2.0),
        ..mean_of(&[|request| brier(request, Some(false))])
    },
];

/// Creates the state for a loss that accepts class labels, soft labels or a multilabel truth.
fn loss_of_any_truth(
    request: &Request,
    plain: RowTerm,
    soft: SoftLoss,
    parameter: f64,
) -> Result<Slot> {
    match (request.widths.shares, request.widths.truth) {
        (Some(_), _) => Sums::of_shares(request, soft.of_shares, parameter),
        (None, 1) => Sums::of_classes(request, plain, Some(parameter)),
        (None, _) => Sums::of_labels(request, soft.of_labels, parameter),
    }
}

fn brier_factor(request: &Request, halved: Option<bool>) -> Result<f64> {
    let is_of_two_classes = request.first_of(BRIER.kinds)?.1 <= 2 || request.widths.truth > 1;
    Ok(if halved.unwrap_or(is_of_two_classes) { 0.5 } else { 1.0 })
}

fn brier(request: &Request, halved: Option<bool>) -> Result<Slot> {
    Sums::of_classes(request, BRIER, Some(brier_factor(request, halved)?))
}

/// Returns `1 - factor * mean loss / baseline loss`, where the baseline loss is the sum of
/// `baseline(share)` over the classes.
fn explained(r: &Reading, factor: f64, baseline: fn(f64) -> f64) -> Result<Value> {
    let counts = r.state::<Confusion>(1).counts(r.classes.len());
    let shares: Vec<f64> =
        counts.iter().map(|c| c.actual() / r.weight).filter(|&share| share > 0.0).collect();
    let constant = if shares.len() > 1 { Sum::of(shares.into_iter().map(baseline)) } else { 0.0 };
    Ok((1.0 - r.ratio(factor * r.total(0) / r.weight, constant, "the truth has one class")).into())
}
