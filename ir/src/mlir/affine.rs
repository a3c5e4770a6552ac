//! Affine maps.

use super::Lexer;
use opsmith_model::words::commas;
use opsmith_model::{Result, words::hint};
use rustc_hash::FxHashMap;
use std::fmt;

/// `affine_map<(d0, d1)[s0] -> (d0 + s0, d1)>`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AffineMap {
    /// The number of dimensions.
    pub dims: usize,
    /// The number of symbols.
    pub symbols: usize,
    /// Each result as text, in which the dimensions are `d0`, `d1` and the symbols `s0`, `s1`.
    pub results: Vec<String>,
}

type Names<'a> = FxHashMap<&'a str, String>;

impl AffineMap {
    /// Whether the results are the dimensions, in order.
    pub fn is_identity(&self) -> bool {
        self.results.iter().cloned().eq(numbered('d', self.dims))
    }

    /// Takes what follows `affine_map`.
    pub(super) fn read<'a>(lexer: &mut Lexer<'a>) -> Result<Self> {
        lexer.expect("<")?;
        let name = |lexer: &mut Lexer<'a>| lexer.word().ok_or_else(|| lexer.expected("a name"));
        let dims = lexer.list("(", ")", name)?;
        let symbols = if lexer.sees("[") { lexer.list("[", "]", name)? } else { Vec::new() };
        let renamed = numbered('d', dims.len()).chain(numbered('s', symbols.len()));
        let names = dims.iter().chain(&symbols).copied().zip(renamed).collect();
        lexer.expect("->")?;
        let results = lexer.list("(", ")", |lexer| expression(lexer, &names))?;
        lexer.expect(">").map(|()| Self { dims: dims.len(), symbols: symbols.len(), results })
    }
}

fn numbered(letter: char, count: usize) -> impl Iterator<Item = String> {
    (0..count).map(move |number| format!("{letter}{number}"))
}

fn expression(lexer: &mut Lexer, names: &Names) -> Result<String> {
    let mut text = term(lexer, names)?;
    while let Some(operator) = (["+", "-", "*"].into_iter().find(|it| lexer.eat(it)))
        .or_else(|| ["floordiv", "ceildiv", "mod"].into_iter().find(|it| lexer.eat_word(it)))
    {
        text += &format!(" {operator} {}", term(lexer, names)?);
    }
    Ok(text)
}

fn term(lexer: &mut Lexer, names: &Names) -> Result<String> {
    lexer.nested(|lexer| match (lexer.offset(), lexer.word()) {
        (start, Some(name)) => names.get(name).cloned().ok_or_else(|| {
            let hint = hint(name, names.keys());
            lexer.error_at(start, format_args!("the map does not declare `{name}`{hint}"))
        }),
        _ if lexer.eat("-") => Ok(format!("-{}", term(lexer, names)?)),
        _ if lexer.eat("(") => {
            let inner = expression(lexer, names)?;
            lexer.expect(")").map(|()| format!("({inner})"))
        }
        _ => Ok(lexer.natural()?.to_string()),
    })
}

impl fmt::Display for AffineMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "affine_map<({})", commas(numbered('d', self.dims)))?;
        if self.symbols > 0 {
            write!(f, "[{}]", commas(numbered('s', self.symbols)))?;
        }
        write!(f, " -> ({})>", commas(&self.results))
    }
}
