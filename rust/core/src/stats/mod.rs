//! The bootstrap. A resample is never a copy of the rows: it is a small count for each of them.
//!
//! `draws` makes the counts, and `replay` shows the rows to the metrics' own states under them, so
//! every metric has intervals. `sample` does that for rows in memory and `stream` for a stream.

mod draws;
mod replay;
mod sample;
mod stream;

pub use draws::Draws;
pub use sample::Sample;
pub(crate) use stream::{Poisson, WAITING};
