//! The metric engine.
//!
//! `input` reads a batch in validated, cache-sized blocks. `states` add blocks up and merge.
//! The [`catalogue`] declares which states each metric reads, and its formula. An [`Accumulator`]
//! joins the three, sharing a state among all the metrics that read it.

mod accumulator;
pub mod catalogue;
mod declaration;
mod input;
mod measure;
mod one_call;
mod order;
mod outcomes;
mod plan;
mod reading;
mod states;
mod stored;

pub use accumulator::{Accumulator, is_cellwise};
pub use declaration::{Alias, Choice, Direction, Inputs, Memory, Metric, Parameter};
pub use input::{Batch, Kind};
pub use measure::{Argument, Measure};
pub use one_call::score;
pub use reading::{Outcome, Value};
