//! Reads a batch once, in blocks that are widened, validated and small enough to stay in cache.

mod batch;
mod block;
mod grid;
mod reader;

pub use batch::{Batch, Kind};
pub(crate) use batch::{Layout, Wants};
pub(crate) use block::{Block, Scratch};
pub(crate) use reader::Reader;
