//! Calibration: whether predicted probabilities match observed frequencies.

use super::parameters::aliases;
use crate::Result;
use crate::metrics::order::Segment;
use crate::metrics::reading::Reading;
use crate::metrics::states::{Binned, Confusion, Ranked, Request, RowTerm, Slot, Sums};
use crate::metrics::{
    Argument, Choice, Direction, Inputs, Kind, Measure, Memory, Metric, Parameter, Value,
};
use crate::numeric::{Sum, reduce, weighted_sum};

const BINS: Parameter = Parameter {
    name: "bins",
    choice: Choice::Count(100_000),
    default: Argument::Number(15.0),
    about: "The number of bins.",
};
const STRATEGY: &Parameter = &Parameter {
    name: "strategy",
    choice: Choice::Word(&["uniform", "quantile"]),
    default: Argument::word("uniform"),
    about: "Whether the bins have equal width or equal weight. Bins of equal weight suit rare \
            events, and keep every row in memory.",
};
const BINNED: Metric = Metric {
    inputs: Inputs::Probabilities,
    reads: &[source],
    reducer: Some(reduce_quantiles),
    ..Metric::SCORE
};

pub const METRICS: &[Metric] = &[
    Metric {
        name: "expected_calibration_error",
        about: "The weighted mean gap between each bin's mean probability and its share of \
                positives. With more than two classes, it uses the probability of the predicted \
                class.",
        aliases: aliases!("ece"),
        is_biased: true,
        direction: Direction::Lower,
        parameters: &[&BINS, STRATEGY],
        formula: |r| {
            let gaps = bins(r).into_iter().map(|[_, hits, chances]| (hits - chances).abs());
            Ok((Sum::of(gaps) / r.weight).into())
        },
        ..BINNED
    },
    Metric {
        name: "calibration_curve",
        about: "The share of positives and the mean predicted probability in each non-empty bin.",
        direction: Direction::Neither,
        memory: Memory::Rows,
        returns: "tuple[NDArray[Any], ...]",
        parameters: &[
            &Parameter { default: Argument::Number(10.0), ..BINS },
            &Parameter { default: Argument::word("quantile"), ..*STRATEGY },
            &Parameter {
                name: "return_weights",
                choice: Choice::Flag,
                default: Argument::Flag(false),
                about: "Whether to add a third array, with the total weight of each bin.",
            },
        ],
        formula: |r| {
            let bins = bins(r);
            let mean = |of: usize| {
                bins.iter()
                    .map(|bin| (bin[of] / (bin[0] + bin[1])).min(1.0))
                    .collect::<Vec<_>>()
                    .into()
            };
            let mut arrays = vec![mean(1), mean(2)];
            if r.measure.flag("return_weights") == Some(true) {
                arrays.push(bins.iter().map(|bin| bin[0] + bin[1]).collect::<Vec<_>>().into());
            }
            Ok(Value::Tuple(arrays))
        },
        ..BINNED
    },
    Metric {
        name: "predicted_over_observed",
        about: "The sum of the predicted probabilities divided by the number of positives. It is 1 \
                if the probabilities are right on average.",
        range: (0.0, f64::INFINITY),
        direction: Direction::Neither,
        reads: &[
            |request| Ok(Sums::of_classes(request, CHANCE, None)?.binary(true)),
            Confusion::supports,
        ],
        reducer: None,
        formula: |r| {
            let observed = r
                .classes
                .positive()
                .map_or(0.0, |class| r.state::<Confusion>(1).counts(2)[class as usize].tp);
            Ok(r.ratio(r.total(0), observed, "the truth has no positive rows").into())
        },
        ..BINNED
    },
];

const CHANCE: RowTerm = RowTerm {
    shortcut: |block, kind, _, scratch| {
        (kind == Kind::Prob)
            .then(|| weighted_sum(block.binary_scores(kind, &mut scratch.floats[0]), block.weights))
    },
    ..RowTerm::new("chance", &[Kind::Prob, Kind::Logits], |block, kind, _, out, scratch| {
        out.copy_from_slice(block.confidences(kind, scratch).0)
    })
};

fn source(request: &Request) -> Result<Slot> {
    match request.measure.word("strategy") {
        Some("quantile") => Ranked::confidences(request),
        _ => Binned::uniform(request, request.measure.value("bins") as usize),
    }
}

/// Appends (bin, negatives, positives, sum of scores) for each bin in the segment. A score's bin is
/// decided by the weight below it.
fn reduce_quantiles(segment: &Segment, measure: &Measure, out: &mut Vec<f64>) {
    let count = measure.value("bins");
    let total = segment.positives + segment.negatives;
    let above = |at: usize| segment.tp[at] + segment.fp[at];
    // The small offset keeps rounding from deciding the bin of a score on an edge.
    let bin = |at: usize| {
        ((total - above(at + 1)) / total * count + 1e-9).floor().clamp(0.0, count - 1.0)
    };
    let mut start = 0;
    let mut weights = Vec::new();
    while start < segment.len() {
        let mut end = start + 1;
        let mut past = segment.len();
        while end < past {
            let middle = end.midpoint(past);
            if bin(middle) == bin(start) { end = middle + 1 } else { past = middle }
        }
        weights.clear();
        weights.extend((start..end).map(|at| above(at + 1) - above(at)));
        let chances = reduce(
            (&(segment.scores)()[start..end], &weights),
            0.0,
            |score, weight| score * weight,
            |a, b| a + b,
        );
        out.extend([
            bin(start),
            segment.fp[end] - segment.fp[start],
            segment.tp[end] - segment.tp[start],
            chances,
        ]);
        start = end;
    }
}

/// Returns the negatives, positives and sum of probabilities of each non-empty bin, from the lowest
/// up.
fn bins(r: &Reading) -> Vec<[f64; 3]> {
    let mut bins = r.state_if::<Binned>(0).map_or_else(
        || {
            let parts = r.swept[0].values.as_chunks::<4>().0.chunk_by(|a, b| a[0] == b[0]);
            parts
                .rev()
                .map(|parts| [1, 2, 3].map(|of| Sum::of(parts.iter().map(|part| part[of]))))
                .collect()
        },
        Binned::bins,
    );
    bins.retain(|bin| bin[0] + bin[1] > 0.0);
    bins
}
