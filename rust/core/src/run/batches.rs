//! The batch loop of `evaluate`.

/// A model, its input and its metrics.
pub trait Evaluation {
    /// Features with their labels.
    type Batch;
    /// What the model makes of a batch.
    type Output;
    /// Why a step failed.
    type Error;

    /// The next batch, or `None` at the end of the input.
    fn next_batch(&mut self) -> Result<Option<Self::Batch>, Self::Error>;

    /// Calls the model.
    fn predict(&mut self, batch: &Self::Batch) -> Result<Self::Output, Self::Error>;

    /// Updates the metrics.
    fn accumulate(&mut self, batch: &Self::Batch, output: &Self::Output)
    -> Result<(), Self::Error>;
}

/// Scores batches until the input ends or `steps` are done, and returns how many. It never asks
/// for a batch that it will not score.
pub fn evaluate<E: Evaluation>(evaluation: &mut E, steps: Option<u64>) -> Result<u64, E::Error> {
    let mut done = 0;
    while steps.is_none_or(|steps| done < steps)
        && let Some(batch) = evaluation.next_batch()?
    {
        let output = evaluation.predict(&batch)?;
        evaluation.accumulate(&batch, &output)?;
        done += 1;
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
    }

    #[test]
    fn stops_at_the_steps_or_the_end_and_reads_no_further() {
        let mut doubler = Doubler(1..6, 0);
        assert_eq!((evaluate(&mut doubler, Some(2)), doubler.1), (Ok(2), 6));
        assert_eq!((evaluate(&mut doubler, Some(9)), doubler.1), (Ok(3), 30));
    }
}
