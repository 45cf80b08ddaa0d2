//! The loops. They know nothing of models; the bindings supply the steps through traits.

mod batches;
mod stages;
mod workers;

pub use batches::{Evaluation, HookPoint, evaluate};
pub use stages::{Iteration, Stage, Step, run_stages};
pub use workers::{Job, is_abandoned, map_items, stoppable};
