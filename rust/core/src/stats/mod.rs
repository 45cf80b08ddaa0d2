//! How a value varies from sample to sample: in `closed_form` where it has one, or by the bootstrap.
//!
//! A resample is never a copy of the rows: it is a small count for each of them.
//! `draws` makes the counts, and `replay` shows the rows to the metrics' own states under them, so
//! every metric has intervals. `sample` does that for rows in memory and `stream` for a stream.

mod closed_form;
mod draws;
mod replay;
mod sample;
mod stream;

pub(crate) use closed_form::{Columns, Form, Origin, Placement, RankSums};
pub use closed_form::{Family, Influence, Spread};
pub use draws::Draws;
pub use sample::Sample;
pub(crate) use stream::{Poisson, WAITING};
