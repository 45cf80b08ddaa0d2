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
    about: "How many places from the top count.",
};
const REQUIRED_K: &Parameter = &Parameter { default: Argument::Required, ..K };
const GAIN: &Parameter = &Parameter {
    name: "gain",
    choice: Choice::Word(&["linear", "exponential"]),
    default: Argument::word("linear"),
    about: "The gain of an item: its relevance, or 2 to that power less 1.",
};
const PER_QUERY: &Parameter = &Parameter {
    name: "per_query",
    choice: Choice::Flag,
    default: Argument::Flag(false),
    about: "Give a dict with each query's value.",
};
const TIES: &Parameter = &Parameter {
    name: "ties",
    choice: Choice::Word(&["average", "first", "none"]),
    default: Argument::None,
    about: "Average over the orders of a tie (the default for queries), or put the first column first (for a matrix).",
};
const COLUMN: &Parameter = &Parameter {
    name: "column",
    choice: Choice::Number(|at| at >= 0.0 && at.fract() == 0.0, "a column number"),
    default: Argument::None,
    about: "Count only the class or label in this column.",
};
const POOLED: &Parameter = &Parameter {
    name: "pooled",
    choice: Choice::Flag,
    default: Argument::None,
    about: "Divide all hits by all relevant items (the default for a matrix), or average the lists (for queries).",
};
const LISTED: Metric =
    Metric { inputs: Inputs::Lists, formula: |r| read(r, false, 1.0), ..Metric::SCORE };

pub const METRICS: &[Metric] = &[
    Metric {
        name: "ndcg",
        about: "Discounted cumulative gain over that of the best order. Ties are averaged.",
        parameters: &[&K, GAIN, PER_QUERY],
        reads: &[|request| Lists::of(request, ndcg, Some(0.0))],
        ..LISTED
    },
    Metric {
        name: "dcg",
        about: "The sum of the gains, each over the logarithm of one more than its place. Ties are averaged.",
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
        about: "The mean of one over the place of the first relevant item.",
        aliases: aliases!("mean_reciprocal_rank"),
        parameters: &[&K, PER_QUERY],
        reads: &[|request| Lists::of(request, reciprocal_rank, Some(0.0))],
        ..LISTED
    },
    Metric {
        name: "average_precision_at_k",
        about: "The sum of the precision at each relevant place, over the number of relevant items or k if that is less.",
        parameters: &[&K, TIES, PER_QUERY],
        reads: &[|request| Lists::of(request, truncated_average_precision, Some(0.0))],
        ..LISTED
    },
    Metric {
        name: "mean_average_precision",
        about: "`average_precision_at_k` of queries or rows, or with `average='macro'` the mean `average_precision` of the labels.",
        aliases: aliases!("map"),
        parameters: &[
            &K,
            TIES,
            PER_QUERY,
            &Parameter {
                name: "average",
                choice: Choice::Word(&["macro", "samples", "none"]),
                default: Argument::None,
                about: "For a matrix without `k`: the mean over its columns, which is the usual mAP of a multilabel model, or over its rows.",
            },
        ],
        memory: Memory::Rows,
        reads: &[mean_average_precision],
        fold: AVERAGE_PRECISION.fold,
        formula: |r| match r.measure.word("average") {
            Some("macro") => (AVERAGE_PRECISION.formula)(r),
            _ => read(r, false, 1.0),
        },
        ..LISTED
    },
    Metric {
        name: "precision_at_k",
        about: "The share of the first k places that hold a relevant item.",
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
        about: "The share of the relevant items that are in the first k places.",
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
        about: "How many places it takes to cover all true labels, with ties at their worst.",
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
        about: "The mean over true labels of the share of true ones at or above each. A row with none scores 1.",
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
        about: "The share of pairs of a true and a false label in which the true one is not ahead. A row with no pairs scores 0.",
        direction: Direction::Lower,
        reads: &[|request| {
            Lists::of(
                request,
                |list, _| {
                    Some(misordered(list, 1.0)).filter(|pairs| pairs[1] > 0.0).unwrap_or([0.0, 1.0])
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
    match request.widths.query.is_some() || request.measure.value("k") <= slot.key.input.1 as f64 {
        true => Ok(slot),
        false => {
            Err(request.refuse(format!("needs k to be at most the {} columns", slot.key.input.1)))
        }
    }
}

/// The mean of the lists' values, or with `pooled` the ratio of their sums, times `scale`.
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
    let [above, below] = if pooled { totals.parts } else { totals.values }.map(Sum::value);
    Ok(r.ratio(above * scale, below, "no list has a relevant item").into())
}

fn gain(hit: &Hit, term: &ListTerm) -> f64 {
    if term.exponential_gain { hit.relevance.exp2() - 1.0 } else { hit.relevance }
}

/// The sum of the discounts of `count` places after `ahead`, of which only the first `k` count.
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

/// As in scikit-learn, a row of a matrix with nothing relevant scores 0.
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

/// The expected number of relevant items in the first `k` places.
fn found(list: &List, k: usize) -> f64 {
    list.hits.iter().map(|hit| if hit.relevance > 0.0 { hit.within(k) } else { 0.0 }).sum()
}

/// The places, from 1, that a tie takes among the first `k`.
fn places(hit: &Hit, term: &ListTerm) -> std::ops::RangeInclusive<usize> {
    hit.ahead + 1..=(hit.ahead + hit.tied).min(term.k.unwrap_or(usize::MAX))
}

fn reciprocal_rank(list: &List, term: &ListTerm) -> [f64; 2] {
    let Some((_, first)) = list.groups().next() else { return [0.0; 2] };
    let (mut none_yet, mut expected) = (1.0, 0.0);
    for (place, left) in places(&first[0], term).zip((first.len()..=first[0].tied).rev()) {
        let chance = first.len() as f64 / left as f64;
        expected += none_yet * chance / place as f64;
        none_yet *= 1.0 - chance;
    }
    [expected, 1.0]
}

/// Ties are averaged as by McSherry and Najork (2008).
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

/// As `average_precision`, where a tie is one threshold.
pub(super) fn average_precision_of_list(list: &List, _: &ListTerm) -> [f64; 2] {
    let of_group = |(before, group): (usize, &[Hit])| {
        (group.len() * (before + group.len())) as f64 / (group[0].ahead + group[0].tied) as f64
    };
    [list.groups().map(of_group).sum(), list.hits.len() as f64]
}

/// The pairs in which an irrelevant item is ahead of a relevant one, a tie counting `tie`, and all pairs.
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
