//! The core of `evaluable`: rows -> predictions -> mergeable state -> numbers.
//!
//! Nothing here depends on Python. The bindings pass arrays as [`data::Array`] views and implement
//! the traits of [`run`].

pub mod data;
mod error;
pub mod featureless;
pub mod interrupt;
pub mod memory;
pub mod metrics;
pub mod numeric;
pub mod parallel;
pub mod random;
pub mod run;
pub mod split;
pub mod stats;

pub use error::{Error, Result};
