//! The custom forms of TensorFlow 1 control flow, such as `tf_executor.Switch`.

use super::parse::{Entries, Parser};
use super::tree::Operation;
use crate::bind::MAX_RESULTS;
use crate::graph::executor::PREFIX;
use crate::mlir::{Attribute, MlirType, Scalar};
use opsmith_model::{DType, Result, Shape, Type};

/// An op whose form may give one type, from which all others follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Switch,
    SwitchN,
    Merge,
    Enter,
    Exit,
    LoopCond,
    ControlTrigger,
    Source,
    Sink,
}

impl Form {
    pub fn named(full_name: &str) -> Option<Self> {
        Some(match full_name.strip_prefix(PREFIX)? {
            "Switch" => Self::Switch,
            "_SwitchN" => Self::SwitchN,
            "Merge" => Self::Merge,
            "Enter" => Self::Enter,
            "Exit" => Self::Exit,
            "LoopCond" => Self::LoopCond,
            "ControlTrigger" => Self::ControlTrigger,
            "NextIteration.Source" => Self::Source,
            "NextIteration.Sink" => Self::Sink,
            _ => return None,
        })
    }

    /// Whether the type of a function may stand in the place of the one type.
    pub fn may_spell_out(self) -> bool {
        matches!(self, Self::Switch | Self::Merge | Self::Enter | Self::LoopCond)
    }

    /// The types of the operands, but for control tokens, and of the results.
    pub fn types(self, data: Type, outputs: usize) -> (Vec<Type>, Vec<Type>) {
        let scalar = |dtype| Type::Tensor(dtype, Shape::scalar());
        let token = Type::Foreign(format!("!{PREFIX}token").into());
        let (operands, mut results) = match self {
            Self::Switch => (vec![data.clone(), scalar(DType::Bool)], vec![data; 2]),
            Self::SwitchN => (vec![data.clone(), scalar(DType::I32)], vec![data; outputs]),
            Self::Merge => (vec![data.clone(); 2], vec![data, scalar(DType::I32)]),
            Self::Enter | Self::Exit | Self::LoopCond => (vec![data.clone()], vec![data]),
            Self::ControlTrigger => (vec![], vec![]),
            Self::Source => (vec![], vec![data, token]),
            Self::Sink => return (vec![token, data], vec![]),
        };
        results.push(Type::Control);
        (operands, results)
    }
}

impl<'a> Parser<'a> {
    pub fn flow(&mut self, op: &mut Operation<'a>, form: Form) -> Result<Entries> {
        let (mut operands, mut entries, mut outputs) = (Vec::new(), Entries::new(), 0);
        if form == Form::Sink {
            operands = self.list("[", "]", Self::operand)?;
        }
        // With no type after its operands, a `%` on the next line starts another op.
        let is_bare =
            form == Form::ControlTrigger && self.lexer.line() as u32 > op.node.line.unwrap_or(0);
        if self.lexer.sees("%") && !is_bare {
            operands.extend(self.separated(Self::operand)?);
        }
        if form == Form::SwitchN {
            self.lexer.expect("of")?;
            outputs = self.lexer.natural()?.min(MAX_RESULTS as i64 + 1);
            entries.push(("num_outs".into(), integer(outputs)?));
            if self.lexer.sees("(") {
                operands.extend(self.list("(", ")", Self::operand)?);
            }
        } else if form == Form::Enter {
            entries = self.frame()?;
        }
        let (start, mut data) = (self.lexer.offset(), MlirType::try_from(&Type::Control)?);
        if form != Form::ControlTrigger {
            self.lexer.expect(":")?;
            data = MlirType::read(&mut self.lexer)?;
        }
        let (inputs, results) = match data {
            MlirType::Function(inputs, results) => {
                (inputs, results.iter().map(Type::from).collect())
            }
            data => {
                let written = self.lexer.offset() - start;
                self.lexer.expand(outputs as usize * written)?;
                let (mut inputs, results) = form.types((&data).into(), outputs as usize);
                inputs.resize(inputs.len().max(operands.len()), Type::Control);
                (inputs.iter().map(MlirType::try_from).collect::<Result<_>>()?, results)
            }
        };
        op.operands = self.typed(operands, &inputs, start)?;
        op.results = results.into_iter().map(|ty| self.shared(ty)).collect();
        entries.extend(self.entries()?);
        Ok(entries)
    }

    /// Takes `frame "name" parallel_iterations 4 constant`.
    fn frame(&mut self) -> Result<Entries> {
        self.lexer.expect("frame")?;
        let mut entries = vec![("frame_name".into(), Attribute::String(self.lexer.string()?))];
        if self.lexer.eat_word("parallel_iterations") {
            entries.push(("parallel_iterations".into(), integer(self.lexer.natural()?)?));
        }
        if self.lexer.eat_word("constant") {
            entries.push(("is_constant".into(), Attribute::Scalar(Scalar::Int(1), MlirType::BOOL)));
        }
        Ok(entries)
    }
}

fn integer(value: i64) -> Result<Attribute> {
    Ok(Attribute::Scalar(Scalar::Int(value.into()), "i64".parse()?))
}
