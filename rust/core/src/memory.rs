//! Checks that memory is available before it is needed, since a failed allocation would abort the
//! process.

use crate::{Error, Result};

/// Amounts below this are not checked.
pub(crate) const SMALL: usize = 4 << 20;

/// Fails if the system cannot allocate about `bytes` more bytes now.
pub fn require(bytes: usize) -> Result<()> {
    if bytes < SMALL {
        return Ok(());
    }
    // The pages are never touched. The margin covers the small amounts that are not checked.
    let mut trial = Vec::<u8>::new();
    trial.try_reserve_exact(bytes.saturating_add(8 * SMALL)).map_err(|_| Error::Memory(bytes))?;
    std::hint::black_box(&trial);
    Ok(())
}
