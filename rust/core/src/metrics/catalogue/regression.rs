//! Metrics of predicted numbers.

use super::parameters::MULTIOUTPUT;
use crate::metrics::states::{Moments, Source, Sums, value_term};
use crate::metrics::{Alias, Direction, Inputs, Metric};

const ERROR: Metric = Metric { inputs: Inputs::Values, parameters: &[MULTIOUTPUT], ..Metric::LOSS };

/// The source of the sums of a term that has no parameter.
macro_rules! sums {
    ($($term:tt)*) => { |request| Sums::of_values(request, value_term!($($term)*), None) };
}

const SQUARED_ERROR: Source =
    sums!("squared_error", |truth, response| (response - truth) * (response - truth));

pub const METRICS: &[Metric] = &[
    Metric {
        name: "mse",
        about: "The mean squared error.",
        aliases: &[Alias("mean_squared_error", &[]), Alias("regr.mse", &[])],
        reads: &[SQUARED_ERROR],
        ..ERROR
    },
    Metric {
        name: "rmse",
        about: "The square root of the mean squared error.",
        aliases: &[Alias("root_mean_squared_error", &[]), Alias("regr.rmse", &[])],
        reads: &[SQUARED_ERROR],
        formula: |r| Ok(r.over_outputs(r.means(0).into_iter().map(f64::sqrt).collect())),
        ..ERROR
    },
    Metric {
        name: "mae",
        about: "The mean absolute error.",
        aliases: &[Alias("mean_absolute_error", &[]), Alias("regr.mae", &[])],
        reads: &[sums!("absolute_error", |truth, response| (response - truth).abs())],
        ..ERROR
    },
    Metric {
        name: "r2",
        about: "The share of the truth's variance that is explained. Undefined for a constant truth.",
        range: (f64::NEG_INFINITY, 1.0),
        direction: Direction::Higher,
        reads: &[SQUARED_ERROR, Moments::of_truth],
        formula: |r| {
            let explained = |(error, spread): (f64, f64)| match spread {
                0.0 => r.undefined("the truth is constant"),
                _ => 1.0 - error / spread,
            };
            let pairs = r.state::<Sums>(0).totals().zip(r.state::<Moments>(1).spreads());
            Ok(r.over_outputs(pairs.map(explained).collect()))
        },
        ..ERROR
    },
];
