//! Metrics that each class has against the rest, and that can be averaged over classes.

use super::counts::{Ratio, counts, pooled, positive_counts, selected};
use super::parameters::{
    AVERAGE, BETA, LABELS, THRESHOLD, THRESHOLDS, ZERO_DIVISION, aliases, averaged_aliases,
};
use crate::data::Label;
use crate::metrics::reading::{Reading, weighted_mean};
use crate::metrics::states::{Confusion, Counts};
use crate::metrics::{Alias, Argument, Choice, Direction, Metric, Parameter, Value};
use crate::{Error, Result};

const RATE: Metric = Metric {
    parameters: &[AVERAGE, LABELS, ZERO_DIVISION, THRESHOLD, THRESHOLDS],
    reads: &[Confusion::margins],
    ..Metric::SCORE
};
const ERROR_RATE: Metric = Metric { direction: Direction::Lower, ..RATE };
const COUNT: Metric = Metric { range: (0.0, f64::INFINITY), ..RATE };
const ERROR_COUNT: Metric = Metric { direction: Direction::Lower, ..COUNT };
/// The defaults for declaring a ratio that needs two classes of which one is positive.
const RATIO: Metric = Metric {
    range: (0.0, f64::INFINITY),
    parameters: &[THRESHOLD],
    reads: &[|request| Ok(Confusion::of_classes(request)?.binary(true))],
    ..Metric::SCORE
};

const UNPREDICTED: &str = "is never predicted";
const ABSENT: &str = "is not in the truth";
const UNSEEN: &str = "is neither in the truth nor predicted";
const ALL_TRUE: &str = "is all of the truth";
const ALL_PREDICTED: &str = "is always predicted";
const PRECISION: Ratio = Ratio(&|c| (c.tp, c.predicted()), UNPREDICTED);
const RECALL: Ratio = Ratio(&|c| (c.tp, c.actual()), ABSENT);
const JACCARD: Ratio = Ratio(&|c| (c.tp, c.tp + c.fp + c.fn_), UNSEEN);
const AVERAGE_OF_NONE: &Parameter = &Parameter { default: Argument::None, ..*AVERAGE };

pub const METRICS: &[Metric] = &[
    Metric {
        name: "precision",
        about: "The share of the rows predicted as a class that belong to it.",
        aliases: averaged_aliases!("precision", "classif.precision", "classif.ppv"),
        formula: |r| PRECISION.read(r),
        ..RATE
    },
    Metric {
        name: "recall",
        about: "The share of the rows of a class that are predicted as that class. Also called \
                sensitivity or the true positive rate.",
        aliases: averaged_aliases!(
            "recall",
            "sensitivity",
            "classif.recall",
            "classif.sensitivity",
            "classif.tpr"
        ),
        formula: |r| RECALL.read(r),
        ..RATE
    },
    Metric {
        name: "f1",
        about: "The F1 score: the harmonic mean of precision and recall.",
        aliases: averaged_aliases!("f1"),
        formula: |r| Ratio(&|c| f_score(c, 1.0), UNSEEN).read(r),
        ..RATE
    },
    Metric {
        name: "fbeta",
        about: "The F-beta score: the weighted harmonic mean of precision and recall.",
        parameters: &[BETA, AVERAGE, LABELS, ZERO_DIVISION, THRESHOLD, THRESHOLDS],
        formula: |r| Ratio(&|c| f_score(c, r.measure.value("beta")), UNSEEN).read(r),
        ..RATE
    },
    Metric {
        name: "jaccard",
        about: "The Jaccard index: the intersection of a class's true and predicted rows, divided \
                by their union.",
        aliases: averaged_aliases!("jaccard"),
        formula: |r| JACCARD.read(r),
        ..RATE
    },
    Metric {
        name: "mean_iou",
        about: "The mean intersection over union of the classes that occur. Each cell of an image \
                is a row.",
        parameters: &[LABELS, THRESHOLD],
        cellwise: true,
        formula: |r| JACCARD.averaged(r, Some("macro")),
        ..RATE
    },
    Metric {
        name: "specificity",
        about: "The share of the rows of other classes that are not predicted as the class. Also \
                called the true negative rate.",
        aliases: aliases!("classif.specificity", "classif.tnr"),
        formula: |r| Ratio(&|c| (c.tn, c.negatives()), ALL_TRUE).read(r),
        ..RATE
    },
    Metric {
        name: "npv",
        about: "The negative predictive value: the share of the rows not predicted as a class that \
                do not belong to it.",
        aliases: aliases!("negative_predictive_value", "classif.npv"),
        formula: |r| Ratio(&|c| (c.tn, c.rejected()), ALL_PREDICTED).read(r),
        ..RATE
    },
    Metric {
        name: "false_positive_rate",
        about: "The share of the rows of other classes that are predicted as the class: one minus \
                specificity.",
        aliases: aliases!("fpr", "classif.fpr"),
        formula: |r| Ratio(&|c| (c.fp, c.negatives()), ALL_TRUE).read(r),
        ..ERROR_RATE
    },
    Metric {
        name: "false_negative_rate",
        about: "The share of the rows of a class that are predicted as another class: one minus \
                recall.",
        aliases: aliases!("fnr", "classif.fnr"),
        formula: |r| Ratio(&|c| (c.fn_, c.actual()), ABSENT).read(r),
        ..ERROR_RATE
    },
    Metric {
        name: "false_discovery_rate",
        about: "The share of the rows predicted as a class that do not belong to it: one minus \
                precision.",
        aliases: aliases!("classif.fdr"),
        formula: |r| Ratio(&|c| (c.fp, c.predicted()), UNPREDICTED).read(r),
        ..ERROR_RATE
    },
    Metric {
        name: "false_omission_rate",
        about: "The share of the rows not predicted as a class that belong to it: one minus the \
                negative predictive value.",
        aliases: aliases!("classif.fomr"),
        formula: |r| Ratio(&|c| (c.fn_, c.rejected()), ALL_PREDICTED).read(r),
        ..ERROR_RATE
    },
    Metric {
        name: "selection_rate",
        about: "The share of the rows that are predicted as a class, whatever their truth. \
                Demographic parity compares it between slices.",
        direction: Direction::Neither,
        formula: |r| Ratio(&|c| (c.predicted(), c.actual() + c.negatives()), "has no rows").read(r),
        ..RATE
    },
    Metric {
        name: "true_positives",
        about: "The number, or total weight, of the rows correctly predicted as a class.",
        aliases: aliases!("classif.tp"),
        formula: |r| Ratio(&|c| (c.tp, 1.0), "").read(r),
        ..COUNT
    },
    Metric {
        name: "true_negatives",
        about: "The number, or total weight, of the rows correctly not predicted as a class.",
        aliases: aliases!("classif.tn"),
        formula: |r| Ratio(&|c| (c.tn, 1.0), "").read(r),
        ..COUNT
    },
    Metric {
        name: "false_positives",
        about: "The number, or total weight, of the rows incorrectly predicted as a class.",
        aliases: aliases!("classif.fp"),
        formula: |r| Ratio(&|c| (c.fp, 1.0), "").read(r),
        ..ERROR_COUNT
    },
    Metric {
        name: "false_negatives",
        about: "The number, or total weight, of the rows of a class that are predicted as another \
                class.",
        aliases: aliases!("classif.fn"),
        formula: |r| Ratio(&|c| (c.fn_, 1.0), "").read(r),
        ..ERROR_COUNT
    },
    Metric {
        name: "balanced_accuracy",
        about: "The mean recall of the classes in the truth.",
        aliases: aliases!("mean_per_class_accuracy", "classif.bacc"),
        range: (-1.0, 1.0),
        parameters: &[
            &Parameter {
                name: "adjusted",
                choice: Choice::Flag,
                default: Argument::Flag(false),
                about: "Whether to rescale so that chance scores 0. Only then can the result be \
                        negative.",
            },
            THRESHOLD,
        ],
        reads: &[Confusion::of_classes],
        formula: |r| {
            let recalls: Vec<f64> =
                counts(r).iter().filter(|c| c.actual() > 0.0).map(|c| c.tp / c.actual()).collect();
            let mean = weighted_mean(recalls.iter().map(|&recall| (recall, 1.0)));
            let chance = if r.measure.flag("adjusted") == Some(true) {
                1.0 / recalls.len() as f64
            } else {
                0.0
            };
            Ok(r.ratio(mean - chance, 1.0 - chance, "the truth has one class").into())
        },
        ..RATE
    },
    Metric {
        name: "positive_likelihood_ratio",
        about: "Recall divided by the false positive rate.",
        formula: |r| Ok(likelihood_ratio(r, |c| (c.tp, c.fp))?.into()),
        ..RATIO
    },
    Metric {
        name: "negative_likelihood_ratio",
        about: "The false negative rate divided by specificity.",
        direction: Direction::Lower,
        formula: |r| Ok(likelihood_ratio(r, |c| (c.fn_, c.tn))?.into()),
        ..RATIO
    },
    Metric {
        name: "class_likelihood_ratios",
        about: "The positive and the negative likelihood ratio.",
        direction: Direction::Neither,
        returns: "tuple[float, float]",
        formula: |r| {
            let ratios =
                [likelihood_ratio(r, |c| (c.tp, c.fp))?, likelihood_ratio(r, |c| (c.fn_, c.tn))?];
            Ok(Value::Tuple(ratios.map(Value::from).into()))
        },
        ..RATIO
    },
    Metric {
        name: "diagnostic_odds_ratio",
        about: "The odds of a positive prediction for a positive row, divided by those for a \
                negative row.",
        aliases: aliases!("classif.dor"),
        formula: |r| {
            let c = positive_counts(r)?;
            Ok(match c.fp.min(c.fn_) {
                0.0 => r.undefined("there are no false positives or no false negatives"),
                _ => (c.tp / c.fp) * (c.tn / c.fn_),
            }
            .into())
        },
        ..RATIO
    },
    Metric {
        name: "classif.fbeta",
        about: "The F-beta score as in mlr3. Unlike `fbeta`, it is undefined if precision or \
                recall is undefined.",
        range: (0.0, 1.0),
        parameters: &[BETA, THRESHOLD],
        formula: |r| {
            let c = positive_counts(r)?;
            let reason = "the positive class is not in the truth or never predicted";
            let (numerator, denominator) = f_score(&c, r.measure.value("beta"));
            let is_defined = c.actual().min(c.predicted()) > 0.0;
            Ok(r.ratio(numerator, if is_defined { denominator } else { 0.0 }, reason).into())
        },
        ..RATIO
    },
    Metric {
        name: "precision_recall_fscore_support",
        about: "The precision, recall, F-beta score and support (total weight) of each class. With \
                an average, the support is None.",
        direction: Direction::Neither,
        range: (0.0, f64::INFINITY),
        returns: "tuple[Any, Any, Any, Any]",
        parameters: &[BETA, AVERAGE_OF_NONE, LABELS, ZERO_DIVISION, THRESHOLD],
        formula: |r| {
            let average = r.measure.word("average");
            let mut values = three_scores(r, average, r.measure.value("beta"))?;
            let supports: Vec<f64> =
                selected(r, false)?.iter().map(|class| class.1.actual()).collect();
            values.push(match average {
                None => Value::Array {
                    shape: vec![supports.len()],
                    values: supports,
                    whole: !r.weighted,
                },
                Some(_) => Value::None,
            });
            Ok(Value::Tuple(values))
        },
        ..RATE
    },
    Metric {
        name: "classification_report",
        about: "The precision, recall, F1 score and support of each class and on average, as a \
                dict that prints as a table.",
        direction: Direction::Neither,
        range: (0.0, f64::INFINITY),
        returns: "Report",
        parameters: &[
            LABELS,
            &Parameter {
                name: "target_names",
                about: "A name for each class, in the order of the classes.",
                default: Argument::None,
                ..*LABELS
            },
            ZERO_DIVISION,
            THRESHOLD,
        ],
        formula: report,
        ..RATE
    },
];

/// Returns the numerator and the denominator of the F-beta score.
pub(super) fn f_score(c: &Counts, beta: f64) -> (f64, f64) {
    let (of_recall, of_precision) = if beta.is_finite() { (beta * beta, 1.0) } else { (1.0, 0.0) };
    ((of_recall + of_precision) * c.tp, of_recall * c.actual() + of_precision * c.predicted())
}

/// Returns how many times likelier a prediction is for a positive row than for a negative one.
fn likelihood_ratio(r: &Reading, prediction: fn(&Counts) -> (f64, f64)) -> Result<f64> {
    let c = positive_counts(r)?;
    let (of_positives, of_negatives) = prediction(&c);
    Ok(match c.actual().min(of_negatives) {
        0.0 => {
            r.undefined("the truth has no positive rows, or no negative row got that prediction")
        }
        _ => (of_positives / c.actual()) / (of_negatives / c.negatives()),
    })
}

fn three_scores(r: &Reading, average: Option<&str>, beta: f64) -> Result<Vec<Value>> {
    [PRECISION, RECALL, Ratio(&|c| f_score(c, beta), UNSEEN)]
        .iter()
        .map(|ratio| ratio.averaged(r, average))
        .collect()
}

fn report(r: &Reading) -> Result<Value> {
    let text = |name: &str| Label::Text(name.into());
    let line = |scores: Vec<Value>, support: f64| {
        let names = ["precision", "recall", "f1-score", "support"].map(text);
        Value::Record(names.into_iter().zip(scores.into_iter().chain([support.into()])).collect())
    };
    let classes = selected(r, false)?;
    let columns = three_scores(r, None, 1.0)?;
    let names = r.measure.labels("target_names");
    if names.is_some_and(|names| names.len() != classes.len()) {
        return Err(Error::Classes(format!(
            "target_names= needs a name for each of the {} classes",
            classes.len()
        )));
    }
    let cell = |column: &Value, at: usize| match column {
        Value::Array { values, .. } => values[at].into(),
        other => other.clone(),
    };
    let by_class = classes.iter().enumerate().map(|(at, (label, counts))| {
        (
            names.map_or(label, |names| &names[at]).clone(),
            line(columns.iter().map(|column| cell(column, at)).collect(), counts.actual()),
        )
    });
    let (mut lines, all): (Vec<_>, _) = (by_class.collect(), pooled(&classes));
    let is_listed = r.measure.labels("labels").is_some();
    let mut averages = vec!["micro", "macro", "weighted"];
    if r.is_multilabel() && !is_listed {
        averages.push("samples");
    } else if !r.is_multilabel()
        && counts(r).iter().filter(|c| c.occurs()).count()
            == classes.iter().filter(|c| c.1.occurs()).count()
    {
        lines.push((text("accuracy"), (all.tp / all.actual()).into()));
        averages.remove(0);
    }
    for average in averages {
        lines.push((
            text(&format!("{average} avg")),
            line(three_scores(r, Some(average), 1.0)?, all.actual()),
        ));
    }
    Ok(Value::Report(lines))
}
