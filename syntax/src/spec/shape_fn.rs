//! TensorFlow's shape functions that the signature language states exactly.

use opsmith_model::{ArgDef, Arity, AttrKind, Expr, Infix, OpDef, ShapeFn};

/// What a shape function says of the first inputs and of the first output.
#[derive(Default)]
struct Rule {
    inputs: Vec<Option<Expr>>,
    output: Option<Expr>,
    condition: Option<Expr>,
}

/// Gives the rule for an op, unless the op lacks something that the function reads.
type Translate = fn(&OpDef) -> Option<Rule>;

const KNOWN: [(&str, Translate); 13] = [
    ("NoOutputs", |def| def.outputs.is_empty().then(Rule::default)),
    ("UnknownShape", |_| Some(Rule::default())),
    ("ScalarShape", |def| rule(def, [], Expr::List(Vec::new()))),
    ("UnchangedShape", |def| {
        let [s] = dims(def, ["s"]).map(Expr::spread_of);
        rule(def, [Some(s.clone())], s)
    }),
    ("MergeBothInputsShapeFn", |def| {
        let [s] = dims(def, ["s"]).map(Expr::spread_of);
        rule(def, [Some(s.clone()), Some(s.clone())], s)
    }),
    ("BroadcastBinaryOpShapeFn", |def| {
        let operands = dims(def, ["a", "b"]);
        let output = Expr::spread_of(call("broadcast", operands.clone()));
        rule(def, operands.map(Expr::spread_of).map(Some), output)
    }),
    ("ExplicitShape", |def| rule(def, [], Expr::spread_of(attr(def, "shape", AttrKind::Shape)?))),
    ("RandomShape", |def| rule(def, [None], Expr::spread_of(call("value", [input(def, 0)?])))),
    ("ReductionShape", reduction),
    ("ConcatV2Shape", concat),
    ("MatMulShape", |def| product(def, ["transpose_a", "transpose_b"], None)),
    ("BatchMatMulShape", |def| {
        let [s] = dims(def, ["s"]);
        product(def, ["adj_x", "adj_y"], Some([s.clone(), s.clone(), s]))
    }),
    ("BatchMatMulV2Shape", |def| {
        let [a, b] = dims(def, ["a", "b"]);
        product(def, ["adj_x", "adj_y"], Some([a.clone(), b.clone(), call("broadcast", [a, b])]))
    }),
];

/// Gives `def` the rule that the C++ `code` names, or else the code itself as a hook.
pub(super) fn apply(def: &mut OpDef, code: &str) {
    match translate(def, code) {
        Some(rule) => rule.impose(def),
        None => def.shape_fn = Some(ShapeFn::Cpp(code.into())),
    }
}

fn translate(def: &OpDef, code: &str) -> Option<Rule> {
    let path: String = code.split_whitespace().collect();
    let path = path.trim_start_matches('&');
    let is_path = path.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | ':'));
    let (_, known) =
        KNOWN.iter().find(|(name, _)| is_path && path.rsplit("::").next() == Some(name))?;
    known(def)
}

/// The C++ for `def`'s shape rule: its hook, the function that equals it, or one that says nothing.
pub(super) fn code(def: &OpDef) -> String {
    if let Some(ShapeFn::Cpp(code)) = &def.shape_fn {
        // Parentheses keep a hook from being taken for TensorFlow's function of the same name.
        return if translate(def, code).is_some() { format!("({code})") } else { code.clone() };
    }
    let equal = KNOWN.iter().find(|(_, translate)| {
        translate(def).is_some_and(|rule| {
            let mut candidate = def.signature();
            rule.impose(&mut candidate);
            same_shapes(&candidate, def)
        })
    });
    format!("::tensorflow::shape_inference::{}", equal.map_or("UnknownShape", |(name, _)| name))
}

/// Whether two ops have the same shapes and conditions, whatever their dimensions are called.
pub fn same_shapes(a: &OpDef, b: &OpDef) -> bool {
    outline(a) == outline(b)
}

/// The shapes and conditions of `def`, node by node, whatever its dimensions are called.
fn outline(def: &OpDef) -> Vec<Vec<String>> {
    fn visit<'a>(def: &OpDef, expr: &'a Expr, dims: &mut Vec<&'a str>, nodes: &mut Vec<String>) {
        nodes.push(match expr {
            Expr::Name(name) if !declares(def, name) => {
                dims.push(name);
                format!("dimension {:?}", dims.iter().position(|it| it == name))
            }
            Expr::Call(name, args) => format!("{name} of {}", args.len()),
            Expr::List(items) => format!("list of {}", items.len()),
            Expr::Infix(operator, ..) => operator.symbol().into(),
            Expr::If(..) => "if else".into(),
            Expr::Spread(_) => "..".into(),
            _ => expr.to_string(),
        });
        expr.children().for_each(|child| visit(def, child, dims, nodes));
    }
    let shapes = def.inputs.iter().chain(&def.outputs).map(|arg| arg.shape.as_ref());
    let mut dims = Vec::new();
    let outline = |expr: Option<_>| {
        let mut nodes = Vec::new();
        expr.into_iter().for_each(|expr| visit(def, expr, &mut dims, &mut nodes));
        nodes
    };
    shapes.chain(def.conditions.iter().map(Some)).map(outline).collect()
}

impl Rule {
    fn impose(self, def: &mut OpDef) {
        def.inputs.iter_mut().zip(self.inputs).for_each(|(arg, shape)| arg.shape = shape);
        def.outputs.iter_mut().zip(self.output).for_each(|(arg, shape)| arg.shape = Some(shape));
        def.conditions.extend(self.condition);
    }
}

/// C++ counts values, not groups, so a rule only carries over where each group is one value.
fn rule<const N: usize>(def: &OpDef, inputs: [Option<Expr>; N], output: Expr) -> Option<Rule> {
    let mut args = def.inputs.get(..N)?.iter().chain(def.outputs.get(..1)?);
    let rule = Rule { inputs: inputs.into(), output: Some(output), condition: None };
    args.all(ArgDef::is_single).then_some(rule)
}

fn reduction(def: &OpDef) -> Option<Rule> {
    let ([s], axes) = (dims(def, ["s"]), input(def, 1)?);
    let keep_dims = attr(def, "keep_dims", AttrKind::Bool)?;
    let output = call("reduce", [s.clone(), call("value", [axes.clone()]), keep_dims]);
    let condition = Expr::Infix(Infix::Le, call("rank", [axes]).into(), Expr::Int(1).into());
    let rule = rule(def, [Some(Expr::spread_of(s)), None], Expr::spread_of(output))?;
    Some(Rule { condition: Some(condition), ..rule })
}

fn concat(def: &OpDef) -> Option<Rule> {
    let [values, axis] = &def.inputs[..] else { return None };
    let fits = matches!(values.arity, Arity::Counted(_)) && axis.is_single();
    let operands = [call("shapes", [Expr::name(&values.name)]), call("value", [input(def, 1)?])];
    let rule = rule(def, [], Expr::spread_of(call("concat", operands))).filter(|_| fits)?;
    Some(Rule { inputs: vec![None, Some(Expr::List(Vec::new()))], ..rule })
}

/// A matrix product, with the `batch` dimensions of its two operands and of its result.
fn product(def: &OpDef, transposes: [&str; 2], batch: Option<[Expr; 3]>) -> Option<Rule> {
    let [m, k, n] = dims(def, ["m", "k", "n"]);
    let matrix = |position: usize, rows: &Expr, columns: &Expr| {
        let batch = batch.iter().map(|batch| Expr::Spread(batch[position].clone().into()));
        Expr::List(batch.chain([rows.clone(), columns.clone()]).collect())
    };
    let operand = |position: usize, rows, columns| {
        let transposed = attr(def, transposes[position], AttrKind::Bool)?;
        let (yes, no) = (matrix(position, columns, rows), matrix(position, rows, columns));
        Some(Expr::If(transposed.into(), yes.into(), no.into()))
    };
    rule(def, [Some(operand(0, &m, &k)?), Some(operand(1, &k, &n)?)], matrix(2, &m, &n))
}

fn call<const N: usize>(function: &str, args: [Expr; N]) -> Expr {
    Expr::Call(function.into(), args.into())
}

/// An input whose integer elements a rule reads.
fn input(def: &OpDef, position: usize) -> Option<Expr> {
    def.inputs.get(position).map(|arg| Expr::name(&arg.name))
}

fn attr(def: &OpDef, name: &str, kind: AttrKind) -> Option<Expr> {
    def.attr(name).filter(|attr| attr.kind == kind && !attr.list).map(|_| Expr::name(name))
}

/// Whether an argument or attr of `def` is called `name`.
fn declares(def: &OpDef, name: &str) -> bool {
    def.attr(name).is_some() || def.inputs.iter().chain(&def.outputs).any(|arg| arg.name == name)
}

/// Names for dimensions that nothing else in `def` has.
fn dims<const N: usize>(def: &OpDef, wanted: [&str; N]) -> [Expr; N] {
    wanted.map(|name| {
        let mut name = name.to_owned();
        while declares(def, &name) {
            name.push('_');
        }
        Expr::Name(name)
    })
}
