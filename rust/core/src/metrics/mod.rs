//! The metric engine.
//!
//! `input` reads a batch in validated, cache-sized blocks. The `states` summarise blocks and can be
//! merged. The [`catalogue`] declares which states each metric reads, and its formula. An
//! [`Accumulator`] joins the three, and shares each state among all the metrics that read it.
//!
//! These terms are used throughout:
//!
//! - A *measure* is a metric with a value for each of its parameters.
//! - A *state* is a mergeable summary of rows, such as a sum or a confusion matrix.
//! - A *plan* lists the states that a set of measures needs.
//! - An *aggregate* holds a plan's states for one set of rows: a stream, a slice or a resample.
//! - A *table* keeps validated rows, so that they can be passed to states again.
//! - A *cell* of the truth is one value of a matrix. It is *masked* if it equals `ignore=`.

mod accumulator;
pub(crate) mod aggregate;
mod alternative;
pub mod catalogue;
mod declaration;
mod footprint;
pub(crate) mod input;
mod layout;
mod measure;
pub(crate) mod one_call;
pub(crate) mod order;
pub(crate) mod plan;
mod reading;
pub(crate) mod results;
mod slices;
pub(crate) mod states;
mod stored;
pub(crate) mod table;
mod unused;

pub use accumulator::{Accumulator, Slice};
pub use declaration::{Alias, Choice, Direction, Inputs, Memory, Metric, Parameter, Pooling};
pub use input::{Batch, Kind};
pub use layout::{Demands, Layout, Truth};
pub use measure::{Argument, Measure};
pub use one_call::{add_all, score};
pub use reading::{MetricResult, Value};
pub use slices::Field;
