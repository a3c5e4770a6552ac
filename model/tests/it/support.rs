//! Trying a rule on operands that are written as messages print them.

use opsmith_model::rule::ShapeContext;
use opsmith_model::words::commas;
use opsmith_model::{ArgType, Arity, DType, Fact, FromAttr, Groups, OpDef, Real, Result};
use opsmith_model::{Shape, Type};
use opsmith_syntax::{Source, op};

/// An op whose attrs all have defaults, and whose dtypes are fixed.
pub struct Rule(pub OpDef);

impl Rule {
    pub fn new(op: &str) -> Self {
        let rule = Self::unchecked(op);
        assert_eq!(rule.faults(), "");
        rule
    }

    pub fn unchecked(op: &str) -> Self {
        let source = Source::new("test.op", &format!("dialect test; {op}"));
        Self(op::read(&source).unwrap().remove(0).def)
    }

    pub fn faults(&self) -> String {
        let faults = self.0.check().into_iter();
        commas(faults.map(|it| format!("{}: {}", it.message, it.help.unwrap_or_default())))
    }

    pub fn infer(&self, operands: &[Fact]) -> Result<Vec<Fact>> {
        let outputs = &self.0.outputs;
        let groups: Groups = outputs.iter().map(|output| self.count(&output.arity)).collect();
        let mut results = Vec::new();
        for (output, range) in outputs.iter().zip(groups.ranges()) {
            let ArgType::Fixed(dtype) = output.ty else { panic!("the dtype must be fixed") };
            results.resize(range.end, Fact::from(Type::Tensor(dtype, Shape::UNKNOWN)));
        }
        self.with_context(operands, |cx| cx.infer(None, &mut results, &groups)).map(|()| results)
    }

    /// The results as text, or the error.
    pub fn on(&self, operands: &[&str]) -> String {
        match self.infer(&facts(operands)) {
            Ok(results) => commas(results.iter().map(text)),
            Err(error) => error.to_string(),
        }
    }

    /// The operands' shapes as the body sees them, or the error.
    pub fn aligned(&self, operands: &[&str]) -> String {
        let shapes = self.with_context(&facts(operands), |cx| cx.aligned_shapes());
        shapes.map_or_else(|error| error.to_string(), commas)
    }

    fn with_context<T>(&self, operands: &[Fact], apply: impl FnOnce(ShapeContext<'_>) -> T) -> T {
        let attrs: Vec<_> = self.0.attrs.iter().map(|attr| attr.default.clone()).collect();
        let groups = self.0.inputs.iter().map(|input| self.count(&input.arity)).collect();
        apply(ShapeContext { def: &self.0, attrs: &attrs, operands, groups: &groups })
    }

    fn count(&self, arity: &Arity) -> usize {
        let Arity::Counted(name) = arity else { return 1 };
        i64::read(name, self.0.attr(name).unwrap().default.as_ref()).unwrap() as usize
    }
}

/// Reads `f32[2, ?]`, `f32[..]`, `i32[2] = [5, ?]` and `f32[] = 0.5`.
fn facts(operands: &[&str]) -> Vec<Fact> {
    let fact = |operand: &&str| {
        let (ty, value) = operand.split_once(" = ").unwrap_or((operand, "[..]"));
        let (dtype, dims) = ty.split_at(ty.find('[').unwrap());
        let ty = Type::Tensor(DType::from_name(dtype).unwrap(), shape(dims));
        match value.parse() {
            Ok(real) => Fact { real: Some(Real(real)), ..ty.into() },
            Err(_) => Fact { ints: shape(value).0, ..ty.into() },
        }
    };
    operands.iter().map(fact).collect()
}

fn shape(text: &str) -> Shape {
    serde_json::from_str(&text.replace("[..]", "?").replace('?', "null")).unwrap()
}

fn text(fact: &Fact) -> String {
    match (&fact.ints, fact.real) {
        (Some(ints), _) => format!("{} = {}", fact.ty, Shape(Some(ints.clone()))),
        (_, Some(real)) => format!("{} = {real}", fact.ty),
        _ => fact.ty.to_string(),
    }
}
