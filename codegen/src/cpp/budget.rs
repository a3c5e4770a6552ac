//! Keeps the work on a file in proportion to its size.

use super::token::Token;
use opsmith_syntax::Diagnostic;

/// Tokens that macros, repeated includes or constants may still produce.
pub struct Budget(usize);

impl Budget {
    /// The most that may be produced in one go.
    const BURST: usize = 1 << 19;
    /// The most that may be produced, in the long run, for each token that is written.
    const RATE: usize = 100;

    pub fn new() -> Self {
        Self(Self::BURST)
    }

    /// A long token counts as several.
    pub fn cost(token: &Token<'_>) -> usize {
        1 + token.text.len() / 16
    }

    /// Allows for a token that is written in a file.
    pub fn earn(&mut self, token: &Token<'_>) {
        self.0 = Self::BURST.min(self.0 + Self::RATE * Self::cost(token));
    }

    /// Pays for what `cause` produces.
    pub fn spend(&mut self, cost: usize, cause: &Token<'_>) -> Result<(), Diagnostic> {
        self.0 = self.0.checked_sub(cost).ok_or_else(|| {
            let (burst, rate) = (Self::BURST, Self::RATE);
            let limit = format!("{burst} tokens at once, or {rate} for each that is written");
            let error = cause.error(format!("this expands past the limit of {limit}"));
            error.help("look for a definition that multiplies another".to_owned())
        })?;
        Ok(())
    }
}
