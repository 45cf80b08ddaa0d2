//! The two loops. They know nothing of models; the bindings supply the steps through traits.

mod batches;
mod iterations;

pub use batches::{Evaluation, Moment, evaluate};
pub use iterations::{Job, Stage, is_abandoned, iterate};
