//! Computes an expression once enough of its operands are known.

use super::{Evaluator, Outcome};
use crate::tablegen::operator::Operator;
use crate::tablegen::value::{Form, Needs, Place, Type, Value};
use opsmith_model::words::did_you_mean;
use std::cmp::Ordering;

/// A value, or `None` if it is too early to tell.
pub(super) type Folded<'a> = Outcome<Option<Value<'a>>>;

/// An operator with its operands.
#[derive(Clone, Copy)]
pub(super) struct Application<'o, 'a> {
    pub operator: Operator,
    pub operands: &'o [Value<'a>],
    /// The type of the result.
    pub ty: Type<'a>,
    pub at: Place,
}

/// The content of an `Option`; without one, the fold has to wait.
macro_rules! known {
    ($option:expr) => {
        match $option {
            Some(known) => known,
            None => return Ok(None),
        }
    };
}
pub(super) use known;

impl<'a> Evaluator<'a> {
    /// The value of an expression if that is known, or else a node that stands for it.
    pub(super) fn build(
        &mut self,
        form: Form<'a>,
        operands: &[Value<'a>],
        ty: Type<'a>,
        at: Place,
    ) -> Outcome<Value<'a>> {
        match self.fold(form, operands, ty, at, false)? {
            Some(folded) => Ok(folded),
            None => self.node(form, operands, ty, at),
        }
    }

    pub(super) fn apply(
        &mut self,
        operator: Operator,
        operands: &[Value<'a>],
        ty: Type<'a>,
        at: Place,
    ) -> Outcome<Value<'a>> {
        self.build(Form::Operation(operator, &Type::Any), operands, ty, at)
    }

    pub(super) fn fold(
        &mut self,
        form: Form<'a>,
        operands: &[Value<'a>],
        ty: Type<'a>,
        at: Place,
        is_last_look: bool,
    ) -> Folded<'a> {
        use Operator::*;
        let (operator, &subject) = match (form, operands) {
            (Form::Operation(operator, subject), _) => (operator, subject),
            (Form::Member(member), &[Value::Def(def)]) => {
                self.search(self.out.records[def].fields.len(), "fields")?;
                let value = known!(self.out.records[def].field(member.name)).value;
                return Ok(Some(value).filter(|it| it.is_concrete()));
            }
            (Form::BitOf(index), &[whole]) => return self.bit_of(whole, index, at).map(Some),
            (Form::Instance(call), _)
                if !operands.iter().any(|it| it.needs().meets(Needs::VARIABLES)) =>
            {
                return self.instantiate(call, operands, at).map(|def| Some(Value::Def(def)));
            }
            _ => return Ok(None),
        };
        let it = Application { operator, operands, ty, at };
        match operator {
            Add | Sub | Mul | Div | And | Or | Xor | Shl | Sra | Srl | Not | LogTwo => {
                self.fold_arithmetic(it)
            }
            Eq | Ne | Lt | Le | Gt | Ge => {
                Ok(compare(operator, operands[0], operands[1]).map(Value::Bit))
            }
            If => Ok(operands[0].int().map(|test| operands[if test != 0 { 1 } else { 2 }])),
            Cond => self.fold_cond(it),
            Cast => self.fold_cast(operands[0], ty, at, is_last_look),
            IsA | Exists | Instances | Initialized => self.fold_query(it, subject, is_last_look),
            Repr | StrConcat | Interleave | Substr | Find | Subst | Match | ToLower | ToUpper => {
                self.fold_text(it)
            }
            Size | Empty => {
                let arguments = operands[0].dag().map(|dag| dag.len() / 2 - 1);
                let items = operands[0].list().map(<[_]>::len);
                let size = known!(items.or(arguments).or(operands[0].text().map(str::len)));
                Ok(Some(Value::Int(if operator == Size {
                    size as i64
                } else {
                    (size == 0).into()
                })))
            }
            ListSplat | Range | Through => self.fold_new_list(it),
            Head | Tail | ListConcat | ListRemove | ListFlatten | Item | Slice => {
                self.fold_list(it)
            }
            Foreach | Filter | Foldl => self.fold_loop(it),
            Con | Dag | GetDagOp | GetDagOpName | GetDagArg | GetDagName | SetDagOp
            | SetDagOpName | SetDagArg | SetDagName => self.fold_dag(it),
        }
    }

    fn fold_arithmetic(
        &mut self,
        Application { operator, operands, at, .. }: Application<'_, 'a>,
    ) -> Folded<'a> {
        let (a, b) = (known!(operands[0].int()), known!(operands[operands.len() - 1].int()));
        let shift = u32::try_from(b).ok();
        let result = match operator {
            Operator::Add => Some(a.wrapping_add(b)),
            Operator::Sub => Some(a.wrapping_sub(b)),
            Operator::Mul => Some(a.wrapping_mul(b)),
            Operator::Div => a.checked_div(b),
            Operator::And => Some(a & b),
            Operator::Or => Some(a | b),
            Operator::Xor => Some(a ^ b),
            Operator::Shl => shift.and_then(|by| a.checked_shl(by)),
            Operator::Sra => shift.and_then(|by| a.checked_shr(by)),
            Operator::Srl => shift.and_then(|by| (a as u64).checked_shr(by)).map(|it| it as i64),
            Operator::Not => Some((a == 0).into()),
            _ => a.checked_ilog2().map(i64::from),
        };
        let help = match (result, operator) {
            (Some(int), _) => return Ok(Some(Value::Int(int))),
            (_, Operator::Div) => "the divisor cannot be 0, and the quotient must fit in 64 bits",
            (_, Operator::LogTwo) => "only a positive number has a logarithm",
            _ => "shift by 0 to 63 bits",
        };
        self.fail(at, format!("`{}` is not defined for {b} here", operator.name()), help.to_owned())
    }

    fn fold_cond(&mut self, it: Application<'_, 'a>) -> Folded<'a> {
        for clause in it.operands.chunks(2) {
            if known!(clause[0].int()) != 0 {
                return Ok(self.convert(clause[1], it.ty, it.at)?.or(Some(clause[1])));
            }
        }
        let help = "end it with `true: value`".to_owned();
        self.fail(it.at, "no condition of this `!cond` holds".into(), help)
    }

    pub(super) fn fold_cast(
        &mut self,
        value: Value<'a>,
        to: Type<'a>,
        at: Place,
        is_last_look: bool,
    ) -> Folded<'a> {
        match (value, to) {
            (Value::Def(def), Type::String) => Ok(Some(self.out.records[def].name)),
            (_, Type::String) if self.type_of(value) != Type::String => {
                self.copied(&known!(value.int()).to_string(), false).map(Some)
            }
            (Value::Text(name), Type::Record(_)) => match self.out.defs.get(name.text) {
                Some(&def) => self.coerce(Value::Def(def), to, "!cast", at).map(Some),
                None if !is_last_look => Ok(None),
                None if self.spoiled.contains(name.text) => Err(super::Failed),
                None => {
                    let help = did_you_mean(name.text, self.out.defs.keys())
                        .unwrap_or("define it earlier, or test for it with `!exists`".into());
                    self.fail(at, format!("there is no def called `{}`", name.text), help)
                }
            },
            _ => self.convert(value, to, at),
        }
    }

    fn fold_query(
        &mut self,
        it: Application<'_, 'a>,
        subject: Type<'a>,
        is_last_look: bool,
    ) -> Folded<'a> {
        let value = it.operands[0];
        let ty = self.type_of(value);
        let answer = match it.operator {
            Operator::Initialized => known!(value.is_concrete().then_some(value != Value::Unset)),
            Operator::IsA if value == Value::Unset => return Ok(None),
            Operator::IsA if self.is_convertible(ty, subject) => true,
            // A record that is not known yet may turn out to have more classes than its type says.
            Operator::IsA if matches!(subject, Type::Record(_)) && !value.is_concrete() => {
                return Ok(None);
            }
            Operator::IsA => false,
            Operator::Exists => match self.out.defs.get(known!(value.text())) {
                Some(&def) => self.is_subtype(self.type_of(Value::Def(def)), subject),
                None => known!(is_last_look.then_some(false)),
            },
            _ if !is_last_look && self.names.record.is_some() => return Ok(None),
            _ => {
                let pattern = self.regex(known!(value.text()), it.at)?;
                self.spend(self.out.order.len())?;
                let records = &self.out.records;
                let mut defs = self.out.order.clone();
                defs.retain(|&def| {
                    self.is_subtype(Type::Record(records[def].parents), subject)
                        && pattern.is_match(records[def].label())
                });
                defs.sort_by_cached_key(|&def| natural_order(records[def].label()));
                let defs: Vec<_> = defs.into_iter().map(Value::Def).collect();
                return self.list(&defs, subject, it.at).map(Some);
            }
        };
        Ok(Some(Value::Int(answer.into())))
    }
}

pub(super) fn compare(operator: Operator, a: Value, b: Value) -> Option<bool> {
    let order = match (a, b) {
        (Value::Text(a), Value::Text(b)) => a.text.cmp(b.text),
        (Value::Def(a), Value::Def(b)) => a.cmp(&b),
        _ => a.int()?.cmp(&b.int()?),
    };
    Some(match order {
        Ordering::Less => matches!(operator, Operator::Lt | Operator::Le | Operator::Ne),
        Ordering::Equal => matches!(operator, Operator::Eq | Operator::Le | Operator::Ge),
        Ordering::Greater => matches!(operator, Operator::Gt | Operator::Ge | Operator::Ne),
    })
}

/// A key that puts `a9` before `a10`.
fn natural_order(name: &str) -> Vec<(u8, usize, &[u8])> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { b'0' } else { run[0] }, run.len(), run)).collect()
}
