//! The custom forms of `module`, of `func` and of `tf_executor`.

use super::flow::Form;
use super::parse::{Entries, Parser};
use super::tree::{Block, Operation, Use, Word};
use crate::Builtin;
use crate::graph::executor::{FETCH, GRAPH, ISLAND, YIELD};
use crate::mlir::{Attribute, MlirType};
use opsmith_model::{Result, Type};

/// An argument or result of a function.
struct Parameter<'a> {
    name: Option<Word<'a>>,
    ty: MlirType,
    attrs: Entries,
}

impl<'a> Parser<'a> {
    pub fn custom(&mut self, op: &mut Operation<'a>) -> Result<()> {
        let start = self.lexer.offset();
        let name = match self.lexer.word().ok_or_else(|| self.lexer.expected("an op"))? {
            "module" => Builtin::Module.full_name(),
            // As TensorFlow documents the module of an `MlirPassthroughOp`.
            "func" => Builtin::Function.full_name(),
            "return" => Builtin::Return.full_name(),
            "call" => Builtin::Call.full_name(),
            name => name,
        };
        op.node.kind = self.kind(name);
        let entries = match (Builtin::named(name), name) {
            (Some(Builtin::Module), _) => self.module(op)?,
            (Some(Builtin::Function), _) => self.function(op)?,
            (Some(Builtin::Call), _) => self.call(op)?,
            (Some(Builtin::Return), _) | (_, FETCH | YIELD) => self.terminator(op)?,
            (_, GRAPH) => self.yielding_region(op)?,
            (_, ISLAND) => return self.island(op),
            _ if let Some(form) = Form::named(name) => self.flow(op, form)?,
            _ => {
                let message = format!(
                    "`{name}` is not in the generic form; convert the file with `mlir-opt --mlir-print-op-generic`"
                );
                return Err(self.lexer.error_at(start, message));
            }
        };
        self.set_attrs(op, entries)
    }

    fn module(&mut self, op: &mut Operation<'a>) -> Result<Entries> {
        let name = self.lexer.sees("@").then(|| self.symbol_name()).transpose()?;
        let entries = name.into_iter().chain(self.keyword_entries()?).collect();
        let mut blocks = self.region(None)?;
        if blocks.is_empty() {
            blocks.push(Block::default());
        }
        op.regions.push(blocks);
        Ok(entries)
    }

    fn function(&mut self, op: &mut Operation<'a>) -> Result<Entries> {
        let mut entries = Vec::new();
        if let Some(word) =
            ["private", "public", "nested"].into_iter().find(|it| self.lexer.eat_word(it))
        {
            entries.push(("sym_visibility".into(), Attribute::String(word.into())));
        }
        entries.push(self.symbol_name()?);
        let inputs = self.list("(", ")", Self::parameter)?;
        let results = match self.lexer.eat("->") {
            false => Vec::new(),
            true if self.lexer.sees("(") => self.list("(", ")", Self::parameter)?,
            true => {
                vec![Parameter { name: None, ty: MlirType::read(&mut self.lexer)?, attrs: vec![] }]
            }
        };
        entries.extend(self.keyword_entries()?);

        let has_body = self.lexer.sees("{") && !self.lexer.sees("{-#");
        let named = inputs.iter().filter_map(|it| Some((it.name?, self.shared((&it.ty).into()))));
        let arguments: Vec<_> = named.collect();
        // Where the signature names no argument, a label may.
        let entry = (!arguments.is_empty()).then(|| Block { arguments, ..Block::default() });
        let blocks = if has_body { self.region(entry)? } else { Vec::new() };
        if has_body && blocks.is_empty() {
            return Err(self.lexer.error_at(op.offset, "a function's body cannot be empty"));
        }
        op.regions.push(blocks);

        let types = |list: &[Parameter]| list.iter().map(|it| it.ty.clone()).collect();
        let ty = MlirType::Function(types(&inputs), types(&results));
        entries.push(("function_type".into(), Attribute::Type(ty)));
        for (name, list) in [("arg_attrs", inputs), ("res_attrs", results)] {
            if list.iter().any(|it| !it.attrs.is_empty()) {
                let each = list
                    .into_iter()
                    .map(|it| Attribute::Dictionary(it.attrs.into_iter().collect()));
                entries.push((name.into(), Attribute::Array(each.collect())));
            }
        }
        Ok(entries)
    }

    fn parameter(&mut self) -> Result<Parameter<'a>> {
        let name = self.lexer.sees("%").then(|| self.word('%')).transpose()?;
        if name.is_some() {
            self.lexer.expect(":")?;
        }
        let (ty, attrs) = (MlirType::read(&mut self.lexer)?, self.entries()?);
        self.locations.trailing(&mut self.lexer)?;
        Ok(Parameter { name, ty, attrs })
    }

    fn call(&mut self, op: &mut Operation<'a>) -> Result<Entries> {
        let callee = ("callee".into(), Attribute::Symbol(vec![self.lexer.symbol()?]));
        let operands = self.list("(", ")", Self::operand)?;
        let entries = std::iter::once(callee).chain(self.entries()?).collect();
        self.function_type(op, operands).map(|_| entries)
    }

    /// Takes `%a, %b : f32, i32`, with attrs before it as in `func`, or after as in `tf_executor`.
    fn terminator(&mut self, op: &mut Operation<'a>) -> Result<Entries> {
        let mut entries = self.entries()?;
        if self.lexer.sees("%") {
            let operands = self.separated(Self::operand)?;
            self.lexer.expect(":")?;
            let start = self.lexer.offset();
            let types = self.separated(|parser| MlirType::read(&mut parser.lexer))?;
            op.operands = self.typed(operands, &types, start)?;
            entries.extend(self.entries()?);
        }
        Ok(entries)
    }

    fn island(&mut self, op: &mut Operation<'a>) -> Result<()> {
        let ty = self.shared(Type::Control);
        let controls =
            if self.lexer.sees("(") { self.list("(", ")", Self::operand)? } else { vec![] };
        let controls =
            controls.into_iter().map(|(name, index)| Use { name, index, ty: ty.clone() });
        if self.lexer.eat_word("wraps") {
            op.island = Some(controls.collect());
            return self.generic(op);
        }
        op.operands = controls.collect();
        let entries = self.yielding_region(op)?;
        op.results.push(ty);
        self.set_attrs(op, entries)
    }

    /// Takes the region of an op whose results are the data that the region's last op passes on.
    fn yielding_region(&mut self, op: &mut Operation<'a>) -> Result<Entries> {
        op.regions.push(self.region(None)?);
        let last =
            op.body().and_then(|block| block.ops.last()).filter(|it| it.is(FETCH) || it.is(YIELD));
        let passed = last.iter().flat_map(|last| &last.operands).map(|it| it.ty.clone());
        op.results = passed.filter(|ty| **ty != Type::Control).collect();
        self.entries()
    }

    fn symbol_name(&mut self) -> Result<(String, Attribute)> {
        Ok(("sym_name".into(), Attribute::String(self.lexer.symbol()?.into())))
    }

    /// Takes `attributes {key = value}` if that is next.
    fn keyword_entries(&mut self) -> Result<Entries> {
        let is_next = self.lexer.eat_word("attributes");
        if is_next { Attribute::read_entries(&mut self.lexer) } else { Ok(Vec::new()) }
    }
}
