//! Writes types, values and records as TableGen, for messages and `!repr`.

use super::eval::Evaluated;
use super::value::{Form, Node, Record, Type, Value};
use opsmith_model::words::commas;
use std::fmt::{self, Display, Formatter};

/// Levels of an unresolved expression that are written; sharing can make the whole vast.
const EXPRESSION_DEPTH: usize = 3;

/// Characters of a value that a message quotes.
const BRIEF_CHARS: usize = 60;

/// Something that needs the records' names to be written.
#[derive(Clone, Copy)]
pub struct Shown<'e, 'a, T> {
    item: T,
    evaluated: &'e Evaluated<'a>,
    depth: usize,
}

impl<'a> Evaluated<'a> {
    pub fn show<T>(&self, item: T) -> Shown<'_, 'a, T> {
        Shown { item, evaluated: self, depth: 0 }
    }

    /// The start of a value, for a message.
    pub fn brief(&self, value: Value<'a>) -> String {
        let whole = self.show(value).to_string();
        let start: String = whole.chars().take(BRIEF_CHARS).take_while(|&c| c != '\n').collect();
        if start == whole { whole } else { start + "..." }
    }
}

impl<'a> Display for Shown<'_, 'a, Type<'a>> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let records = &self.evaluated.records;
        match self.item {
            Type::Any => f.write_str("?"),
            Type::Bit => f.write_str("bit"),
            Type::Bits(width) => write!(f, "bits<{width}>"),
            Type::Int => f.write_str("int"),
            Type::String => f.write_str("string"),
            Type::Dag => f.write_str("dag"),
            Type::List(&item) => write!(f, "list<{}>", self.evaluated.show(item)),
            Type::Record(&[class]) => f.write_str(records[class].label()),
            Type::Record(classes) => {
                write!(f, "{{{}}}", commas(classes.iter().map(|&it| records[it].label())))
            }
        }
    }
}

impl<'a> Display for Shown<'_, 'a, Value<'a>> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.item {
            Value::Unset => f.write_str("?"),
            Value::Bit(bit) => u8::from(bit).fmt(f),
            Value::Int(int) => int.fmt(f),
            Value::Text(text) if text.is_code => write!(f, "[{{{}}}]", text.text),
            Value::Text(text) => write!(f, "\"{}\"", text.text),
            Value::Def(def) => f.write_str(self.evaluated.records[def].label()),
            Value::Node(node) => self.node(node, f),
        }
    }
}

impl<'a> Shown<'_, 'a, Value<'a>> {
    fn node(&self, node: &Node<'a>, f: &mut Formatter<'_>) -> fmt::Result {
        let depth = self.depth + usize::from(!node.is_concrete);
        let shown = |&item: &Value<'a>| Shown { item, depth, ..*self };
        let operands = node.operands.iter().map(shown);
        match node.form {
            Form::Variable(variable) => f.write_str(variable.name),
            _ if depth > EXPRESSION_DEPTH => f.write_str("..."),
            Form::List => write!(f, "[{}]", commas(operands)),
            Form::Bits => write!(f, "{{ {} }}", commas(operands.rev())),
            Form::Dag => {
                let mut parts = node.operands.chunks(2).map(|pair| match pair[1].text() {
                    Some(name) => format!("{}:${name}", shown(&pair[0])),
                    None => shown(&pair[0]).to_string(),
                });
                let (operator, arguments) = (parts.next().unwrap_or_default(), commas(parts));
                write!(f, "({operator}{}{arguments})", if arguments.is_empty() { "" } else { " " })
            }
            Form::Member(member) => write!(f, "{}.{}", commas(operands), member.name),
            Form::BitOf(index) => write!(f, "{}{{{index}}}", commas(operands)),
            Form::Instance(call) => {
                write!(f, "{}<{}>", self.evaluated.records[call.class].label(), commas(operands))
            }
            Form::Operation(operator, _) if operator.name().starts_with("list") => {
                write!(f, "{}[{}]", shown(&node.operands[0]), shown(&node.operands[1]))
            }
            Form::Operation(operator, Type::Any) => {
                write!(f, "{}({})", operator.name(), commas(operands))
            }
            Form::Operation(operator, &ty) => {
                write!(f, "{}<{}>({})", operator.name(), self.evaluated.show(ty), commas(operands))
            }
        }
    }
}

impl<'a> Display for Shown<'_, 'a, &Record<'a>> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { item: record, evaluated, .. } = self;
        write!(f, "{} {{", record.label())?;
        for (index, &class) in record.ancestors.iter().enumerate() {
            write!(
                f,
                "{} {}",
                if index == 0 { "\t//" } else { "" },
                evaluated.records[class].label()
            )?;
        }
        let (marked, plain): (Vec<&super::value::Field>, _) =
            record.fields.iter().partition(|it| it.declaration.may_stay_open);
        for field in marked.into_iter().chain(plain) {
            let declaration = field.declaration;
            let keyword = if declaration.may_stay_open { "field " } else { "" };
            let ty = if field.value.is_code() {
                "code".into()
            } else {
                evaluated.show(declaration.ty).to_string()
            };
            write!(f, "\n  {keyword}{ty} {} = {};", declaration.name, evaluated.show(field.value))?;
        }
        f.write_str("\n}\n")
    }
}
