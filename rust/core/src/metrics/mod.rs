//! The metric engine.
//!
//! `input` reads a batch in validated, cache-sized blocks. `states` add blocks up and merge.
//! The [`catalogue`] declares which states each metric reads, and its formula. An [`Accumulator`]
//! joins the three, sharing a state among all the metrics that read it.

mod accumulator;
mod alternative;
pub mod catalogue;
mod declaration;
mod footprint;
pub(crate) mod input;
mod layout;
mod measure;
pub(crate) mod one_call;
pub(crate) mod order;
pub(crate) mod outcomes;
pub(crate) mod plan;
mod reading;
mod slices;
pub(crate) mod states;
mod stored;
pub(crate) mod table;
pub(crate) mod tally;
mod unused;

pub use accumulator::{Accumulator, Slice};
pub use declaration::{Alias, Choice, Direction, Inputs, Memory, Metric, Parameter, Pooling};
pub use input::{Batch, Kind};
pub use layout::{Demands, Layout, Truth};
pub use measure::{Argument, Measure};
pub use one_call::{add_all, score};
pub use reading::{Outcome, Value};
pub use slices::Field;
