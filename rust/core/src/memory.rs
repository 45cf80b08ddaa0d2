//! Asks for memory before it is needed, since a failed allocation would abort the process.

use crate::{Error, Result};

/// Less than this is not worth asking for.
pub(crate) const SMALL: usize = 4 << 20;

/// Refuses work that needs about `bytes` more than the system will give now.
pub fn require(bytes: usize) -> Result<()> {
    if bytes < SMALL {
        return Ok(());
    }
    // The pages are never touched. The margin is for what is not worth asking for.
    let mut trial = Vec::<u8>::new();
    trial.try_reserve_exact(bytes.saturating_add(8 * SMALL)).map_err(|_| Error::Memory(bytes))?;
    std::hint::black_box(&trial);
    Ok(())
}
