//! Errors of predicted numbers relative to a constant prediction, and quantiles of the errors.

use super::parameters::{ALPHA, MAX_ERROR, MULTIOUTPUT, SHARE, aliases};
use super::regression::{
    ABSOLUTE, ABSOLUTE_ERROR, ERROR, PINBALL, POWER, SQUARED_ERROR, deviance, pinball,
};
use crate::Result;
use crate::metrics::order::{Ranking, Scores};
use crate::metrics::reading::{Reading, weighted_mean};
use crate::metrics::states::{Moments, NullDeviance, Quantiles, Source, Sums, value_term};
use crate::metrics::{Argument, Choice, Direction, Memory, Metric, Parameter, Pooling, Value};
use crate::numeric::Sum;

const SKILL: Metric =
    Metric { range: (f64::NEG_INFINITY, 1.0), direction: Direction::Higher, ..ERROR };
const VARIANCE_SKILL: Metric = Metric {
    parameters: &[&Parameter {
        choice: Choice::Numbers(&["uniform_average", "raw_values", "variance_weighted"]),
        default: Argument::word("uniform_average"),
        ..*MULTIOUTPUT
    }],
    ..SKILL
};
const QUANTILE_SKILL: Metric =
    Metric { memory: Memory::Rows, reads: &[PINBALL, TRUE_VALUES], ..SKILL };
const QUANTILE: Metric = Metric {
    memory: Memory::Rows,
    parameters: &[MULTIOUTPUT, MAX_ERROR],
    reads: &[|request| Quantiles::of(request, "absolute_errors", ABSOLUTE)],
    ..ERROR
};
const TRUE_VALUES: Source =
    |request| Quantiles::of(request, "true_values", value_term!("value", |truth, _| truth));
const CONSTANT: &str = "the truth is constant";

pub const METRICS: &[Metric] = &[
    Metric {
        name: "r2",
        about: "The coefficient of determination: the share of the truth's variance that is \
                explained. Undefined for a constant truth.",
        reads: &[SQUARED_ERROR, Moments::of_truth],
        formula: |r| explained(r, totals(r), r.state::<Moments>(1).spreads()),
        ..VARIANCE_SKILL
    },
    Metric {
        name: "explained_variance",
        about: "The share of the truth's variance that is explained. Unlike `r2`, it ignores a \
                constant bias in the predictions.",
        reads: &[Moments::of_errors, Moments::of_truth],
        formula: |r| explained(r, r.state::<Moments>(0).spreads(), r.state::<Moments>(1).spreads()),
        ..VARIANCE_SKILL
    },
    Metric {
        name: "d2_tweedie",
        about: "The share of the Tweedie deviance that is explained, compared with always \
                predicting the mean.",
        parameters: &[POWER],
        reads: &[
            |request| deviance(request, request.measure.value("power")),
            NullDeviance::of_truth,
        ],
        formula: |r| match r.state::<NullDeviance>(1) {
            null if null.mean <= 0.0 && r.measure.value("power") != 0.0 => {
                Ok(r.undefined("the truth's mean is not above zero").into())
            }
            null => explained(r, totals(r), vec![null.total.value()]),
        },
        ..SKILL
    },
    Metric {
        name: "d2_pinball",
        about: "The share of the pinball loss that is explained, compared with the best constant \
                prediction.",
        parameters: &[ALPHA, MULTIOUTPUT],
        formula: |r| explained(r, totals(r), constant_losses(r, r.measure.value("alpha"), middle)),
        ..QUANTILE_SKILL
    },
    Metric {
        name: "d2_absolute_error",
        about: "The share of the absolute error that is explained, compared with always predicting \
                the median.",
        formula: |r| explained(r, totals(r), constant_losses(r, 0.5, middle)),
        ..QUANTILE_SKILL
    },
    Metric {
        name: "median_absolute_error",
        pooling: Pooling::Other,
        about: "The median of the absolute errors.",
        aliases: aliases!("medae", "regr.medae"),
        row_loss: Some(ABSOLUTE_ERROR),
        formula: |r| error_quantiles(r, 0.5, f64::midpoint),
        ..QUANTILE
    },
    Metric {
        name: "absolute_error_quantile",
        about: "A quantile of the absolute errors: the error that a share `q` of the rows do not \
                exceed. If the share falls exactly between two errors, the result is midway \
                between them.",
        parameters: &[
            &Parameter {
                name: "q",
                choice: SHARE,
                default: Argument::Required,
                about: "The quantile, as a share of the rows.",
            },
            MULTIOUTPUT,
            MAX_ERROR,
        ],
        formula: |r| error_quantiles(r, r.measure.value("q"), f64::midpoint),
        ..QUANTILE
    },
    Metric {
        name: "regr.medse",
        pooling: Pooling::Other,
        about: "The median of the squared errors.",
        row_loss: Some(SQUARED_ERROR),
        formula: |r| error_quantiles(r, 0.5, |low, high| (low * low).midpoint(high * high)),
        ..QUANTILE
    },
    Metric {
        name: "regr.rsq",
        about: "The coefficient of determination as in mlr3. Unlike `r2`, it is minus infinity for \
                a constant truth that is mispredicted, and still warns.",
        parameters: &[&Parameter {
            name: "center",
            choice: Choice::Number(f64::is_finite, "a finite number"),
            default: Argument::None,
            about: "The constant to compare with, such as the training mean, in place of the \
                    truth's mean.",
        }],
        reads: &[SQUARED_ERROR, Moments::of_truth],
        formula: |r| {
            let offset = |mean: f64| {
                r.measure.number("center").map_or(0.0, |center| r.weight * (mean - center).powi(2))
            };
            let outputs = r.state::<Moments>(1).outputs.iter();
            explained_or_infinite(
                r,
                outputs.map(|truth| truth.spreads()[0] + offset(truth.mean())).collect(),
            )
        },
        ..SKILL
    },
    Metric {
        name: "regr.rqr",
        about: "The share of the pinball loss that is explained, as in mlr3. Unlike `d2_pinball`, \
                it compares with the linearly interpolated quantile, and treats a constant truth \
                as `regr.rsq` does.",
        parameters: &[ALPHA],
        formula: |r| {
            let interpolated = |values: &Ranking, weight: f64, alpha: f64| {
                let place = (weight - 1.0).max(0.0) * alpha;
                let [low, high] = [0.0, 1.0].map(|step| values.around(place.floor() + step)[1]);
                low + (high - low) * place.fract()
            };
            explained_or_infinite(r, constant_losses(r, r.measure.value("alpha"), interpolated))
        },
        ..QUANTILE_SKILL
    },
    Metric {
        name: "regr.rse",
        about: "The relative squared error: the squared error divided by that of always predicting \
                the truth's mean.",
        reads: &[SQUARED_ERROR, Moments::of_truth],
        formula: |r| r.over_outputs(relative(r, totals(r), r.state::<Moments>(1).spreads())),
        ..ERROR
    },
    Metric {
        name: "regr.rrse",
        about: "The square root of `regr.rse`.",
        reads: &[SQUARED_ERROR, Moments::of_truth],
        formula: |r| {
            r.over_outputs(
                relative(r, totals(r), r.state::<Moments>(1).spreads())
                    .into_iter()
                    .map(f64::sqrt)
                    .collect(),
            )
        },
        ..ERROR
    },
    Metric {
        name: "regr.rae",
        about: "The relative absolute error: the absolute error divided by that of always \
                predicting the truth's mean.",
        memory: Memory::Rows,
        reads: &[ABSOLUTE_ERROR, TRUE_VALUES, Moments::of_truth],
        formula: |r| {
            let means = r.state::<Moments>(2).outputs.iter().map(|truth| truth.mean());
            let baselines = true_values(r)
                .zip(means)
                .map(|(values, mean)| values.total(|value| (value - mean).abs()));
            r.over_outputs(relative(r, totals(r), baselines.collect()))
        },
        ..ERROR
    },
];

fn totals(r: &Reading) -> Vec<f64> {
    r.state::<Sums>(0).totals().collect()
}

fn relative(r: &Reading, errors: Vec<f64>, baselines: Vec<f64>) -> Vec<f64> {
    let ratio = |(error, baseline): (f64, f64)| {
        if baseline <= 0.0 { r.undefined(CONSTANT) } else { error / baseline }
    };
    errors.into_iter().zip(baselines).map(ratio).collect()
}

fn explained(r: &Reading, errors: Vec<f64>, baselines: Vec<f64>) -> Result<Value> {
    if r.measure.word("multioutput") == Some("variance_weighted")
        && Sum::of(baselines.iter().copied()) > 0.0
    {
        let shares = errors
            .iter()
            .zip(&baselines)
            .map(|(error, &baseline)| (1.0 - error / baseline, baseline));
        return Ok(weighted_mean(shares).into());
    }
    r.over_outputs(relative(r, errors, baselines).into_iter().map(|ratio| 1.0 - ratio).collect())
}

fn explained_or_infinite(r: &Reading, baselines: Vec<f64>) -> Result<Value> {
    if baselines.contains(&0.0) {
        r.undefined(CONSTANT);
    }
    r.over_outputs(
        totals(r)
            .into_iter()
            .zip(baselines)
            .map(|(error, baseline)| 1.0 - error / baseline)
            .collect(),
    )
}

fn true_values<'a>(r: &'a Reading) -> impl Iterator<Item = &'a Ranking> {
    r.state::<Quantiles>(1).outputs.iter().filter_map(Scores::exact)
}

fn middle(values: &Ranking, weight: f64, alpha: f64) -> f64 {
    let [low, high] = values.around(weight * alpha);
    low.midpoint(high)
}

/// Returns each output's pinball loss of always predicting `quantile(values, weight, alpha)`.
fn constant_losses(
    r: &Reading,
    alpha: f64,
    quantile: impl Fn(&Ranking, f64, f64) -> f64,
) -> Vec<f64> {
    let loss = |values: &Ranking| {
        let constant = quantile(values, r.weight, alpha);
        values.total(|value| pinball(value - constant, alpha))
    };
    true_values(r).map(loss).collect()
}

fn error_quantiles(r: &Reading, share: f64, join: fn(f64, f64) -> f64) -> Result<Value> {
    let state = r.state::<Quantiles>(0);
    let Some(weight) = state.among_kept(r.weight * share) else { return Ok(f64::NAN.into()) };
    let around = state.outputs.iter().map(|errors| errors.around(weight, r.envelope));
    r.over_outputs(around.map(|[low, high]| join(low, high)).collect())
}
