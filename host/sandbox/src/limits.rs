//! The memory limit, and how a limit is reported.

use agentos_protocol::{Code, Failure, limits::Limits};
use agentos_text as text;
use wasmtime::{ResourceLimiter, Result};

/// Returns the failure for an exceeded limit. `action` is the start of the sentence, and `key` the
/// limit's in the config.
pub(crate) fn exceeded(action: &str, amount: &str, key: &str) -> Failure {
    Failure::new(Code::LIMIT, format!("{action} more than {amount}, and was stopped"))
        .hint(format!("To allow more, raise limits.{key} in config.yaml."))
}

/// Sums every memory and table, since wasmtime's own limiter bounds each alone.
pub(crate) struct MemoryLimiter {
    used: usize,
    limit: usize,
    /// A refusal is not yet a failure: a guest may collect garbage and carry on.
    refused: bool,
}

impl MemoryLimiter {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self {
            used: 0,
            limit: (limits.memory_mib as usize).saturating_mul(1 << 20),
            refused: false,
        }
    }

    /// Returns the failure to report, if memory has been refused since this was last asked.
    pub(crate) fn take_refusal(&mut self) -> Option<Failure> {
        let amount = || format!("{} of memory", text::size(self.limit as u64));
        std::mem::take(&mut self.refused).then(|| exceeded("it needed", &amount(), "memory_mib"))
    }

    fn grow(&mut self, bytes: usize) -> bool {
        let total = self.used.saturating_add(bytes);
        if total > self.limit {
            self.refused = true;
            return false;
        }
        self.used = total;
        true
    }
}

impl ResourceLimiter for MemoryLimiter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        Ok(self.grow(desired.saturating_sub(current)))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        Ok(self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memories_and_tables_share_one_limit() {
        let mut memory = MemoryLimiter::new(&Limits { memory_mib: 3, ..Limits::default() });
        assert!(memory.memory_growing(0, 2 << 20, None).unwrap());
        assert!(!memory.memory_growing(0, 2 << 20, None).unwrap());
        assert!(!memory.table_growing(0, 1 << 20, None).unwrap());
        assert!(memory.memory_growing(0, 1 << 20, None).unwrap());
    }
}
