//! Sampling variability: standard errors in `closed_form` where a metric has one, and otherwise the
//! bootstrap.
//!
//! A resample is never a copy of the rows. It is a small count for each row. `draws` makes the
//! counts, and `replay` passes the rows with those counts to the metrics' own states, so every
//! metric has intervals. `sample` does that for rows in memory, and `stream` for a stream.

mod closed_form;
mod draws;
mod paired_auc;
mod replay;
mod sample;
mod stream;

pub(crate) use closed_form::{Columns, Form, Origin, Placement, RankSums};
pub use closed_form::{Family, Influence, Spread};
pub use draws::Draws;
pub use paired_auc::PairedAuc;
pub use sample::Sample;
pub(crate) use stream::{MAX_BUFFERED_VALUES, Poisson};
