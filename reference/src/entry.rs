//! What the reference says about one op, whatever its format.

use opsmith_ir::Definition;
use opsmith_model::words::commas;
use opsmith_model::{ArgDef, ArgType, Arity, AttrDef};
use opsmith_passes::Gradients;
use opsmith_runtime::Runtime;
use opsmith_syntax::op;

pub(crate) struct Entry<'a> {
    pub def: &'a Definition,
    /// The definition in the `op!` language, if that can state its types.
    pub signature: Option<String>,
    pub parts: Vec<Part<'a>>,
    /// Whether it runs with any dtype.
    pub runs: bool,
    /// Labelled lines about its shapes, kernels and checks.
    pub notes: Vec<(&'static str, String)>,
}

/// An input, attr, output or region.
pub(crate) struct Part<'a> {
    pub role: &'static str,
    pub name: &'a str,
    pub ty: String,
    pub doc: &'a str,
}

impl<'a> Entry<'a> {
    pub fn new(def: &'a Definition, runtime: &Runtime) -> Self {
        let signature = op::signature(def);
        let mut parts: Vec<_> = def.inputs.iter().map(|it| Part::arg("input", it)).collect();
        parts.extend(def.attrs.iter().map(Part::attr));
        parts.extend(def.outputs.iter().map(|it| Part::arg("output", it)));
        parts.extend(def.regions.iter().map(|region| Part {
            role: "region",
            name: &region.name,
            ty: if region.variadic { "any number" } else { "one" }.into(),
            doc: "",
        }));
        // The signature already shows all but their prose.
        parts.retain(|part| signature.is_none() || !part.doc.is_empty());

        let coverage = runtime.coverage(def);
        let runs = coverage.is_complete() || !coverage.runs.is_empty();
        // The signature shows one that is declared.
        let gradient = Gradients::default().describe(def).filter(|_| def.gradient.is_none());
        let traits = def.traits.iter().map(|it| it.name());
        let unshaped = def.outputs.iter().filter(|it| !def.states_shape_of(it));
        let notes = [
            ("Deprecated", def.deprecation.iter().map(|it| it.explanation.clone()).collect()),
            ("Runs", coverage.to_string()),
            ("No kernel for", commas(coverage.lacks.iter().filter(|_| runs))),
            ("Gradient", gradient.filter(|_| runs).unwrap_or_default()),
            ("Shape not stated", commas(unshaped.filter(|_| runs).map(|it| &it.name))),
            ("Traits", commas(traits.chain(def.ods_traits.iter().map(|it| &*it.name)))),
            ("Unchecked", commas(opsmith_ir::unchecked(def))),
        ];
        let notes = notes.into_iter().filter(|(_, text)| !text.is_empty()).collect();
        Self { def, signature, parts, runs, notes }
    }

    pub fn prose(&self) -> impl Iterator<Item = &String> {
        [&self.def.summary, &self.def.description].into_iter().filter(|it| !it.is_empty())
    }
}

impl<'a> Part<'a> {
    fn arg(role: &'static str, arg: &'a ArgDef) -> Self {
        let ty = match (&arg.ty, &arg.arity) {
            (ArgType::Constraint(it), Arity::Optional) => format!("{}, or none", it.summary),
            (ArgType::Constraint(it), Arity::One) => it.summary.clone(),
            (ArgType::Constraint(it), _) => format!("any number: {}", it.summary),
            _ => op::arg_type(arg),
        };
        Self { role, name: &arg.name, ty, doc: &arg.doc }
    }

    fn attr(attr: &'a AttrDef) -> Self {
        let summary = attr.ods.as_ref().map(|it| it.summary.clone()).filter(|it| !it.is_empty());
        let ty = summary.unwrap_or_else(|| op::attr_type(attr));
        Self { role: "attr", name: &attr.name, ty, doc: &attr.doc }
    }
}
