//! Metrics of how well scores put the positives first.

use super::parameters::RANK_AVERAGE;
use crate::metrics::order::Swept;
use crate::metrics::reading::Reading;
use crate::metrics::states::Ranked;
use crate::metrics::{Alias, Argument, Inputs, Memory, Metric, Value};
use crate::numeric::{Sum, unit_scale};

const RANKED: Metric = Metric {
    inputs: Inputs::Scores,
    memory: Memory::Rows,
    parameters: &[RANK_AVERAGE],
    ..Metric::SCORE
};

pub const METRICS: &[Metric] = &[
    Metric {
        name: "roc_auc",
        about: "The area under the ROC curve: the chance that a positive outranks a negative, with \
                ties counting half. Undefined unless both occur.",
        aliases: &[
            Alias("roc_auc_ovr", &[]),
            Alias("roc_auc_ovr_weighted", &[("average", Argument::word("weighted"))]),
        ],
        reads: &[Ranked::scores],
        fold: Some(|piece, _, out| {
            let (up, across) = (unit_scale(piece.positives), unit_scale(piece.negatives));
            out.push(piece.sum(|tp, fp| ((fp[1] - fp[0]) * across) * (tp[0] * up + tp[1] * up)));
        }),
        formula: |r| {
            Ok(over_classes(r, |swept| {
                let area = 2.0 * scaled(swept.positives) * scaled(swept.negatives);
                both_classes(swept).map(|()| (swept.total() / area).min(1.0))
            }))
        },
        ..RANKED
    },
    Metric {
        name: "average_precision",
        about: "The mean precision at the rank of each positive, without interpolation. Undefined \
                with no positives.",
        reads: &[Ranked::scores_of_positive],
        fold: Some(|piece, _, out| {
            out.push(piece.sum(|tp, fp| (tp[1] - tp[0]) * (tp[1] / (tp[1] + fp[1]))))
        }),
        formula: |r| {
            Ok(over_classes(r, |swept| {
                positives(swept).map(|()| (swept.total() / swept.positives).min(1.0))
            }))
        },
        ..RANKED
    },
];

/// A value, or what the ranking lacks.
type Defined<T> = Result<T, &'static str>;

fn scaled(total: f64) -> f64 {
    total * unit_scale(total)
}

fn positives(swept: &Swept) -> Defined<()> {
    if swept.positives > 0.0 { Ok(()) } else { Err("positive") }
}

fn both_classes(swept: &Swept) -> Defined<()> {
    if swept.negatives > 0.0 { positives(swept) } else { Err("negative") }
}

/// The value of the only ranking, or those of each class under the measure's `average`.
fn over_classes(r: &Reading, value: impl Fn(&Swept) -> Defined<f64>) -> Value {
    if let [only] = &r.swept[..] {
        return value(only)
            .unwrap_or_else(|lacking| r.undefined(format!("the truth has no {lacking} rows")))
            .into();
    }
    let of_class = |class: usize| {
        value(&r.swept[class]).unwrap_or_else(|lacking| {
            r.undefined(format!(
                "the truth has no {lacking} rows for the class {}",
                r.classes.labels()[class]
            ))
        })
    };
    let (classes, support) = (0..r.swept.len(), |class: usize| r.swept[class].positives);
    match r.measure.word("average") {
        None => classes.map(of_class).collect::<Vec<_>>().into(),
        Some("weighted") => {
            let present = classes.filter(|&class| support(class) > 0.0);
            (Sum::of(present.clone().map(|class| of_class(class) * support(class)))
                / Sum::of(present.map(support)))
            .into()
        }
        Some(_) => (Sum::of(classes.map(of_class)) / r.swept.len() as f64).into(),
    }
}
