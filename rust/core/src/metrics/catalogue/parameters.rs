//! The options that several metrics take.

use crate::metrics::{Argument, Choice, Parameter};

pub const THRESHOLD: &Parameter = &Parameter {
    name: "threshold",
    choice: Choice::Number(|cut| !cut.is_nan(), "a number"),
    default: Argument::None,
    about: "Predict the positive class above this probability (or score), ignoring any response.",
};

pub const AVERAGE: &Parameter = &Parameter {
    name: "average",
    choice: Choice::Word(&["binary", "macro", "micro", "weighted", "none"]),
    default: Argument::word("binary"),
    about: "The positive class alone, a mean over classes, or None for an array by class.",
};

pub const ZERO_DIVISION: &Parameter = &Parameter {
    name: "zero_division",
    choice: Choice::Number(|value| value == 0.0 || value == 1.0 || value.is_nan(), "0, 1 or NaN"),
    default: Argument::None,
    about: "The value of 0/0, with no warning. A class of value NaN is left out of a mean.",
};

pub const RANK_AVERAGE: &Parameter = &Parameter {
    name: "average",
    choice: Choice::Word(&["macro", "micro", "weighted", "none"]),
    default: Argument::word("macro"),
    about: "How more than two classes, each against the rest, are combined; None for an array.",
};

pub const MULTIOUTPUT: &Parameter = &Parameter {
    name: "multioutput",
    choice: Choice::Word(&["uniform_average", "raw_values"]),
    default: Argument::word("uniform_average"),
    about: "How the columns of a target with several outputs are combined.",
};

/// The aliases of a metric: scikit-learn's scorer names for its averages, then any others.
macro_rules! averaged_aliases {
    ($name:literal $(, $other:expr)*) => {
        &[
            Alias(concat!($name, "_macro"), &[("average", Argument::word("macro"))]),
            Alias(concat!($name, "_micro"), &[("average", Argument::word("micro"))]),
            Alias(concat!($name, "_weighted"), &[("average", Argument::word("weighted"))]),
            $($other),*
        ]
    };
}
pub(super) use averaged_aliases;
