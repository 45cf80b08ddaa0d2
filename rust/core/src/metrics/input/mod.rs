//! Reads a batch once, in blocks that are converted to float64, validated and small enough to stay
//! in cache.

mod batch;
mod block;
mod grid;
mod reader;
mod rows;

pub use batch::{Batch, Kind};
pub(crate) use batch::{MASKED, NO_FLOOR, Needs, Wants, Widths};
pub(crate) use block::{Block, Scratch, cut};
pub(crate) use grid::Grid;
pub(crate) use reader::{Reader, WIDE};
