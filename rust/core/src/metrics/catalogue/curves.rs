//! The curves of a two-class ranking, and single points on them.

use super::parameters::{MAX_ERROR, SHARE};
use super::ranks::{RANKED, SCORE_FIRST, both_classes, or_undefined, positives};
use crate::Result;
use crate::metrics::input::Kind;
use crate::metrics::order::{Segment, Swept};
use crate::metrics::reading::Reading;
use crate::metrics::states::{Ranked, Source};
use crate::metrics::{Argument, Choice, Direction, Measure, Metric, Parameter, Value};
use crate::numeric::elementary::sigmoid;
use crate::numeric::simd::vectorized;
use crate::numeric::unit_scale;

/// The ranking for metrics that report thresholds. It prefers the same kind of prediction as
/// `threshold=`.
const THRESHOLDED: &[Source] =
    &[|request| Ranked::binary(request, &[Kind::Prob, Kind::Logits, Kind::Score])];
const POINT: Metric = Metric { reads: &[|request| Ranked::binary(request, SCORE_FIRST)], ..RANKED };
const CURVE: Metric = Metric {
    range: (f64::NEG_INFINITY, f64::INFINITY),
    direction: Direction::Neither,
    returns: "tuple[NDArray[Any], NDArray[Any], NDArray[Any]]",
    parameters: &[&DROP],
    reads: THRESHOLDED,
    reducer: Some(reduce_points),
    ..RANKED
};
const DROP: Parameter = Parameter {
    name: "drop_intermediate",
    choice: Choice::Flag,
    default: Argument::Flag(false),
    about: "Whether to leave out points that do not change the drawn curve.",
};
/// A rate that misses its target by less than this rounding error counts as meeting it.
const SLACK: f64 = 1e-13;

const fn target(name: &'static str) -> Parameter {
    Parameter {
        name,
        choice: SHARE,
        default: Argument::Required,
        about: "The rate that a threshold must reach.",
    }
}

pub const METRICS: &[Metric] = &[
    Metric {
        name: "ks",
        is_maximum: true,
        about: "The Kolmogorov-Smirnov distance between the scores of the positive rows and those \
                of the negative rows.",
        reducer: Some(|segment, _, out| {
            out.push(
                segment.max(move |tp, fp| (tp / segment.positives - fp / segment.negatives).abs()),
            )
        }),
        formula: |r| {
            Ok(or_undefined(r, both_classes(&r.swept[0]).map(|()| best(&r.swept[0]))).into())
        },
        ..POINT
    },
    Metric {
        name: "sensitivity_at_specificity",
        about: "The highest sensitivity (recall) among the thresholds that reach a given \
                specificity.",
        parameters: &[&target("specificity"), MAX_ERROR],
        reducer: Some(|segment, measure, out| {
            let allowed = (1.0 - measure.value("specificity") + SLACK) * segment.negatives;
            out.push(
                segment.max(move |tp, fp| if fp <= allowed { tp } else { 0.0 }) / segment.positives,
            );
        }),
        formula: |r| {
            Ok(or_undefined(r, both_classes(&r.swept[0]).map(|()| best(&r.swept[0]))).into())
        },
        ..POINT
    },
    Metric {
        name: "specificity_at_sensitivity",
        about: "The highest specificity among the thresholds that reach a given sensitivity \
                (recall).",
        parameters: &[&target("sensitivity"), MAX_ERROR],
        reducer: Some(|segment, measure, out| {
            let needed = (measure.value("sensitivity") - SLACK) * segment.positives;
            out.push(
                segment.max(move |tp, fp| if tp >= needed { segment.negatives - fp } else { 0.0 })
                    / segment.negatives,
            );
        }),
        formula: |r| {
            Ok(or_undefined(r, both_classes(&r.swept[0]).map(|()| best(&r.swept[0]))).into())
        },
        ..POINT
    },
    Metric {
        name: "precision_at_recall",
        about: "The highest precision among the thresholds that reach a given recall.",
        parameters: &[&target("recall"), MAX_ERROR],
        reducer: Some(|segment, measure, out| {
            let needed = (measure.value("recall") - SLACK) * segment.positives;
            out.push(
                segment.max(
                    move |tp, fp| if (tp >= needed) & (tp > 0.0) { tp / (tp + fp) } else { 0.0 },
                ),
            );
        }),
        formula: |r| Ok(or_undefined(r, positives(&r.swept[0]).map(|()| best(&r.swept[0]))).into()),
        ..POINT
    },
    Metric {
        name: "recall_at_precision",
        about: "The highest recall among the thresholds that reach a given precision, or 0 if none \
                does.",
        parameters: &[&target("precision"), MAX_ERROR],
        reducer: Some(|segment, measure, out| {
            let needed = measure.value("precision") - SLACK;
            out.push(
                segment.max(move |tp, fp| if tp >= needed * (tp + fp) { tp } else { 0.0 })
                    / segment.positives,
            );
        }),
        formula: |r| Ok(or_undefined(r, positives(&r.swept[0]).map(|()| best(&r.swept[0]))).into()),
        ..POINT
    },
    Metric {
        name: "best_threshold",
        about: "The `threshold` that maximises a metric, and the metric's value there. The \
                threshold lies midway between two scores. If several are equally good, the highest \
                is returned.",
        returns: "tuple[float, float]",
        parameters: &[
            &Parameter {
                name: "metric",
                choice: Choice::Word(&[
                    "f1",
                    "fbeta",
                    "jaccard",
                    "accuracy",
                    "balanced_accuracy",
                    "mcc",
                    "cohen_kappa",
                ]),
                default: Argument::word("f1"),
                about: "The metric to maximise.",
            },
            super::parameters::BETA,
        ],
        reducer: Some(reduce_best),
        formula: best_threshold,
        ..CURVE
    },
    Metric {
        name: "roc_curve",
        about: "The ROC curve: false positive rates, true positive rates, and decreasing \
                thresholds. A score at or above the threshold counts as positive.",
        parameters: &[&Parameter { default: Argument::Flag(true), ..DROP }],
        formula: |r| {
            let bends = |a: &Point, b: &Point, c: &Point| {
                (0..2).any(|axis| c[axis] - b[axis] != b[axis] - a[axis])
            };
            let points = points(r, bends);
            let swept = &r.swept[0];
            or_undefined(r, both_classes(swept).map(|()| 0.0));
            let axis = |of: usize, total: f64| {
                axis([NOTHING].iter().chain(points.iter()), |point| point[of] / total)
            };
            Ok(Value::Tuple(vec![
                axis(FP, swept.negatives),
                axis(TP, swept.positives),
                axis(SCORE, 1.0),
            ]))
        },
        ..CURVE
    },
    Metric {
        name: "precision_recall_curve",
        about: "The precision-recall curve: precisions, recalls, and increasing thresholds. A \
                score at or above the threshold counts as positive. The last point, precision 1 at \
                recall 0, has no threshold.",
        formula: |r| {
            let points = points(r, gains_positives);
            let total = r.swept[0].positives;
            or_undefined(r, positives(&r.swept[0]).map(|()| 0.0));
            let all = || points.iter().rev().chain(&[NOTHING]);
            let precision = axis(all(), |point| {
                if point[TP] + point[FP] > 0.0 { point[TP] / (point[TP] + point[FP]) } else { 1.0 }
            });
            Ok(Value::Tuple(vec![
                precision,
                axis(all(), |point| point[TP] / total),
                axis(points.iter().rev(), |point| point[SCORE]),
            ]))
        },
        ..CURVE
    },
    Metric {
        name: "det_curve",
        about: "The detection error tradeoff curve: false positive rates, false negative rates, \
                and increasing thresholds. A score at or above the threshold counts as positive.",
        formula: |r| {
            let swept = &r.swept[0];
            or_undefined(r, both_classes(swept).map(|()| 0.0));
            let all = [&[NOTHING], swept.values.as_chunks().0].concat();
            let points = thinned(r, &all, gains_positives);
            let first = points.partition_point(|point| point[FP] == 0.0).saturating_sub(1);
            let end = points.partition_point(|point| point[TP] < swept.positives) + 1;
            let shown = || points[first.min(end)..end.min(points.len())].iter().rev();
            let missed = axis(shown(), |point| (swept.positives - point[TP]) / swept.positives);
            Ok(Value::Tuple(vec![
                axis(shown(), |point| point[FP] / swept.negatives),
                missed,
                axis(shown(), |point| point[SCORE]),
            ]))
        },
        ..CURVE
    },
    Metric {
        name: "confusion_matrix_at_thresholds",
        about: "The true negatives, false positives, false negatives and true positives at each \
                threshold, and the decreasing thresholds. A score at or above the threshold counts \
                as positive.",
        returns: "tuple[NDArray[Any], ...]",
        parameters: &[&Parameter {
            name: "resolution",
            choice: Choice::Count(1 << 30),
            default: Argument::None,
            about: "Thins the curve for plotting. Each rate is cut into this many steps, and only \
                    the thresholds next to a step are kept.",
        }],
        formula: |r| {
            let points = r.swept[0].values.as_chunks::<3>().0;
            let swept = &r.swept[0];
            let axes = [
                (FP, swept.negatives, -1.0),
                (FP, 0.0, 1.0),
                (TP, swept.positives, -1.0),
                (TP, 0.0, 1.0),
                (SCORE, 0.0, 1.0),
            ];
            Ok(Value::Tuple(
                axes.map(|(of, start, sign)| axis(points.iter(), |point| start + sign * point[of]))
                    .into(),
            ))
        },
        ..CURVE
    },
];

type Point = [f64; 3];
const TP: usize = 0;
const FP: usize = 1;
const SCORE: usize = 2;
/// The point at which no row is predicted positive.
const NOTHING: Point = [0.0, 0.0, f64::INFINITY];

fn best(swept: &Swept) -> f64 {
    swept.values.iter().copied().fold(0.0, f64::max)
}

/// Appends the [`Point`] of each distinct score, or of fewer scores if `resolution` is set.
fn reduce_points(segment: &Segment, measure: &Measure, out: &mut Vec<f64>) {
    let scores = (segment.scores)();
    if let Some(steps) = measure.number("resolution") {
        let step = |count: f64, total: f64| (count / total * steps) as u32;
        let cell = |at: usize| {
            (step(segment.tp[at], segment.positives), step(segment.fp[at], segment.negatives))
        };
        let stands_out =
            |&at: &usize| at == 1 || at == segment.len() || cell(at - 1) != cell(at + 1);
        let kept = (1..=segment.len()).filter(stands_out);
        return out.extend(kept.flat_map(|at| [segment.tp[at], segment.fp[at], scores[at - 1]]));
    }
    let start = out.len();
    out.resize(start + 3 * segment.len(), 0.0);
    let entries = segment.tp[1..].iter().zip(&segment.fp[1..]).zip(scores);
    out[start..]
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(entries)
        .for_each(|(out, ((&tp, &fp), &score))| *out = [tp, fp, score]);
}

fn gains_positives(before: &Point, _: &Point, after: &Point) -> bool {
    before[TP] != after[TP]
}

/// Applies `drop_intermediate`, which keeps both ends and the points that pass
/// `keep(before, point, after)`.
fn thinned<'a>(
    r: &Reading,
    all: &'a [Point],
    keep: impl Fn(&Point, &Point, &Point) -> bool,
) -> std::borrow::Cow<'a, [Point]> {
    if r.measure.flag("drop_intermediate") != Some(true) || all.len() <= 2 {
        return all.into();
    }
    let mut kept = vec![all[0]; all.len()];
    let mut count = 1;
    for window in all.windows(3) {
        kept[count] = window[1];
        count += usize::from(keep(&window[0], &window[1], &window[2]));
    }
    kept[count] = all[all.len() - 1];
    kept.truncate(count + 1);
    kept.into()
}

fn points<'a>(
    r: &'a Reading,
    keep: impl Fn(&Point, &Point, &Point) -> bool,
) -> std::borrow::Cow<'a, [Point]> {
    thinned(r, r.swept[0].values.as_chunks().0, keep)
}

fn axis<'a>(points: impl Iterator<Item = &'a Point>, value: impl Fn(&Point) -> f64) -> Value {
    let mut values = Vec::with_capacity(points.size_hint().0);
    points.for_each(|point| values.push(value(point)));
    values.into()
}

/// Appends the segment's best value, the scores on either side of it, and its first score.
fn reduce_best(segment: &Segment, measure: &Measure, out: &mut Vec<f64>) {
    let scale = unit_scale(segment.positives + segment.negatives);
    let (p, n) = (segment.positives * scale, segment.negatives * scale);
    let beta = if measure.word("metric") == Some("fbeta") {
        measure.value("beta").min(1e100)
    } else {
        1.0
    };
    let mut values = vec![0.0; segment.tp.len()];
    macro_rules! fill {
        (|$tp:ident, $fp:ident| $value:expr) => {
            vectorized!(for ((out, tp), fp) in values.iter_mut().zip(segment.tp).zip(segment.fp) {
                let ($tp, $fp) = (tp * scale, fp * scale);
                *out = $value;
            })
        };
    }
    match measure.word("metric") {
        Some("jaccard") => fill!(|tp, fp| tp / (p + fp)),
        Some("accuracy") => fill!(|tp, fp| (tp + (n - fp)) / (p + n)),
        Some("balanced_accuracy") => fill!(|tp, fp| (tp / p + (n - fp) / n) / 2.0),
        Some("mcc") => {
            fill!(|tp, fp| (tp * n - fp * p) / (p * n * (tp + fp) * ((p - tp) + (n - fp))).sqrt())
        }
        Some("cohen_kappa") => {
            fill!(|tp, fp| 2.0 * (tp * n - fp * p) / ((tp + fp) * n + p * ((p - tp) + (n - fp))))
        }
        _ => fill!(|tp, fp| (1.0 + beta * beta) * tp / (beta * beta * p + (tp + fp))),
    }
    let top = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let at = values.iter().position(|&value| value >= top - SLACK).unwrap_or(0);
    let scores = (segment.scores)();
    let score = |at: Option<usize>| at.and_then(|at| scores.get(at)).copied().unwrap_or(f64::NAN);
    out.extend([top, score(at.checked_sub(1)), score(Some(at)), scores[0]]);
}

fn best_threshold(r: &Reading) -> Result<Value> {
    let swept = &r.swept[0];
    let segments = swept.values.as_chunks::<4>().0;
    let top = segments.iter().map(|segment| segment[0]).fold(f64::NEG_INFINITY, f64::max);
    let at = segments.iter().position(|segment| segment[0] >= top - SLACK).unwrap_or(0);
    let [_, above, below, _] = segments[at];
    let below =
        if below.is_nan() { segments.get(at + 1).map_or(f64::NAN, |next| next[3]) } else { below };
    let threshold = match (above.is_nan(), below.is_nan()) {
        (true, _) => below,
        (_, true) => above.next_down(),
        _ => Some(above.midpoint(below)).filter(|&middle| middle < above).unwrap_or(below),
    };
    let threshold = match r.keys[r.state_indices[0]].input.0 {
        // Beyond the highest or lowest score, a margin of 1 survives rounding to a probability and
        // back.
        Kind::Logits => {
            let margin = match (above.is_nan(), below.is_nan()) {
                (true, false) => 1.0,
                (false, true) => -1.0,
                _ => 0.0,
            };
            sigmoid(threshold + margin)
        }
        _ => threshold,
    };
    // Multiplying by this turns both numbers into NaN if the result is undefined.
    let defined = match both_classes(swept) {
        Ok(()) if top.is_finite() => 1.0,
        Ok(()) => r.undefined("all scores are equal"),
        lacking => or_undefined(r, lacking.map(|()| 1.0)),
    };
    Ok(Value::Tuple(vec![(threshold * defined).into(), (top * defined).into()]))
}
