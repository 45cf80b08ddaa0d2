//! The batch loop of `evaluate`.

use std::time::Instant;

/// The points of a step at which hooks are called.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HookPoint {
    /// Before the batch is read.
    BeforeRun,
    /// After the model has predicted, and before the metrics are updated.
    AfterPredict,
    /// After the metrics are updated.
    AfterRun,
}

/// A model, its input, its metrics and its hooks.
pub trait Evaluation {
    /// Features with their labels.
    type Batch;
    /// The model's output for a batch.
    type Output;
    /// Why a step failed.
    type Error;

    /// Returns the next batch, or `None` at the end of the input.
    fn next_batch(&mut self) -> Result<Option<Self::Batch>, Self::Error>;

    /// Calls the model.
    fn predict(&mut self, batch: &Self::Batch) -> Result<Self::Output, Self::Error>;

    /// Updates the metrics.
    fn accumulate(&mut self, batch: &Self::Batch, output: &Self::Output)
    -> Result<(), Self::Error>;

    /// Calls the hooks, and returns whether to go on.
    fn notify(&mut self, point: HookPoint) -> Result<bool, Self::Error>;

    /// Reports progress after `done` batches, and returns the number of seconds until the next
    /// report.
    fn report(&mut self, done: u64) -> Result<f64, Self::Error>;
}

/// Scores batches until the input ends, `steps` are done or a hook stops it. Returns the number
/// scored.
///
/// It never reads a batch that it will not score. The first progress report is after `quiet`
/// seconds.
pub fn evaluate<E: Evaluation>(
    evaluation: &mut E,
    steps: Option<u64>,
    mut quiet: f64,
) -> Result<u64, E::Error> {
    let mut done = 0;
    let mut reported = Instant::now();
    while steps.is_none_or(|steps| done < steps)
        && evaluation.notify(HookPoint::BeforeRun)?
        && let Some(batch) = evaluation.next_batch()?
    {
        let output = evaluation.predict(&batch)?;
        if !evaluation.notify(HookPoint::AfterPredict)? {
            break;
        }
        evaluation.accumulate(&batch, &output)?;
        done += 1;
        if !evaluation.notify(HookPoint::AfterRun)? {
            break;
        }
        if quiet.is_finite() && reported.elapsed().as_secs_f64() >= quiet {
            quiet = evaluation.report(done)?;
            reported = Instant::now();
        }
    }
    Ok(done)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Doubler(std::ops::Range<u32>, u32);

    impl Evaluation for Doubler {
        type Batch = u32;
        type Output = u32;
        type Error = ();

        fn next_batch(&mut self) -> Result<Option<u32>, ()> {
            Ok(self.0.next())
        }
        fn predict(&mut self, batch: &u32) -> Result<u32, ()> {
            Ok(2 * batch)
        }
        fn accumulate(&mut self, _: &u32, output: &u32) -> Result<(), ()> {
            self.1 += output;
            Ok(())
        }
        fn notify(&mut self, _: HookPoint) -> Result<bool, ()> {
            Ok(true)
        }
        fn report(&mut self, _: u64) -> Result<f64, ()> {
            Ok(0.0)
        }
    }

    #[test]
    fn stops_at_the_steps_or_the_end_and_reads_no_further() {
        let mut doubler = Doubler(1..6, 0);
        assert_eq!((evaluate(&mut doubler, Some(2), 0.0), doubler.1), (Ok(2), 6));
        assert_eq!((evaluate(&mut doubler, Some(9), 0.0), doubler.1), (Ok(3), 30));
    }
}
