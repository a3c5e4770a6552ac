//! How types relate, and how a value changes its type.

use super::{Evaluator, Outcome, Values};
use crate::tablegen::operator::{Operand, Operator};
use crate::tablegen::tree::{Rule, Syntax};
use crate::tablegen::value::{Declaration, Form, Node, Place, RecordId, Type, Value};
use opsmith_model::words::did_you_mean;

impl<'a> Evaluator<'a> {
    pub(super) fn read_type(&mut self, syntax: Syntax<'a>) -> Outcome<Type<'a>> {
        let mut children = syntax.children();
        let (name, argument) = (children.required(), children.next());
        Ok(match (name.text(), argument) {
            ("bit", None) => Type::Bit,
            ("int", None) => Type::Int,
            ("string" | "code", None) => Type::String,
            ("dag", None) => Type::Dag,
            ("bits", Some(width)) if width.rule() == Rule::integer => match self
                .integer(width.text(), self.at(width))?
                .int()
                .map(u32::try_from)
            {
                Some(Ok(width)) => Type::Bits(width),
                _ => return self.fail(self.at(width), "this is not a number of bits".into(), None),
            },
            ("list", Some(item)) if item.rule() == Rule::type_name => {
                let item = self.read_type(item)?;
                self.list_type(item)
            }
            ("bits" | "list", _) | (_, Some(_)) => {
                let help = "the types with an argument are `bits<8>` and `list<int>`".to_owned();
                return self.fail(self.at(syntax), "this is not a type".into(), help);
            }
            (alias, None) => match self.names.types.get(alias) {
                Some(&ty) => ty,
                None => self.class_named(name).map(|class| self.class_type(class))?,
            },
        })
    }

    pub(super) fn class_named(&mut self, name: Syntax<'a>) -> Outcome<RecordId> {
        let text = name.text();
        match self.out.classes.get(text) {
            Some(&class) if !self.out.records[class].is_broken => Ok(class),
            Some(_) => Err(super::Failed),
            None if self.spoiled.contains(text) => Err(super::Failed),
            None => {
                let help = if self.out.defs.contains_key(text) {
                    format!("`{text}` is a def, which has no arguments and cannot be a parent")
                } else if self.context.multiclasses.contains_key(text) {
                    format!("`{text}` is a multiclass; use it with `defm`")
                } else {
                    did_you_mean(text, self.out.classes.keys())
                        .unwrap_or("declare it earlier, or include the file that does".into())
                };
                self.fail(self.at(name), format!("unknown class `{text}`"), help)
            }
        }
    }

    pub(super) fn class_type(&self, class: RecordId) -> Type<'a> {
        Type::Record(self.arena.alloc([class]))
    }

    pub(super) fn type_of(&self, value: Value<'a>) -> Type<'a> {
        match value {
            Value::Unset => Type::Any,
            Value::Bit(_) => Type::Bit,
            Value::Int(_) => Type::Int,
            Value::Text(_) => Type::String,
            Value::Def(def) => Type::Record(self.out.records[def].parents),
            Value::Node(node) => node.ty,
        }
    }

    pub(super) fn derives(&self, classes: &[RecordId], base: RecordId) -> bool {
        classes.iter().any(|&it| it == base || self.out.records[it].ancestors.contains(&base))
    }

    /// Whether every `from` is a `to` as it stands.
    pub(super) fn is_subtype(&self, from: Type<'a>, to: Type<'a>) -> bool {
        match (from, to) {
            (Type::Record(from), Type::Record(to)) => to.iter().all(|&it| self.derives(from, it)),
            (Type::List(from), Type::List(to)) => self.is_subtype(*from, *to),
            _ => from == to || to == Type::Any,
        }
    }

    /// Whether a `from` may become a `to`, if its value fits.
    pub(super) fn is_convertible(&self, from: Type<'a>, to: Type<'a>) -> bool {
        match (from, to) {
            (Type::Any, _)
            | (Type::Int, Type::Bit | Type::Bits(_))
            | (Type::Bit | Type::Bits(_), Type::Int)
            | (Type::Bit, Type::Bits(1))
            | (Type::Bits(1), Type::Bit) => true,
            (Type::List(from), Type::List(to)) => self.is_convertible(*from, *to),
            _ => self.is_subtype(from, to),
        }
    }

    pub(super) fn fits(&self, ty: Type<'a>, operand: Operand) -> bool {
        use Operand::*;
        match ty {
            _ if operand == Any => true,
            Type::Any => true,
            Type::Bit | Type::Bits(_) | Type::Int => matches!(operand, Int | Scalar | Comparable),
            Type::String => matches!(operand, Text | Scalar | Comparable | Sized),
            Type::Dag => matches!(operand, Dag | Sized | Sequence),
            Type::List(_) => matches!(operand, List | Sized | Sequence),
            Type::Record(_) => matches!(operand, Record | Comparable),
        }
    }

    /// The narrowest type that all of `values` may have.
    pub(super) fn common_type(
        &mut self,
        values: impl IntoIterator<Item = Value<'a>>,
        at: Place,
    ) -> Outcome<Type<'a>> {
        values.into_iter().try_fold(Type::Any, |common, value| {
            let ty = self.type_of(value);
            self.unify(common, ty).map(Ok).unwrap_or_else(|| {
                let (a, b) = (self.out.show(common), self.out.show(ty));
                let message = format!("these values have no type in common: `{a}` and `{b}`");
                self.fail(at, message, "convert one with `!cast`".to_owned())
            })
        })
    }

    fn unify(&self, a: Type<'a>, b: Type<'a>) -> Option<Type<'a>> {
        match (a, b) {
            _ if a == b => Some(a),
            (ty, Type::Any) | (Type::Any, ty) => Some(ty),
            (Type::Record(a), Type::Record(b)) => {
                let lineage = a.iter().flat_map(|it| self.out.records[*it].ancestors).chain(a);
                let shared: Vec<_> = lineage.copied().filter(|&it| self.derives(b, it)).collect();
                Some(Type::Record(self.most_derived(&shared)))
            }
            (Type::List(a), Type::List(b)) => Some(self.list_type(self.unify(*a, *b)?)),
            _ if self.is_convertible(a, b) => Some(b),
            _ => self.is_convertible(b, a).then_some(a),
        }
    }

    /// Those of `classes` that are no ancestor of another, sorted.
    fn most_derived(&self, classes: &[RecordId]) -> &'a [RecordId] {
        let mut kept = smallvec::SmallVec::<[_; 8]>::from_slice(classes);
        kept.sort_unstable();
        kept.dedup();
        // A class is mostly declared after its ancestors, so the last ones remove the most.
        let mut index = kept.len();
        while index > 0 {
            let class = kept[index - 1];
            kept.retain(|it| !self.out.records[class].ancestors.contains(it));
            index = kept.partition_point(|&it| it < class);
        }
        self.arena.alloc_slice_copy(&kept)
    }

    /// The declaration of the field `name` in a record or a record type.
    pub(super) fn member_of(&self, value: Value<'a>, name: &str) -> Option<&'a Declaration<'a>> {
        let declared = |record: &RecordId| Some(self.out.records[*record].field(name)?.declaration);
        match (value, self.type_of(value)) {
            (Value::Def(def), _) => declared(&def),
            (_, Type::Record(classes)) => classes.iter().find_map(declared),
            _ => None,
        }
    }

    /// `value` as a `to`, if that can be done now.
    pub(super) fn convert(
        &mut self,
        value: Value<'a>,
        to: Type<'a>,
        at: Place,
    ) -> Outcome<Option<Value<'a>>> {
        let from = self.type_of(value);
        if value == Value::Unset || self.is_subtype(from, to) {
            return Ok(Some(value));
        }
        Ok(match (value, to) {
            (_, Type::Int) => value.int().map(Value::Int),
            (Value::Int(int @ (0 | 1)), Type::Bit) => Some(Value::Bit(int == 1)),
            (Value::Int(int), Type::Bits(width)) if fits_in_bits(int, width) => {
                Some(self.split_into_bits(value, width, at)?)
            }
            (Value::Node(&Node { form: Form::Bits, operands: &[bit], .. }), Type::Bit) => Some(bit),
            (_, Type::Bits(1)) if from == Type::Bit => Some(self.bits(&[value], at)?),
            (Value::Node(Node { form: Form::List, operands: items, .. }), Type::List(&item)) => {
                let converted = items.iter().map(|&it| self.convert(it, item, at));
                match converted.collect::<Outcome<Option<Values>>>()? {
                    Some(items) => Some(self.node(Form::List, &items, to, at)?),
                    None => None,
                }
            }
            _ => None,
        })
    }

    /// `value` as a `to`, now or once it is known. `target` names what it is for.
    pub(super) fn coerce(
        &mut self,
        value: Value<'a>,
        to: Type<'a>,
        target: &str,
        at: Place,
    ) -> Outcome<Value<'a>> {
        let from = self.type_of(value);
        if let Some(converted) = self.convert(value, to, at)? {
            Ok(converted)
        } else if self.is_convertible(from, to) && !value.is_concrete() {
            self.cast(value, to, at)
        } else {
            let [from, to] = [from, to].map(|ty| self.out.show(ty));
            let message =
                format!("`{target}` has type `{to}`, but is given `{}`", self.out.brief(value));
            let help = format!("that has type `{from}`; give a value that fits `{to}`");
            self.fail(at, message, help)
        }
    }

    /// `value` as a field holds it. Bits are kept apart, so that `let` can set some of them.
    pub(super) fn fit_to_field(
        &mut self,
        value: Value<'a>,
        field: &Declaration<'a>,
        at: Place,
    ) -> Outcome<Value<'a>> {
        let value = self.coerce(value, field.ty, field.name, at)?;
        match field.ty {
            Type::Bits(width) if value.operands_of(Form::Bits).is_none() => {
                self.split_into_bits(value, width, at)
            }
            _ => Ok(value),
        }
    }

    pub(super) fn cast(&mut self, value: Value<'a>, to: Type<'a>, at: Place) -> Outcome<Value<'a>> {
        self.build(Form::Operation(Operator::Cast, self.arena.alloc(to)), &[value], to, at)
    }

    fn split_into_bits(&mut self, value: Value<'a>, width: u32, at: Place) -> Outcome<Value<'a>> {
        self.spend(width as usize)?;
        let bits = (0..width).map(|index| self.bit_of(value, index, at));
        let bits = bits.collect::<Outcome<Vec<_>>>()?;
        self.bits(&bits, at)
    }

    pub(super) fn bit_of(&mut self, value: Value<'a>, index: u32, at: Place) -> Outcome<Value<'a>> {
        match value {
            Value::Int(int) => Ok(Value::Bit(int.checked_shr(index).is_some_and(|it| it & 1 == 1))),
            Value::Node(Node { form: Form::Bits, operands: bits, .. }) => {
                Ok(bits.get(index as usize).copied().unwrap_or(Value::Unset))
            }
            Value::Node(node) if node.ty != Type::Bit => {
                self.node(Form::BitOf(index), &[value], Type::Bit, at)
            }
            _ => Ok(value),
        }
    }
}

/// Whether `width` bits hold `int`, read as signed or as unsigned.
fn fits_in_bits(int: i64, width: u32) -> bool {
    width >= 64 || int >> width == 0 || (width > 0 && int >> (width - 1) == -1)
}
