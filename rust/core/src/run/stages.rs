//! The order of steps and callbacks within one iteration of `resample`.

/// A moment at which callbacks run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Stage {
    Begin,
    BeforeTrain,
    BeforePredict,
    End,
}

/// The work that an iteration does between two stages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Step {
    Split,
    Train,
    Predict,
}

/// One learner on one split, with its callbacks.
pub trait Iteration {
    /// Why the iteration failed.
    type Error;

    /// Returns the number of callbacks.
    fn callbacks(&self) -> usize;

    /// Runs one callback's function for `stage`, if it has one.
    fn call_back(&self, stage: Stage, callback: usize) -> Result<(), Self::Error>;

    /// Does one step.
    fn step(&self, step: Step) -> Result<(), Self::Error>;

    /// Fails if the run is being stopped.
    fn check_interrupt(&self) -> Result<(), Self::Error>;
}

const ORDER: [(Stage, Option<Step>); 4] = [
    (Stage::Begin, Some(Step::Split)),
    (Stage::BeforeTrain, Some(Step::Train)),
    (Stage::BeforePredict, Some(Step::Predict)),
    (Stage::End, None),
];

/// Runs each stage and each step once. An interrupt takes effect between any two calls.
pub fn run_stages<I: Iteration>(iteration: &I) -> Result<(), I::Error> {
    for (stage, step) in ORDER {
        for callback in 0..iteration.callbacks() {
            iteration.check_interrupt()?;
            iteration.call_back(stage, callback)?;
        }
        if let Some(step) = step {
            iteration.check_interrupt()?;
            iteration.step(step)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    struct Recorder {
        calls: RefCell<Vec<String>>,
        interrupt_after: usize,
    }

    impl Iteration for Recorder {
        type Error = ();

        fn callbacks(&self) -> usize {
            2
        }
        fn call_back(&self, stage: Stage, callback: usize) -> Result<(), ()> {
            self.calls.borrow_mut().push(format!("{stage:?}{callback}"));
            Ok(())
        }
        fn step(&self, step: Step) -> Result<(), ()> {
            self.calls.borrow_mut().push(format!("{step:?}"));
            Ok(())
        }
        fn check_interrupt(&self) -> Result<(), ()> {
            if self.calls.borrow().len() < self.interrupt_after { Ok(()) } else { Err(()) }
        }
    }

    fn calls(interrupt_after: usize) -> (Result<(), ()>, String) {
        let recorder = Recorder { calls: RefCell::default(), interrupt_after };
        (run_stages(&recorder), recorder.calls.into_inner().join(" "))
    }

    #[test]
    fn callbacks_run_in_order_around_the_steps() {
        let all = "Begin0 Begin1 Split BeforeTrain0 BeforeTrain1 Train \
                   BeforePredict0 BeforePredict1 Predict End0 End1";
        assert_eq!(calls(usize::MAX), (Ok(()), all.into()));
    }

    #[test]
    fn nothing_is_called_after_an_interrupt() {
        assert_eq!(calls(4), (Err(()), "Begin0 Begin1 Split BeforeTrain0".into()));
    }
}
