//! Areas under the curves of a ranking.

use super::lists::{self, average_precision_of_list, roc_auc_of_list};
use super::parameters::{MAX_ERROR, RANK_AVERAGE, aliases};
use crate::Result;
use crate::metrics::input::Kind;
use crate::metrics::order::{Envelope, Segment, Swept};
use crate::metrics::reading::{Reading, weighted_mean};
use crate::metrics::states::{Binned, ClassPairs, Counts, Lists, Ranked, Request, Slot};
use crate::metrics::{
    Alias, Argument, Choice, Direction, Inputs, Measure, Memory, Metric, Parameter, Value,
};
use crate::numeric::elementary::{ln_1p, normal_quantile, sigmoid, smaller};
use crate::numeric::simd::{self, vectorized};
use crate::numeric::{Sum, unit_scale};
use crate::stats::{Placement, RankSums};

pub(super) const RANKED: Metric = Metric {
    inputs: Inputs::Scores,
    memory: Memory::Rows,
    parameters: &[MAX_ERROR],
    ..Metric::SCORE
};
pub(super) const SCORE_FIRST: &[Kind] = &[Kind::Score, Kind::Logits, Kind::Prob];
const PROB_FIRST: &[Kind] = &[Kind::Logits, Kind::Prob, Kind::Score];
const OVO: (&str, Argument) = ("multi_class", Argument::word("ovo"));
const WEIGHTED: (&str, Argument) = ("average", Argument::word("weighted"));
const PAIRWISE: Metric = Metric { parameters: &[], reducer: Some(reduce_roc_area), ..RANKED };

const ROC_PLACEMENT: &Placement = &Placement { per_score: place_in_pairs, is_over_pairs: true };

pub(super) const AVERAGE_PRECISION: Metric = Metric {
    name: "average_precision",
    about: "The average precision: the mean of the precision at the rank of each positive, without \
            interpolation. Undefined if there are no positives.",
    parameters: &[RANK_AVERAGE, MAX_ERROR],
    reads: &[|request| match request.measure.word("average") {
        Some("samples") if !is_binary(request) => by_samples(request, average_precision_of_list),
        _ => Ok(Ranked::of(request, SCORE_FIRST)?.binary(is_binary(request))),
    }],
    reducer: Some(|segment, _, out| {
        let precision = |tp: f64, fp: f64| tp / (tp + fp);
        out.push(match segment.envelope {
            // In the worst case, each positive of a bin has its own rank behind the bin's
            // negatives.
            Envelope::Lower => segment.sum(move |tp, fp| {
                (tp[1] - tp[0])
                    * if fp[1] > 0.0 {
                        precision(if fp[1] > fp[0] { tp[1] } else { tp[0] }, fp[1])
                    } else {
                        1.0
                    }
            }),
            _ => segment.sum(move |tp, fp| (tp[1] - tp[0]) * precision(tp[1], fp[1])),
        });
    }),
    placement: Some(&Placement { per_score: place_by_precision, is_over_pairs: false }),
    formula: |r| {
        over_classes(r, |swept| {
            positives(swept).map(|()| (swept.total() / swept.positives).min(1.0))
        })
    },
    ..RANKED
};

pub const METRICS: &[Metric] = &[
    Metric {
        name: "roc_auc",
        about: "The area under the ROC curve: the chance that a positive outranks a negative, with \
                ties counting half. Undefined unless both positives and negatives occur.",
        aliases: &[
            Alias("roc_auc_ovr", &[]),
            Alias("roc_auc_ovr_weighted", &[WEIGHTED]),
            Alias("roc_auc_ovo", &[OVO]),
            Alias("roc_auc_ovo_weighted", &[OVO, WEIGHTED]),
            Alias("classif.mauc_aunu", &[]),
            Alias("classif.mauc_aunp", &[WEIGHTED]),
        ],
        parameters: &[
            RANK_AVERAGE,
            &Parameter {
                name: "multi_class",
                choice: Choice::Word(&["ovr", "ovo"]),
                default: Argument::word("ovr"),
                about: "With more than two classes, whether to score each class against the rest, \
                        or each pair of classes in the truth.",
            },
            &Parameter {
                name: "max_fpr",
                choice: Choice::Number(
                    |rate| rate > 0.0 && rate <= 1.0,
                    "a number above 0 and up to 1",
                ),
                default: Argument::None,
                about: "The false positive rate up to which the area is taken. The partial area is \
                        rescaled so that chance scores 0.5.",
            },
            MAX_ERROR,
        ],
        reads: &[roc_source],
        reducer: Some(reduce_roc_area),
        placement: Some(ROC_PLACEMENT),
        formula: |r| match r.state_if::<ClassPairs>(0) {
            Some(_) => {
                let by_share = r.measure.word("average") == Some("weighted");
                Ok(over_pairs(r, false, |swept| {
                    if by_share { swept.positives + swept.negatives } else { 1.0 }
                }))
            }
            None => over_classes(r, |swept| roc_area(swept, r.measure)),
        },
        ..RANKED
    },
    AVERAGE_PRECISION,
    Metric {
        name: "pr_auc",
        about: "The area under the precision-recall curve, with the counts interpolated linearly \
                between thresholds.",
        aliases: aliases!("classif.prauc"),
        parameters: &[],
        reads: &[|request| Ranked::binary(request, SCORE_FIRST)],
        reducer: Some(|segment, _, out| {
            out.push(segment.sum(
                #[inline(always)]
                |tp, fp| interpolated_area(tp, fp),
            ))
        }),
        formula: |r| {
            over_classes(r, |swept| {
                both_classes(swept).map(|()| (swept.total() / swept.positives).min(1.0))
            })
        },
        ..RANKED
    },
    Metric {
        name: "roc_auc_interval",
        about: "The ROC AUC of two classes, and the lower and upper bound of its DeLong confidence \
                interval.",
        direction: Direction::Neither,
        returns: "tuple[float, float, float]",
        parameters: &[
            &Parameter {
                name: "confidence",
                choice: Choice::Number(
                    |level| level > 0.0 && level < 1.0,
                    "a number between 0 and 1",
                ),
                default: Argument::Number(0.95),
                about: "The confidence level of the interval.",
            },
            &Parameter {
                name: "logit",
                choice: Choice::Flag,
                default: Argument::Flag(true),
                about: "Whether to build the interval on the log-odds scale, which suits values \
                        near 1.",
            },
            &Parameter {
                name: "frequency_weights",
                choice: Choice::Flag,
                default: Argument::Flag(false),
                about: "Whether to count weights as repeated rows, as TensorFlow does.",
            },
        ],
        reads: &[|request| {
            request.class_input(SCORE_FIRST).and_then(|_| Ranked::binary(request, SCORE_FIRST))
        }],
        reducer: Some(|segment, measure, out| match measure.flag("frequency_weights") {
            Some(true) => ROC_PLACEMENT
                .reduce(&Segment { is_weighted: false, members: None, ..*segment }, out),
            _ => ROC_PLACEMENT.reduce(segment, out),
        }),
        formula: delong,
        ..RANKED
    },
    Metric {
        name: "binned_auc",
        about: "The area under a curve at fixed thresholds, as in TensorFlow. Scores within a bin \
                count as tied, so prefer `roc_auc` with `max_error`.",
        memory: Memory::Fixed,
        parameters: &[
            &Parameter {
                name: "curve",
                choice: Choice::Word(&["roc", "pr"]),
                default: Argument::word("roc"),
                about: "Whether to use the ROC curve or the precision-recall curve.",
            },
            &Parameter {
                name: "summation",
                choice: Choice::Word(&["interpolation", "minoring", "majoring"]),
                default: Argument::word("interpolation"),
                about: "Whether to interpolate the counts linearly within a bin, or to take the \
                        lower or the higher end.",
            },
            &Parameter {
                name: "bins",
                choice: Choice::Count(1_000_000),
                default: Argument::Number(199.0),
                about: "The number of equally wide bins of probability, which is one fewer than \
                        TensorFlow's `num_thresholds`.",
            },
            &Parameter {
                name: "thresholds",
                choice: Choice::Numbers(&[]),
                default: Argument::None,
                about: "The edges between bins, in place of `bins`.",
            },
        ],
        reads: &[|request| {
            let bins = request.measure.value("bins");
            let even: Vec<f64> = (1..bins as usize).map(|edge| edge as f64 / bins).collect();
            Binned::at(request, request.measure.numbers("thresholds").unwrap_or(&even))
        }],
        formula: binned_area,
        inputs: Inputs::Probabilities,
        ..RANKED
    },
    Metric {
        name: "classif.auc",
        about: "The ROC AUC of two classes, as in mlr3. It uses probabilities if there are any.",
        reads: &[|request| Ranked::binary(request, PROB_FIRST)],
        reducer: Some(reduce_roc_area),
        placement: Some(ROC_PLACEMENT),
        formula: |r| over_classes(r, |swept| roc_area(swept, r.measure)),
        ..RANKED
    },
    Metric {
        name: "classif.mauc_au1u",
        about: "The one-against-one ROC AUC, averaged over the pairs of classes. Undefined if any \
                class is absent.",
        reads: &[|request| pairs_source(request, PROB_FIRST, false)],
        formula: |r| Ok(over_pairs(r, true, |_| 1.0)),
        ..PAIRWISE
    },
    Metric {
        name: "classif.mauc_au1p",
        about: "The one-against-one ROC AUC, weighted by the class frequencies. Undefined if any \
                class is absent.",
        reads: &[|request| pairs_source(request, PROB_FIRST, false)],
        formula: |r| Ok(over_pairs(r, true, |swept| swept.positives + swept.negatives)),
        ..PAIRWISE
    },
    Metric {
        name: "classif.mauc_mu",
        about: "The ROC AUC of the difference between two classes' probabilities, averaged over \
                the pairs of classes.",
        inputs: Inputs::Probabilities,
        reads: &[|request| pairs_source(request, &[Kind::Prob], true)],
        formula: |r| Ok(over_pairs(r, true, |_| 1.0)),
        ..PAIRWISE
    },
];

/// A value, or the kind of row ("positive" or "negative") that the ranking lacks.
pub(super) type Defined<T> = std::result::Result<T, &'static str>;

pub(super) fn positives(swept: &Swept) -> Defined<()> {
    if swept.positives > 0.0 { Ok(()) } else { Err("positive") }
}

pub(super) fn both_classes(swept: &Swept) -> Defined<()> {
    if swept.negatives > 0.0 { positives(swept) } else { Err("negative") }
}

pub(super) fn or_undefined(r: &Reading, value: Defined<f64>) -> f64 {
    value.unwrap_or_else(|lacking| r.undefined(format!("the truth has no {lacking} rows")))
}

/// Creates the state for ROC AUC. Given several kinds of prediction, it reads the one that
/// scikit-learn's scorers do.
fn roc_source(request: &Request) -> Result<Slot> {
    let measure = request.measure;
    let many = request.widths.truth == 1 && request.widths.width(Kind::Score) > 2;
    let kinds = if many || measure.id().starts_with("classif.") { PROB_FIRST } else { SCORE_FIRST };
    let average = measure.word("average");
    let is_plain = measure.number("max_fpr").or(measure.number("max_error")).is_none();
    if average == Some("samples") && !is_binary(request) {
        return by_samples(request, roc_auc_of_list);
    }
    if measure.word("multi_class") == Some("ovo")
        && request.widths.truth == 1
        && request.first_of(kinds)?.1 > 2
    {
        return if matches!(average, Some("macro" | "weighted")) && is_plain {
            ClassPairs::of(request, kinds, false)
        } else {
            Err(request.refuse(
                "with multi_class='ovo' averages only by 'macro' or 'weighted', and takes no \
                 max_fpr or max_error",
            ))
        };
    }
    Ranked::of(request, kinds)
}

/// Returns whether there are two classes, in which case `average` makes no difference.
fn is_binary(request: &Request) -> bool {
    request.widths.truth == 1 && request.first_of(SCORE_FIRST).is_ok_and(|input| input.1 <= 2)
}

fn pairs_source(request: &Request, kinds: &[Kind], by_difference: bool) -> Result<Slot> {
    if request.class_input(kinds)?.1 == 1 {
        Ranked::of(request, kinds)
    } else {
        ClassPairs::of(request, kinds, by_difference)
    }
}

fn by_samples(request: &Request, ratio: lists::Ratio) -> Result<Slot> {
    let is_plain =
        request.measure.number("max_fpr").or(request.measure.number("max_error")).is_none();
    if request.widths.truth == 1 || request.widths.query.is_some() || !is_plain {
        return Err(request.refuse(
            "takes average='samples' only for a multilabel truth, and without query, max_fpr or \
             max_error",
        ));
    }
    Lists::of(request, ratio, None)
}

/// Appends twice the area under the segment, with each axis scaled by a power of two.
fn reduce_roc_area(segment: &Segment, measure: &Measure, out: &mut Vec<f64>) {
    let (tp_scale, fp_scale) = (unit_scale(segment.positives), unit_scale(segment.negatives));
    let limit = measure.number("max_fpr").map_or(f64::INFINITY, |rate| rate * segment.negatives);
    if segment.fp[segment.len()] <= limit {
        out.push(segment.sum(move |tp, fp| {
            ((fp[1] - fp[0]) * fp_scale) * (tp[0] * tp_scale + tp[1] * tp_scale)
        }));
    } else if segment.fp[0] < limit {
        out.push(segment.sum(move |tp, fp| {
            let width = smaller(fp[1], limit) - smaller(fp[0], limit);
            let risen = (tp[1] - tp[0]) * (width / (fp[1] - fp[0]));
            if width > 0.0 {
                (width * fp_scale) * (2.0 * tp[0] * tp_scale + risen * tp_scale)
            } else {
                0.0
            }
        }));
    }
}

/// Writes the placements for ROC AUC: the share of the other class that a row is correctly ordered
/// against, with ties counting half.
fn place_in_pairs(segment: &Segment, [of_negatives, of_positives]: [&mut [f64]; 2]) -> [f64; 2] {
    let Segment { tp, fp, positives, negatives, .. } = *segment;
    let (tp_scale, fp_scale) = (0.5 / positives, 0.5 / negatives);
    vectorized!({
        simd::map2(tp, &tp[1..], of_negatives, move |before, after| (before + after) * tp_scale);
        simd::map2(fp, &fp[1..], of_positives, move |before, after| {
            1.0 - (before + after) * fp_scale
        });
    });
    [0.0; 2]
}

/// Writes the placements for average precision. A row changes the precision of each positive at or
/// below it, and a positive row also adds its own precision.
fn place_by_precision(
    segment: &Segment,
    [of_negatives, of_positives]: [&mut [f64]; 2],
) -> [f64; 2] {
    let tp = segment.tp;
    let fp = &segment.fp[1..];
    // The two outputs first hold the new positives' share of all rows so far, and the precision.
    vectorized!({
        simd::map2(&tp[1..], fp, of_positives, |tp, fp| 1.0 / (tp + fp));
        let scores = of_negatives.iter_mut().zip(&mut *of_positives).zip(tp.iter().zip(&tp[1..]));
        for ((share, inverse), (before, after)) in scores {
            (*share, *inverse) = ((after - before) * *inverse, after * *inverse);
        }
    });
    let mut below = [0.0; 2];
    for (negative, positive) in of_negatives.iter_mut().zip(of_positives).rev() {
        let share = *negative;
        let precision = *positive;
        below = [below[0] - share * precision, below[1] + share * (1.0 - precision)];
        (*negative, *positive) = (below[0], precision + below[1]);
    }
    below
}

fn roc_area(swept: &Swept, measure: &Measure) -> Defined<f64> {
    both_classes(swept)?;
    let scaled = |total: f64| total * unit_scale(total);
    let area = swept.total() / (2.0 * scaled(swept.positives) * scaled(swept.negatives));
    // McClish's rescaling.
    let rescaled =
        |rate: f64| 0.5 * (1.0 + (area - rate * rate / 2.0) / (rate - rate * rate / 2.0));
    Ok(measure.number("max_fpr").map_or(area, rescaled).min(1.0))
}

/// Returns the integral of precision over the true positives, between two neighbouring points.
#[inline(always)]
fn interpolated_area(tp: [f64; 2], fp: [f64; 2]) -> f64 {
    let before = tp[0] + fp[0];
    let gained = (tp[1] - tp[0]) + (fp[1] - fp[0]);
    let slope = (tp[1] - tp[0]) / gained;
    let curved = if before > 0.0 { (tp[0] - slope * before) * ln_1p(gained / before) } else { 0.0 };
    if gained > 0.0 { slope * ((tp[1] - tp[0]) + curved) } else { 0.0 }
}

/// Returns the value of the only ranking, or combines those of the classes or rows as `average`
/// asks.
fn over_classes(r: &Reading, value: impl Fn(&Swept) -> Defined<f64>) -> Result<Value> {
    if let Some(lists) = r.state_if::<Lists>(0) {
        let totals = lists.totals(r.measure);
        let [total, weight] = totals.values.map(Sum::value);
        let weight = if totals.skipped > 0 { 0.0 } else { weight };
        return Ok(r.ratio(total, weight, "some rows lack positive or negative labels").into());
    }
    if let [only] = &r.swept[..] {
        return Ok(or_undefined(r, value(only)).into());
    }
    let of_class = |(class, swept): (usize, &Swept)| {
        value(swept).unwrap_or_else(|lacking| {
            r.undefined(format!("the truth has no {lacking} rows for the class {}", r.label(class)))
        })
    };
    let classes = r.swept.iter().enumerate();
    Ok(match r.measure.word("average") {
        None => classes.map(of_class).collect::<Vec<_>>().into(),
        Some("weighted") if r.swept.iter().any(|swept| swept.positives > 0.0) => weighted_mean(
            classes
                .filter(|class| class.1.positives > 0.0)
                .map(|class| (of_class(class), class.1.positives)),
        )
        .into(),
        Some(_) => {
            let scored = classes.filter(|class| !r.is_ignored(class.0));
            weighted_mean(scored.map(|class| (of_class(class), 1.0))).into()
        }
    })
}

/// Returns the mean area over the pairs of classes in the truth. If `strict`, an absent class makes
/// it undefined.
fn over_pairs(r: &Reading, strict: bool, weight: impl Fn(&Swept) -> f64) -> Value {
    let areas =
        r.swept.iter().filter_map(|swept| Some((roc_area(swept, r.measure).ok()?, weight(swept))));
    let areas: Vec<_> = areas.collect();
    if areas.is_empty() || (strict && areas.len() < r.swept.len()) {
        r.undefined("a class is not in the truth").into()
    } else {
        weighted_mean(areas.into_iter()).into()
    }
}

fn delong(r: &Reading) -> Result<Value> {
    let swept = &r.swept[0];
    let sums = RankSums::of(ROC_PLACEMENT, swept);
    let area = or_undefined(r, both_classes(swept).map(|()| sums.value.clamp(0.0, 1.0)));
    let error = match sums.rows[0].min(sums.rows[1]) {
        ..2.0 => r.undefined("a class has fewer than two rows"),
        _ => sums.variance.sqrt(),
    };
    let missed = 1.0 - area;
    let half_width = normal_quantile((1.0 + r.measure.value("confidence")) / 2.0) * error;
    let end = |sign: f64| match r.measure.flag("logit") {
        Some(true) if half_width > 0.0 => {
            sigmoid((area / missed).ln() + sign * half_width / (area * missed))
        }
        _ => (area + sign * half_width).clamp(0.0, 1.0),
    };
    Ok(Value::Tuple(vec![area.into(), end(-1.0).into(), end(1.0).into()]))
}

fn binned_area(r: &Reading) -> Result<Value> {
    let cuts = r.state::<Binned>(0).cuts();
    let positives = cuts[0].tp;
    let negatives = cuts[0].fp;
    let is_roc = r.measure.word("curve") == Some("roc");
    if positives == 0.0 || (is_roc && negatives == 0.0) {
        return Ok(
            or_undefined(r, Err(if positives == 0.0 { "positive" } else { "negative" })).into()
        );
    }
    let point = |c: &Counts| {
        if is_roc {
            (c.fp / negatives, c.tp / positives)
        } else {
            (c.tp / positives, if c.predicted() > 0.0 { c.tp / c.predicted() } else { 1.0 })
        }
    };
    let area = |pair: &[Counts]| {
        let (far, near) = (point(&pair[0]), point(&pair[1]));
        match r.measure.word("summation") {
            Some("minoring") => (far.0 - near.0) * far.1.min(near.1),
            Some("majoring") => (far.0 - near.0) * far.1.max(near.1),
            _ if is_roc => (far.0 - near.0) * far.1.midpoint(near.1),
            _ => interpolated_area([pair[1].tp, pair[0].tp], [pair[1].fp, pair[0].fp]) / positives,
        }
    };
    Ok(Sum::of(cuts.windows(2).map(area)).min(1.0).into())
}
