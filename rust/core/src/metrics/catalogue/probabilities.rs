//! Metrics of probabilities, logits and margins that each row adds to on its own.

use super::class_losses::{BRIER, HINGE, IN_TOP_K, LOG_LOSS};
use super::parameters::{IGNORE, NORMALIZE, aliases};
use crate::Result;
use crate::metrics::reading::Reading;
use crate::metrics::states::{Confusion, Request, Slot, Source, Sums};
use crate::metrics::{Argument, Choice, Direction, Inputs, Metric, Parameter, Value};
use crate::numeric::Sum;

const LOG_LOSSES: Source = |request| Sums::of_classes(request, LOG_LOSS, Some(f64::EPSILON));
const SKILL: Metric = Metric {
    inputs: Inputs::Probabilities,
    range: (f64::NEG_INFINITY, 1.0),
    parameters: &[IGNORE],
    ..Metric::SCORE
};

/// The mean of a loss that each row has.
const fn mean_of(source: &'static [Source]) -> Metric {
    Metric {
        inputs: Inputs::Probabilities,
        reads: source,
        row_loss: Some(source[0]),
        formula: |r| r.normalized(r.total(0), r.weight),
        ..Metric::LOSS
    }
}

pub const METRICS: &[Metric] = &[
    Metric {
        name: "log_loss",
        about: "The mean of -ln(probability of the true class). Probabilities are clipped at \
                float64's epsilon; logits are not.",
        aliases: aliases!("cross_entropy"),
        parameters: &[NORMALIZE, IGNORE],
        ..mean_of(&[LOG_LOSSES])
    },
    Metric {
        name: "perplexity",
        about: "The exponential of `log_loss`. Each token of a batch of texts is a row.",
        range: (1.0, f64::INFINITY),
        parameters: &[IGNORE],
        cellwise: true,
        row_loss: None,
        formula: |r| Ok((r.total(0) / r.weight).exp().into()),
        ..mean_of(&[LOG_LOSSES])
    },
    Metric {
        name: "brier",
        about: "The mean squared distance between the probabilities and the true class.",
        aliases: aliases!("brier_score_loss"),
        range: (0.0, 2.0),
        parameters: &[
            &Parameter {
                name: "scale_by_half",
                choice: Choice::Flag,
                default: Argument::word("auto"),
                about: "Halve the sum over classes. By default only for two classes, as is customary.",
            },
            IGNORE,
        ],
        ..mean_of(&[|request| brier(request, request.measure.flag("scale_by_half"))])
    },
    Metric {
        name: "d2_log_loss",
        about: "The share of the log loss of the class shares that is explained. Undefined for one class.",
        reads: &[LOG_LOSSES, Confusion::supports],
        formula: |r| explained(r, 1.0, |share| -share * share.ln()),
        ..SKILL
    },
    Metric {
        name: "d2_brier",
        about: "The same for the Brier score.",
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
        about: "The mean shortfall of the true class's margin from 1.",
        inputs: Inputs::Scores,
        ..mean_of(&[|request| Sums::of_classes(request, HINGE, None)])
    },
    Metric {
        name: "top_k_accuracy",
        about: "The share of rows whose true class is among the k highest scores; of a tie, the last column ranks first.",
        inputs: Inputs::Scores,
        range: (0.0, 1.0),
        direction: Direction::Higher,
        parameters: &[
            &Parameter {
                name: "k",
                choice: Choice::Count(1 << 40),
                default: Argument::Number(2.0),
                about: "How many classes count.",
            },
            NORMALIZE,
            IGNORE,
        ],
        ..mean_of(&[|request| {
            let (slot, k) = (
                Sums::of_classes(request, IN_TOP_K, request.measure.number("k"))?,
                request.measure.value("k"),
            );
            match slot.key.input == (crate::metrics::Kind::Score, 1) && k == 1.0 {
                true => Err(request.refuse("with k=1 cannot tell where one column of scores turns positive; pass prob= or logits=")),
                false => Ok(slot),
            }
        }])
    },
    Metric {
        name: "classif.logloss",
        about: "`log_loss` with probabilities clipped at 1e-15.",
        ..mean_of(&[|request| Sums::of_classes(request, LOG_LOSS, Some(1e-15))])
    },
    Metric {
        name: "classif.bbrier",
        about: "`brier` of two classes.",
        range: (0.0, 1.0),
        ..mean_of(&[|request| Ok(brier(request, Some(true))?.binary(true))])
    },
    Metric {
        name: "classif.mbrier",
        about: "`brier` summed over the classes, however many.",
        range: (0.0, 2.0),
        ..mean_of(&[|request| brier(request, Some(false))])
    },
];

fn brier(request: &Request, halved: Option<bool>) -> Result<Slot> {
    let halved = halved.unwrap_or(request.first_of(BRIER.kinds)?.1 <= 2);
    Sums::of_classes(request, BRIER, Some(if halved { 0.5 } else { 1.0 }))
}

/// One minus the mean loss, times `factor`, over the sum of `baseline(share)` over the classes.
fn explained(r: &Reading, factor: f64, baseline: fn(f64) -> f64) -> Result<Value> {
    let counts = r.state::<Confusion>(1).counts(r.classes.len());
    let shares: Vec<f64> =
        counts.iter().map(|c| c.actual() / r.weight).filter(|&share| share > 0.0).collect();
    let constant = if shares.len() > 1 { Sum::of(shares.into_iter().map(baseline)) } else { 0.0 };
    Ok((1.0 - r.ratio(factor * r.total(0) / r.weight, constant, "the truth has one class")).into())
}
