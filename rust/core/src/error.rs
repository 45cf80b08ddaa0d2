//! The errors of the core.

/// An error, with a message for the person who made the call.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// One value cannot be used.
    #[error("{argument}, row {row}: {problem}")]
    Row {
        /// The argument as the caller named it.
        argument: &'static str,
        /// The first bad row, counted from 0 within the batch.
        row: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// An input is absent, or its shape or type does not fit.
    #[error("{0}")]
    Input(String),
    /// The labels, `classes` and `positive` do not fit each other or the metric.
    #[error("{0}")]
    Classes(String),
    /// No metric has this name, or it does not take this parameter or value.
    #[error("{0}")]
    Measure(String),
    /// Two accumulators do not hold the same kind of state.
    #[error("cannot merge accumulators: {0}")]
    Merge(String),
    /// Stored bytes are damaged, not an accumulator, or from a newer release.
    #[error("cannot read the accumulator: {0}")]
    Stored(String),
    /// The rows cannot be split as asked.
    #[error("{0}")]
    Split(String),
    /// Out of memory. It holds the approximate shortfall in bytes.
    #[error("this needs about {} MB more memory than is available", .0 >> 20)]
    Memory(usize),
    /// The caller asked for the work to stop.
    #[error("interrupted")]
    Interrupted,
    /// The environment holds a bad setting, or the system refused a thread.
    #[error("{0}")]
    System(String),
}

/// The result of any fallible function in this crate.
pub type Result<T> = std::result::Result<T, Error>;
