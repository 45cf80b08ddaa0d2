//! The options that several metrics take.

use crate::metrics::{Argument, Choice, Parameter};

pub const SHARE: Choice =
    Choice::Number(|share| (0.0..=1.0).contains(&share), "a number from 0 to 1");

pub const THRESHOLD: &Parameter = &Parameter {
    name: "threshold",
    choice: Choice::Number(|cut| !cut.is_nan(), "a number"),
    default: Argument::None,
    about: "The probability (or score) above which the positive class is predicted. Any response \
            is then ignored.",
};

pub const THRESHOLDS: &Parameter = &Parameter {
    name: "thresholds",
    choice: Choice::Numbers(&[]),
    default: Argument::None,
    about: "Several thresholds. The result is then an array with the positive class's value at \
            each.",
};

pub const AVERAGE: &Parameter = &Parameter {
    name: "average",
    choice: Choice::Word(&["binary", "macro", "micro", "weighted", "samples", "none"]),
    default: Argument::word("binary"),
    about: "Whether to score the positive class alone, or to average over classes or over \
            multilabel rows. None gives an array with a value for each class.",
};

pub const LABELS: &Parameter = &Parameter {
    name: "labels",
    choice: Choice::Labels,
    default: Argument::None,
    about: "The classes to report or average over, whether or not they occur.",
};

pub const ZERO_DIVISION: &Parameter = &Parameter {
    name: "zero_division",
    choice: Choice::Number(|value| value == 0.0 || value == 1.0 || value.is_nan(), "0, 1 or NaN"),
    default: Argument::None,
    about: "The value to use for 0/0, without a warning. With NaN, the class is left out of an \
            average.",
};

pub const BETA: &Parameter = &Parameter {
    name: "beta",
    choice: Choice::Number(|beta| beta >= 0.0, "a number of 0 or more"),
    default: Argument::Number(1.0),
    about: "How many times more recall matters than precision.",
};

pub const IGNORE: &Parameter = &Parameter {
    name: "ignore",
    choice: Choice::Label,
    default: Argument::None,
    about: "A true label whose rows or cells are left out, such as padding.",
};

pub const NORMALIZE: &Parameter = &Parameter {
    name: "normalize",
    choice: Choice::Flag,
    default: Argument::Flag(true),
    about: "Whether to return the mean over rows. False returns the total.",
};

pub const RANK_AVERAGE: &Parameter = &Parameter {
    name: "average",
    choice: Choice::Word(&["macro", "micro", "weighted", "samples", "none"]),
    default: Argument::word("macro"),
    about: "How several classes or labels are combined. None gives an array with a value for each.",
};

pub const MAX_ERROR: &Parameter = &Parameter {
    name: "max_error",
    choice: Choice::Number(|error| (1e-6..=0.1).contains(&error), "a number from 1e-6 to 0.1"),
    default: Argument::None,
    about: "The error to aim for with an approximation in bounded memory. The error bound that was \
            reached is reported too.",
};

pub const MULTIOUTPUT: &Parameter = &Parameter {
    name: "multioutput",
    choice: Choice::Numbers(&["uniform_average", "raw_values"]),
    default: Argument::word("uniform_average"),
    about: "How several outputs are combined: their mean, an array, or a list of weights.",
};

pub const ALPHA: &Parameter = &Parameter {
    name: "alpha",
    choice: SHARE,
    default: Argument::Number(0.5),
    about: "The quantile that is predicted.",
};

/// The aliases of a metric: scikit-learn's scorer names for its averages, then any others.
macro_rules! averaged_aliases {
    ($name:literal $(, $other:expr)*) => {
        &[
            Alias(concat!($name, "_macro"), &[("average", Argument::word("macro"))]),
            Alias(concat!($name, "_micro"), &[("average", Argument::word("micro"))]),
            Alias(concat!($name, "_weighted"), &[("average", Argument::word("weighted"))]),
            Alias(concat!($name, "_samples"), &[("average", Argument::word("samples"))]),
            $(Alias($other, &[])),*
        ]
    };
}
pub(super) use averaged_aliases;

/// Other names that set no parameter.
macro_rules! aliases {
    ($($name:literal),*) => { &[$($crate::metrics::Alias($name, &[])),*] };
}
pub(super) use aliases;
