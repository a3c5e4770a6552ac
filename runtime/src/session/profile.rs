//! Where the time of runs goes.

use std::collections::BTreeMap;
use std::{fmt, time::Duration};

/// Time by op, over any number of runs. Ops that were fused count together.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    by_op: BTreeMap<String, (usize, Duration)>,
}

impl Profile {
    pub(crate) fn record(&mut self, ops: &str, time: Duration) {
        let (calls, total) = self.by_op.entry(ops.into()).or_default();
        (*calls, *total) = (*calls + 1, *total + time);
    }

    /// Each kind of step with its number of calls and its total time, the slowest first.
    pub fn entries(&self) -> Vec<(&str, usize, Duration)> {
        let entries = self.by_op.iter().map(|(ops, &(calls, total))| (ops.as_str(), calls, total));
        let mut entries: Vec<_> = entries.collect();
        entries.sort_by_key(|&(.., total)| std::cmp::Reverse(total));
        entries
    }
}

/// A table.
impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all: Duration = self.by_op.values().map(|&(_, total)| total).sum();
        write!(f, "{:>6} {:>10} {:>8}  ops", "share", "time", "calls")?;
        for (ops, calls, total) in self.entries() {
            write!(
                f,
                "\n{:>5.1}% {total:>10.1?} {calls:>8}  {ops}",
                100. * total.div_duration_f64(all)
            )?;
        }
        Ok(())
    }
}
