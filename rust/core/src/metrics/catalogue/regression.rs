//! Sums and extremes of the errors of predicted numbers.

use super::parameters::{ALPHA, MULTIOUTPUT, aliases};
use crate::Result;
use crate::metrics::input::{Kind, NO_FLOOR};
use crate::metrics::reading::Reading;
use crate::metrics::states::{
    Largest, Request, RowTerm, Slot, Source, Sums, ValueTerm, tweedie, value_term,
};
use crate::metrics::{Argument, Choice, Direction, Inputs, Metric, Parameter, Pooling, Value};
use crate::numeric::elementary::{larger, ln_1p};
use crate::numeric::simd::{sized_slice, vectorized};

pub(super) const ERROR: Metric =
    Metric { inputs: Inputs::Values, parameters: &[MULTIOUTPUT], ..Metric::LOSS };
const SIGNED: Metric =
    Metric { range: (f64::NEG_INFINITY, f64::INFINITY), direction: Direction::Neither, ..ERROR };
const SUMMARY: Metric = Metric { inputs: Inputs::Truth, ..SIGNED };
/// mlr3 treats any magnitude below this as zero.
const NEAR_ZERO: f64 = 1.0 / (1 << 26) as f64;
const ZERO_TRUTH: &str = "a true value is zero";
const BELOW_LOG: &str = "a value is -1 or less";

/// Builds the [`Source`] for the sums of a term that has no parameter.
macro_rules! sums {
    ($($term:tt)*) => { |request| Sums::of_values(request, value_term!($($term)*), None) };
}

/// Returns the defaults for declaring the mean of a per-row loss.
const fn mean_of(source: &'static [Source]) -> Metric {
    Metric { reads: source, row_loss: Some(source[0]), ..ERROR }
}

pub(super) const ABSOLUTE: ValueTerm =
    value_term!("absolute_error", |truth, response| (response - truth).abs());
pub(super) const ABSOLUTE_ERROR: Source = |request| Sums::of_values(request, ABSOLUTE, None);
pub(super) const SQUARED_ERROR: Source =
    sums!("squared_error", |truth, response| (response - truth) * (response - truth));
pub(super) const PINBALL: Source = |request| {
    let term = value_term!("pinball", |truth, response, alpha| pinball(truth - response, alpha));
    Sums::of_values(request, term, request.measure.number("alpha").or(Some(0.5)))
};
const LOG_ERROR: Source = sums!("squared_log_error", |truth, response| {
    // The logarithm of the ratio needs one logarithm instead of two.
    let low = if truth > response { response } else { truth };
    let gap = ln_1p((larger(truth, response) - low) / (1.0 + low));
    if (truth > -1.0) & (response > -1.0) { gap * gap } else { f64::NAN }
});
const CHECKED_LOG_ERROR: Source =
    |request| Ok(LOG_ERROR(request)?.floored((-1f64).next_up(), (-1f64).next_up()));

pub(super) const POWER: &Parameter = &Parameter {
    name: "power",
    choice: Choice::Number(
        |power| power.is_finite() && (power <= 0.0 || power >= 1.0),
        "a number not between 0 and 1",
    ),
    default: Argument::Number(0.0),
    about: "The Tweedie power: 0 is normal, 1 Poisson and 2 gamma.",
};

pub const METRICS: &[Metric] = &[
    Metric {
        name: "mse",
        about: "The mean squared error.",
        aliases: aliases!("mean_squared_error", "regr.mse"),
        ..mean_of(&[SQUARED_ERROR])
    },
    Metric {
        name: "rmse",
        pooling: Pooling::Root,
        about: "The square root of the mean squared error.",
        aliases: aliases!("root_mean_squared_error", "regr.rmse"),
        formula: root_mean,
        ..mean_of(&[SQUARED_ERROR])
    },
    Metric {
        name: "mae",
        about: "The mean absolute error.",
        aliases: aliases!("mean_absolute_error", "regr.mae"),
        ..mean_of(&[ABSOLUTE_ERROR])
    },
    Metric {
        name: "sse",
        pooling: Pooling::Other,
        about: "The sum of the squared errors.",
        aliases: aliases!("regr.sse"),
        formula: total,
        ..mean_of(&[SQUARED_ERROR])
    },
    Metric {
        name: "sae",
        pooling: Pooling::Other,
        about: "The sum of the absolute errors.",
        aliases: aliases!("regr.sae"),
        formula: total,
        ..mean_of(&[ABSOLUTE_ERROR])
    },
    Metric {
        name: "max_error",
        pooling: Pooling::Other,
        about: "The largest absolute error.",
        aliases: aliases!("regr.maxae"),
        is_biased: true,
        parameters: &[&Parameter {
            choice: Choice::Numbers(&["largest", "uniform_average", "raw_values"]),
            default: Argument::word("largest"),
            about: "How several outputs are combined: their maximum, their mean, an array, or a \
                    list of weights.",
            ..*MULTIOUTPUT
        }],
        reads: &[Largest::error],
        row_loss: Some(|request| match request.widths.truth {
            1 => ABSOLUTE_ERROR(request),
            _ => Err(request.refuse("has a value for each row only with one output")),
        }),
        formula: |r| {
            let errors = r.state::<Largest>(0).0.clone();
            match r.measure.word("multioutput") {
                Some("largest") => Ok(errors.into_iter().fold(0.0, f64::max).into()),
                _ => r.over_outputs(errors),
            }
        },
        ..ERROR
    },
    Metric {
        name: "msle",
        about: "The mean squared error of ln(1 + value). Values must be above -1.",
        aliases: aliases!("mean_squared_log_error"),
        ..mean_of(&[CHECKED_LOG_ERROR])
    },
    Metric {
        name: "rmsle",
        pooling: Pooling::Root,
        about: "The root mean squared logarithmic error: the square root of `msle`.",
        aliases: aliases!("root_mean_squared_log_error"),
        formula: root_mean,
        ..mean_of(&[CHECKED_LOG_ERROR])
    },
    Metric {
        name: "mape",
        about: "The mean absolute percentage error, as a fraction: each absolute error is divided \
                by the absolute truth. As in scikit-learn, the divisor is at least float64's \
                epsilon.",
        aliases: aliases!("mean_absolute_percentage_error"),
        ..mean_of(&[sums!("relative_error", |truth, response| (response - truth).abs()
            / larger(truth.abs(), f64::EPSILON))])
    },
    Metric {
        name: "smape",
        about: "The symmetric mean absolute percentage error, as a fraction: each absolute error \
                is divided by the mean magnitude of the truth and the prediction. Undefined if \
                both are zero in any row.",
        range: (0.0, 2.0),
        formula: |r| means_unless(r, "a true value and its prediction are both zero"),
        ..mean_of(&[sums!("symmetric_error", |truth, response| 2.0 * (response - truth).abs()
            / (truth.abs() + response.abs()))])
    },
    Metric {
        name: "bias",
        about: "The mean of the prediction minus the truth.",
        aliases: aliases!("regr.bias"),
        reads: &[sums!("error", |truth, response| response - truth)],
        ..SIGNED
    },
    Metric {
        name: "mean_pinball_loss",
        about: "The mean pinball loss of a predicted quantile.",
        aliases: aliases!("pinball", "regr.pinball"),
        parameters: &[ALPHA, MULTIOUTPUT],
        ..mean_of(&[PINBALL])
    },
    Metric {
        name: "mean_tweedie_deviance",
        about: "The mean deviance under a Tweedie distribution.",
        parameters: &[POWER, MULTIOUTPUT],
        ..mean_of(&[|request| deviance(request, request.measure.value("power"))])
    },
    Metric {
        name: "mean_poisson_deviance",
        about: "The mean Poisson deviance, which is the Tweedie deviance of power 1.",
        ..mean_of(&[|request| deviance(request, 1.0)])
    },
    Metric {
        name: "mean_gamma_deviance",
        about: "The mean gamma deviance, which is the Tweedie deviance of power 2.",
        ..mean_of(&[|request| deviance(request, 2.0)])
    },
    Metric {
        name: "cosine_distance",
        about: "The mean of one minus the cosine similarity between each row of the truth and of \
                the prediction. Undefined if a row is all zeros.",
        aliases: aliases!("mean_cosine_distance"),
        range: (0.0, 2.0),
        parameters: &[],
        formula: |r| means_unless(r, "a row is all zeros"),
        ..mean_of(&[|request| Sums::of_vectors(request, COSINE, None)])
    },
    Metric {
        name: "mean",
        about: "The mean of the first argument, such as a loss computed elsewhere.",
        reads: &[|request| Sums::of_truth(request, value_term!("value", |value, _| value), None)],
        ..SUMMARY
    },
    Metric {
        name: "fraction_below",
        about: "The share of the first argument's values that are below a limit.",
        range: (0.0, 1.0),
        parameters: &[
            &Parameter {
                name: "limit",
                choice: Choice::Number(|limit| !limit.is_nan(), "a number"),
                default: Argument::Required,
                about: "The limit. Values equal to it do not count as below it.",
            },
            MULTIOUTPUT,
        ],
        reads: &[|request| {
            let term =
                value_term!("below", |value, _, limit| if value < limit { 1.0 } else { 0.0 });
            Sums::of_truth(
                request,
                ValueTerm { proves_finite: false, ..term },
                request.measure.number("limit"),
            )
        }],
        ..SUMMARY
    },
    Metric {
        name: "count",
        about: "The number of rows, or the sum of their weights.",
        range: (0.0, f64::INFINITY),
        parameters: &[],
        formula: |r| Ok(r.weight.into()),
        ..SUMMARY
    },
    Metric {
        name: "regr.msle",
        about: "The mean squared logarithmic error as in mlr3. Where `msle` raises an error for a \
                value of -1 or less, this is undefined.",
        formula: |r| means_unless(r, BELOW_LOG),
        ..mean_of(&[LOG_ERROR])
    },
    Metric {
        name: "regr.rmsle",
        pooling: Pooling::Root,
        about: "The square root of `regr.msle`.",
        formula: |r| means_unless(r, BELOW_LOG).and_then(|_| root_mean(r)),
        ..mean_of(&[LOG_ERROR])
    },
    Metric {
        name: "regr.mape",
        about: "The mean absolute percentage error as in mlr3. Unlike `mape`, it is undefined if a \
                true value is within 1.5e-8 of zero.",
        formula: |r| means_unless(r, ZERO_TRUTH),
        row_loss: Some(
            sums!("error_over_truth", |truth, response| ((response - truth) / truth).abs())
        ),
        ..mean_of(&[sums!("guarded_relative_error", |truth, response| (response - truth).abs()
            / unless_zero(truth.abs()))])
    },
    Metric {
        name: "regr.smape",
        about: "The symmetric mean absolute percentage error as in mlr3. It is undefined if the \
                magnitudes of a true value and its prediction sum to less than 1.5e-8.",
        range: (0.0, 2.0),
        formula: |r| means_unless(r, "a true value and its prediction are both zero"),
        ..mean_of(&[sums!("guarded_symmetric_error", |truth, response| 2.0
            * (response - truth).abs()
            / unless_zero(truth.abs() + response.abs()))])
    },
    Metric {
        name: "regr.pbias",
        about: "The mean relative bias: the prediction minus the truth, divided by the absolute \
                truth. Undefined if a true value is within 1.5e-8 of zero.",
        reads: &[
            sums!("relative_bias", |truth, response| (response - truth) / unless_zero(truth.abs()))
        ],
        formula: |r| means_unless(r, ZERO_TRUTH),
        ..SIGNED
    },
];

const COSINE: RowTerm =
    RowTerm::new("cosine_distance", &[Kind::Response], |block, kind, _, out, scratch| {
        let [truths, responses, ..] =
            scratch.floats.each_mut().map(|buffer| sized_slice(buffer, block.rows));
        [&mut *out, truths, responses].into_iter().for_each(|sums| sums.fill(0.0));
        vectorized!({
            for column in 0..block.truth.columns {
                let values = block.truth.column(column).iter().zip(block.grid(kind).column(column));
                for (((product, a), b), (truth, response)) in
                    out.iter_mut().zip(&mut *truths).zip(&mut *responses).zip(values)
                {
                    (*product, *a, *b) =
                        (*product + truth * response, *a + truth * truth, *b + response * response);
                }
            }
            for ((out, a), b) in out.iter_mut().zip(&*truths).zip(&*responses) {
                *out = (1.0 - *out / (a.sqrt() * b.sqrt())).clamp(0.0, 2.0);
            }
        });
    });

#[inline(always)]
pub(super) fn pinball(shortfall: f64, alpha: f64) -> f64 {
    shortfall * if shortfall > 0.0 { alpha } else { alpha - 1.0 }
}

#[inline(always)]
fn unless_zero(magnitude: f64) -> f64 {
    if magnitude < NEAR_ZERO { f64::NAN } else { magnitude }
}

pub(super) fn deviance(request: &Request, power: f64) -> Result<Slot> {
    let (term, [truth, response]) = tweedie(power);
    let term = ValueTerm { proves_finite: response == NO_FLOOR, ..term };
    Ok(Sums::of_values(request, term, Some(power))?.floored(truth, response))
}

fn root_mean(r: &Reading) -> Result<Value> {
    r.over_outputs(r.means(0).into_iter().map(f64::sqrt).collect())
}

fn total(r: &Reading) -> Result<Value> {
    r.over_outputs(r.state::<Sums>(0).totals().collect())
}

/// Returns the mean of a term, or marks it as undefined for `reason` if the term was NaN in any
/// row.
fn means_unless(r: &Reading, reason: &str) -> Result<Value> {
    r.over_outputs(
        r.means(0)
            .into_iter()
            .map(|mean| if mean.is_nan() { r.undefined(reason) } else { mean })
            .collect(),
    )
}
