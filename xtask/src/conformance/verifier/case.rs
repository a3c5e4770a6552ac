//! One use of an op, as pieces of MLIR text.

use anyhow::Result;
use opsmith_ir::mlir::{Attribute, Lexer, MlirType};
use opsmith_model::words::commas;

#[derive(Clone, Default)]
pub struct Case {
    pub op: String,
    pub operands: Vec<String>,
    pub results: Vec<String>,
    pub attrs: Vec<(String, String)>,
    /// Each with its braces. Operand 0 is `%a0` in them.
    pub regions: Vec<String>,
}

impl Case {
    /// The arguments and body of a function, whose second line is the op.
    pub fn program(&self) -> String {
        let (mut arguments, mut constants) = (Vec::new(), String::new());
        for (position, ty) in self.operands.iter().enumerate() {
            // TOSA wants its shapes to be constants.
            match ty.strip_prefix("!tosa.shape<").and_then(|it| it.strip_suffix('>')) {
                Some(rank) => {
                    let values = format!("values = dense<1> : tensor<{rank}xindex>");
                    constants += &format!(
                        r#" %a{position} = "tosa.const_shape"() <{{{values}}}> : () -> {ty}"#
                    );
                }
                None => arguments.push(format!("%a{position}: {ty}")),
            }
        }
        let unless = |is_empty, text| if is_empty { String::new() } else { text };
        let attrs = commas(self.attrs.iter().map(|(name, value)| format!("{name} = {value}")));
        format!(
            "({}) {{{constants}\n  {}\"{}\"({}){}{} : ({}) -> ({})\n  return\n}}",
            commas(arguments),
            unless(self.results.is_empty(), format!("%r:{} = ", self.results.len())),
            self.op,
            commas((0..self.operands.len()).map(|position| format!("%a{position}"))),
            unless(attrs.is_empty(), format!(" <{{{attrs}}}>")),
            unless(self.regions.is_empty(), format!(" ({})", commas(&self.regions))),
            commas(&self.operands),
            commas(&self.results),
        )
    }

    fn read(lexer: &mut Lexer) -> opsmith_ir::Result<Self> {
        let op = lexer.name()?;
        let regions =
            if lexer.sees("(") { lexer.list("(", ")", Lexer::bracketed)? } else { vec![] };
        let attrs = if lexer.sees("{") { Attribute::read_entries(lexer)? } else { Vec::new() };
        let attrs = attrs.into_iter().map(|(name, value)| (name, value.to_string())).collect();
        lexer.expect(":")?;
        let MlirType::Function(operands, results) = MlirType::read(lexer)? else {
            return Err(lexer.error("expected the type of a function"));
        };
        let [operands, results] =
            [operands, results].map(|it| it.iter().map(MlirType::to_string).collect());
        Ok(Self { op, operands, results, attrs, regions })
    }
}

/// Valid uses of ops that drawing at random seldom finds.
pub fn seeds() -> Result<Vec<Case>> {
    let (mut lexer, mut seeds) = (Lexer::new(include_str!("seeds.txt")), Vec::new());
    while !lexer.rest().is_empty() {
        seeds.push(Case::read(&mut lexer)?);
    }
    Ok(seeds)
}
