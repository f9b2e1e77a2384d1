//! The table of delay levels, as `messageDelayLevel` spells it.

use std::fmt::{self, Display};
use std::str::FromStr;

const DEFAULT: &str = "1s 5s 10s 30s 1m 2m 3m 4m 5m 6m 7m 8m 9m 10m 20m 30m 1h 2h";
const UNITS_MS: [(char, i64); 4] = [('d', 86_400_000), ('h', 3_600_000), ('m', 60_000), ('s', 1_000)];
/// Each level is a queue.
const MAX_LEVELS: usize = 1024;

/// The delay of each level. Levels count from 1, and there is at least one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DelayLevels(Vec<i64>);

impl DelayLevels {
    pub fn max_level(&self) -> u32 {
        self.0.len() as u32
    }

    /// A level past the end of the table is treated as the last.
    pub fn delay_ms(&self, level: u32) -> i64 {
        self.0[level.clamp(1, self.max_level()) as usize - 1]
    }
}

impl Default for DelayLevels {
    fn default() -> Self {
        DEFAULT.parse().expect("the default table is well formed")
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected 1 to {MAX_LEVELS} delays in s, m, h or d, such as `1s 5s 10m 2h`")]
pub struct BadDelayLevels;

impl FromStr for DelayLevels {
    type Err = BadDelayLevels;

    fn from_str(table: &str) -> Result<Self, BadDelayLevels> {
        let delay_ms = |word: &str| {
            let (count, unit_ms) =
                UNITS_MS.iter().find_map(|&(unit, ms)| Some((word.strip_suffix(unit)?, ms)))?;
            Some(i64::from(count.parse::<u32>().ok()?) * unit_ms)
        };
        let delays: Option<Vec<i64>> = table.split_whitespace().map(delay_ms).collect();
        delays.filter(|delays| (1..=MAX_LEVELS).contains(&delays.len())).map(Self).ok_or(BadDelayLevels)
    }
}

impl Display for DelayLevels {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let spell = |&delay_ms: &i64| {
            let fits = |&(_, unit_ms): &(char, i64)| delay_ms >= unit_ms && delay_ms % unit_ms == 0;
            let (unit, unit_ms) = UNITS_MS.into_iter().find(fits).unwrap_or(('s', 1_000));
            format!("{}{unit}", delay_ms / unit_ms)
        };
        f.write_str(&self.0.iter().map(spell).collect::<Vec<_>>().join(" "))
    }
}
