//! Shapes of the hot kernels. One vendor's best is another's worst; none changes a value.

use std::fmt;

/// A choice of shape for each kernel that has one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Variant {
    /// Threads at each position in a workgroup of `screen`.
    pub stack: usize,
    /// Pieces that one workgroup of `subband` transforms: a power of two, up to 16.
    pub run: usize,
}

/// The first of each is the default.
pub const SCREEN_STACKS: [usize; 3] = [4, 2, 8];
const RUNS: [usize; 3] = [8, 2, 16];

impl Default for Variant {
    fn default() -> Self {
        Self {
            stack: SCREEN_STACKS[0],
            run: RUNS[0],
        }
    }
}

/// One change to a variant.
#[derive(Debug, Clone, Copy)]
pub enum Change {
    Stack(usize),
    Run(usize),
}

impl Change {
    /// Every way to depart from the default.
    pub fn all() -> impl Iterator<Item = Self> {
        (SCREEN_STACKS[1..].iter().copied().map(Self::Stack))
            .chain(RUNS[1..].iter().copied().map(Self::Run))
    }
}

impl Variant {
    #[must_use]
    pub fn with(mut self, change: Change) -> Self {
        match change {
            Change::Stack(stack) => self.stack = stack,
            Change::Run(run) => self.run = run,
        }
        self
    }

    /// The variant that prints as `name`. Release 0.1.0 stored no stack, and the shapes of kernels that are gone.
    pub fn named(name: &str) -> Option<Self> {
        let value = |key: &str, choices: &[usize]| {
            let mut words = name.split(' ');
            let text = words.find_map(|word| word.strip_prefix(key))?;
            text.parse().ok().filter(|value| choices.contains(value))
        };
        Some(Self {
            stack: value("stack=", &SCREEN_STACKS).unwrap_or(SCREEN_STACKS[0]),
            run: value("run=", &RUNS)?,
        })
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { stack, run } = self;
        write!(formatter, "stack={stack} run={run}")
    }
}
