//! Arithmetic that is vectorised, accurate, and bit-identical on every instruction set.

pub mod elementary;
pub(crate) mod prefetch;
pub mod simd;
mod sum;

pub use sum::{Sum, count_where, counted_sum, reduce, sum, sum_rows, unit_scale, weighted_sum};
