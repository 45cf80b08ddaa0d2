//! Metrics of ranked lists: the columns of each row, or with `query` the rows of each query.

use super::parameters::aliases;
use super::ranks::AVERAGE_PRECISION;
use crate::Result;
use crate::metrics::input::NO_FLOOR;
use crate::metrics::order::{Hit, List};
use crate::metrics::reading::Reading;
use crate::metrics::states::{ListTerm, Lists, Queries, Request, Slot};
use crate::metrics::{Argument, Choice, Direction, Inputs, Memory, Metric, Parameter, Value};
use crate::numeric::Sum;

/// A numerator and a denominator, which is zero for a list that has no value.
pub(super) type Ratio = fn(&List, &ListTerm) -> [f64; 2];

const K: Parameter = Parameter {
    name: "k",
    choice: Choice::Count(1 << 40),
    default: Argument::None,
    about: "How many of the top-ranked items count.",
};
const REQUIRED_K: &Parameter = &Parameter { default: Argument::Required, ..K };
const GAIN: &Parameter = &Parameter {
    name: "gain",
    choice: Choice::Word(&["linear", "exponential"]),
    default: Argument::word("linear"),
    about: "Whether an item's gain is its relevance, or `2 ** relevance - 1`.",
};
const PER_QUERY: &Parameter = &Parameter {
    name: "per_query",
    choice: Choice::Flag,
    default: Argument::Flag(false),
    about: "Whether to return a dict with the value of each query.",
};
const TIES: &Parameter = &Parameter {
    name: "ties",
    choice: Choice::Word(&["average", "first", "none"]),
    default: Argument::None,
    about: "How tied scores are ranked: by averaging over their orders (the default for queries), \
            or with the first column first (the default for a matrix).",
};
const COLUMN: &Parameter = &Parameter {
    name: "column",
    choice: Choice::Number(|at| at >= 0.0 && at.fract() == 0.0, "a column number"),
    default: Argument::None,
    about: "The one column whose class or label counts.",
};
const POOLED: &Parameter = &Parameter {
    name: "pooled",
    choice: Choice::Flag,
    default: Argument::None,
    about: "Whether to divide all hits by all relevant items (the default for a matrix), instead \
            of averaging over the lists (the default for queries).",
};
const LISTED: Metric =
    Metric { inputs: Inputs::Lists, formula: |r| read(r, false, 1.0), ..Metric::SCORE };

pub const METRICS: &[Metric] = &[
    Metric {
        name: "ndcg",
        about: "The normalised discounted cumulative gain: `dcg` divided by that of the best \
                possible order. Ties are averaged.",
        parameters: &[&K, GAIN, PER_QUERY],
        reads: &[|request| Lists::of(request, ndcg, Some(0.0))],
        ..LISTED
    },
    Metric {
        name: "dcg",
        about: "The discounted cumulative gain: the sum of each item's gain divided by `log(1 + \
                rank)`. Ties are averaged.",
        range: (f64::NEG_INFINITY, f64::INFINITY),
        parameters: &[
            &K,
            GAIN,
            &Parameter {
                name: "log_base",
                choice: Choice::Number(|base| base > 1.0 && base.is_finite(), "a number above 1"),
                default: Argument::Number(2.0),
                about: "The base of the logarithm.",
            },
            PER_QUERY,
        ],
        reads: &[|request| Lists::of(request, |list, term| [dcg(list, term), 1.0], Some(NO_FLOOR))],
        formula: |r| read(r, false, r.measure.value("log_base").log2()),
        ..LISTED
    },
    Metric {
        name: "mrr",
        about: "The mean reciprocal rank: the mean of one over the rank of the first relevant \
                item.",
        aliases: aliases!("mean_reciprocal_rank"),
        parameters: &[&K, PER_QUERY],
        reads: &[|request| Lists::of(request, reciprocal_rank, Some(0.0))],
        ..LISTED
    },
    Metric {
        name: "average_precision_at_k",
        about: "The average precision of the top k items. It sums the precision at each relevant \
                item, and divides by the number of relevant items or by k, whichever is smaller.",
        parameters: &[&K, TIES, PER_QUERY],
        reads: &[|request| Lists::of(request, truncated_average_precision, Some(0.0))],
        ..LISTED
    },
    Metric {
        name: "mean_average_precision",
        about: "The mean of `average_precision_at_k` over queries or rows. With `average='macro'`, \
                it is the mean of `average_precision` over the labels.",
        aliases: aliases!("map"),
        parameters: &[
            &K,
            TIES,
            PER_QUERY,
            &Parameter {
                name: "average",
                choice: Choice::Word(&["macro", "samples", "none"]),
                default: Argument::None,
                about: "For a matrix without `k`, whether to average over its columns, which is \
                        the usual mAP of a multilabel model, or over its rows.",
            },
        ],
        memory: Memory::Rows,
        reads: &[mean_average_precision],
        reducer: AVERAGE_PRECISION.reducer,
        formula: |r| match r.measure.word("average") {
            Some("macro") => (AVERAGE_PRECISION.formula)(r),
            _ => read(r, false, 1.0),
        },
        ..LISTED
    },
    Metric {
        name: "precision_at_k",
        about: "The share of the top k items that are relevant.",
        parameters: &[REQUIRED_K, TIES, COLUMN, PER_QUERY],
        reads: &[|request| {
            at_k(request, |list, term| {
                let k = term.k.unwrap_or(list.len);
                [found(list, k), if term.is_of_label { list.hits[0].within(k) } else { k as f64 }]
            })
        }],
        formula: |r| read(r, true, 1.0),
        ..LISTED
    },
    Metric {
        name: "recall_at_k",
        about: "The share of the relevant items that are in the top k.",
        parameters: &[REQUIRED_K, TIES, COLUMN, POOLED, PER_QUERY],
        reads: &[|request| {
            at_k(request, |list, term| {
                [found(list, term.k.unwrap_or(list.len)), found(list, list.len)]
            })
        }],
        formula: |r| read(r, r.measure.flag("pooled").unwrap_or(r.widths.query.is_none()), 1.0),
        ..LISTED
    },
    Metric {
        name: "coverage_error",
        about: "The mean number of top-ranked labels needed to cover all true labels. Ties count \
                at their worst.",
        range: (0.0, f64::INFINITY),
        direction: Direction::Lower,
        reads: &[|request| {
            Lists::of(
                request,
                |list, _| [list.hits.last().map_or(0.0, |hit| (hit.ahead + hit.tied) as f64), 1.0],
                None,
            )
        }],
        ..LISTED
    },
    Metric {
        name: "label_ranking_average_precision",
        about: "The share of true labels among those ranked at or above each true label, averaged \
                over the true labels. A row with no true label scores 1.",
        reads: &[|request| {
            Lists::of(
                request,
                |list, term| {
                    if list.hits.is_empty() {
                        [1.0; 2]
                    } else {
                        average_precision_of_list(list, term)
                    }
                },
                None,
            )
        }],
        ..LISTED
    },
    Metric {
        name: "label_ranking_loss",
        about: "The share of pairs of a true and a false label in which the true label is not \
                ranked higher. A row with no such pair scores 0.",
        direction: Direction::Lower,
        reads: &[|request| {
            Lists::of(
                request,
                |list, _| {
                    let [wrong, pairs] = misordered(list, 1.0);
                    if pairs > 0.0 { [wrong, pairs] } else { [0.0, 1.0] }
                },
                None,
            )
        }],
        ..LISTED
    },
];

fn mean_average_precision(request: &Request) -> Result<Slot> {
    let measure = request.measure;
    let is_of_lists = request.widths.query.is_some()
        || ["k", "ties", "per_query"].iter().any(|name| measure.is_set(name));
    match measure.word("average") {
        Some("macro") if is_of_lists => {
            Err(request.refuse("takes average='macro' without query=, k=, ties= and per_query="))
        }
        Some("macro") => AVERAGE_PRECISION.reads[0](request),
        None if !is_of_lists => Err(request.refuse(
            "could be the mean over labels or over rows; for the usual mAP of a multilabel model \
             pass average='macro', and to rank the items of each row average='samples' or query=",
        )),
        _ => Lists::of(request, truncated_average_precision, Some(0.0)),
    }
}

fn at_k(request: &Request, ratio: Ratio) -> Result<Slot> {
    let slot = Lists::of(request, ratio, Some(0.0))?;
    if request.widths.query.is_some() || request.measure.value("k") <= slot.key.input.1 as f64 {
        Ok(slot)
    } else {
        Err(request.refuse(format!("needs k to be at most the {} columns", slot.key.input.1)))
    }
}

/// Returns `scale` times the mean of the lists' values, or times the ratio of their sums if
/// `pooled`.
fn read(r: &Reading, pooled: bool, scale: f64) -> Result<Value> {
    let totals = match r.state_if::<Queries>(0) {
        Some(queries) => {
            let totals = queries.totals(r.measure)?;
            r.skipped.set(Some(totals.skipped));
            if r.measure.flag("per_query") == Some(true) {
                let values = queries.by_query(r.measure)?.into_iter();
                return Ok(Value::Record(
                    values.map(|(query, value)| (query, (value * scale).into())).collect(),
                ));
            }
            totals
        }
        None => r.state::<Lists>(0).totals(r.measure),
    };
    let [numerator, denominator] =
        if pooled { totals.parts } else { totals.values }.map(Sum::value);
    Ok(r.ratio(numerator * scale, denominator, "no list has a relevant item").into())
}

fn gain(hit: &Hit, term: &ListTerm) -> f64 {
    if term.exponential_gain { hit.relevance.exp2() - 1.0 } else { hit.relevance }
}

/// Returns the sum of the discounts of the `count` ranks after `ahead`. Ranks beyond `k` add
/// nothing.
fn discount(list: &List, term: &ListTerm, ahead: usize, count: usize) -> f64 {
    let k = term.k.unwrap_or(list.len);
    list.discounts[(ahead + count).min(k)] - list.discounts[ahead.min(k)]
}

fn dcg(list: &List, term: &ListTerm) -> f64 {
    let counted = list.hits.iter().take_while(|hit| term.k.is_none_or(|k| hit.ahead < k));
    counted
        .map(|hit| gain(hit, term) * discount(list, term, hit.ahead, hit.tied) / hit.tied as f64)
        .sum()
}

/// Returns the list's NDCG. As in scikit-learn, a row of a matrix with nothing relevant scores 0.
fn ndcg(list: &List, term: &ListTerm) -> [f64; 2] {
    let best_first = list.by_relevance().take(term.k.unwrap_or(list.len));
    let ideal: f64 = best_first
        .enumerate()
        .map(|(place, hit)| gain(&hit, term) * discount(list, term, place, 1))
        .sum();
    [if ideal == 0.0 { 0.0 } else { smaller_or_nan(dcg(list, term) / ideal, 1.0) }, 1.0]
}

fn smaller_or_nan(value: f64, limit: f64) -> f64 {
    if value > limit { limit } else { value }
}

/// Returns the expected number of relevant items in the top `k`.
fn found(list: &List, k: usize) -> f64 {
    list.hits.iter().map(|hit| if hit.relevance > 0.0 { hit.within(k) } else { 0.0 }).sum()
}

/// Returns the ranks, counted from 1, that the hit's tie occupies within the top `k`.
fn places(hit: &Hit, term: &ListTerm) -> std::ops::RangeInclusive<usize> {
    hit.ahead + 1..=(hit.ahead + hit.tied).min(term.k.unwrap_or(usize::MAX))
}

fn reciprocal_rank(list: &List, term: &ListTerm) -> [f64; 2] {
    let Some((_, first)) = list.groups().next() else { return [0.0; 2] };
    let mut none_yet = 1.0;
    let mut expected = 0.0;
    for (place, left) in places(&first[0], term).zip((first.len()..=first[0].tied).rev()) {
        let chance = first.len() as f64 / left as f64;
        expected += none_yet * chance / place as f64;
        none_yet *= 1.0 - chance;
    }
    [expected, 1.0]
}

/// Returns the average precision of the top `k`, averaging ties as McSherry and Najork (2008) do.
fn truncated_average_precision(list: &List, term: &ListTerm) -> [f64; 2] {
    let of_group = |(before, group): (usize, &[Hit])| {
        let (hits, tied) = (group.len() as f64, group[0].tied as f64);
        let others = (hits - 1.0) / (tied - 1.0).max(1.0);
        let precision = |(passed, place): (usize, usize)| {
            (before as f64 + 1.0 + passed as f64 * others) / place as f64
        };
        hits / tied * places(&group[0], term).enumerate().map(precision).sum::<f64>()
    };
    [list.groups().map(of_group).sum(), list.hits.len().min(term.k.unwrap_or(usize::MAX)) as f64]
}

/// Returns the list's average precision as `average_precision` defines it, where a tie is one
/// threshold.
pub(super) fn average_precision_of_list(list: &List, _: &ListTerm) -> [f64; 2] {
    let of_group = |(before, group): (usize, &[Hit])| {
        (group.len() * (before + group.len())) as f64 / (group[0].ahead + group[0].tied) as f64
    };
    [list.groups().map(of_group).sum(), list.hits.len() as f64]
}

/// Returns the number of pairs in which an irrelevant item is ahead of a relevant one, and the
/// number of all such pairs in either order. A tied pair counts as `tie`.
fn misordered(list: &List, tie: f64) -> [f64; 2] {
    let of_group = |(before, group): (usize, &[Hit])| {
        group.len() as f64
            * ((group[0].ahead - before) as f64 + tie * (group[0].tied - group.len()) as f64)
    };
    [list.groups().map(of_group).sum(), (list.hits.len() * (list.len - list.hits.len())) as f64]
}

pub(super) fn roc_auc_of_list(list: &List, _: &ListTerm) -> [f64; 2] {
    let [wrong, pairs] = misordered(list, 0.5);
    [pairs - wrong, pairs]
}
