//! Writes definitions as ODS, in TensorFlow's style.

mod constraint;

use super::traits::{CPP_VERIFIER, SHARED};
use crate::tablegen::{BASE_FILES, Loader, Records};
use askama::Template;
use constraint::{Vocabulary, quoted};
use heck::ToUpperCamelCase;
use indexmap::IndexMap;
use opsmith_model::{
    ArgDef, ArgType, Arity, AttrDef, Derivation, Expr, OpDef, Property, Side, Trait,
};
use opsmith_syntax::Source;
use rustc_hash::FxHashSet;

#[derive(Template)]
#[template(path = "ods.td", escape = "none")]
struct File {
    prelude: String,
    dialects: Vec<Dialect>,
    ops: Vec<Op>,
}

struct Dialect {
    name: String,
    prefix: String,
}

struct Op {
    record: String,
    prefix: String,
    name: String,
    traits: Vec<String>,
    settings: Vec<(&'static str, String)>,
    dags: [DagField; 4],
    derived: Vec<String>,
}

struct DagField {
    field: &'static str,
    operator: &'static str,
    items: Vec<String>,
}

/// Writes a `.td` file that needs MLIR's headers and nothing else.
///
/// What ODS cannot state is left out; [`convert`](crate::convert::convert) says what that is.
pub fn print(defs: &[OpDef]) -> String {
    let is_prelude = |(name, _): &&(&str, &str)| name.starts_with("opsmith/");
    let prelude: Vec<_> = BASE_FILES.iter().filter(is_prelude).map(|(_, text)| *text).collect();
    let prelude = prelude.join("\n");
    let known = Loader::default().evaluate_source(Source::new("prelude", &prelude));
    let known: Records = known.expect("the base files are valid");
    let vocabulary = Vocabulary::new(&known);

    let (mut prefixes, mut records) = (Names::of(["TF"]), Names::default());
    let mut dialects = IndexMap::from([("tf", "TF".to_owned())]);
    let ops = defs.iter().map(|def| {
        let fresh = || prefixes.claim(&def.dialect.to_upper_camel_case());
        let prefix = dialects.entry(&def.dialect).or_insert_with(fresh);
        let is_camel = !def.name.starts_with(char::is_lowercase);
        let stem = if is_camel { def.name.clone() } else { def.name.to_upper_camel_case() };
        let stem = identifier(stem.strip_suffix("Op").unwrap_or(&stem));
        Op::new(def, prefix, records.claim(&format!("{prefix}_{stem}Op")), &vocabulary)
    });
    let ops = ops.collect();
    let dialects =
        dialects.into_iter().skip(1).map(|(name, prefix)| Dialect { name: quoted(name), prefix });
    File { prelude, dialects: dialects.collect(), ops }.to_string()
}

impl Op {
    fn new(def: &OpDef, prefix: &str, record: String, vocabulary: &Vocabulary) -> Self {
        // These would clash with the accessors that every op has.
        let mut labels =
            Names::of(["attributes", "operands", "operation", "properties", "regions", "results"]);
        let (mut derived, mut declared, mut owned) = (Vec::new(), Vec::new(), Vec::new());
        for attr in &def.attrs {
            let from = def.derivations(attr).next();
            match from
                .and_then(|from| derived_field(attr, from))
                .filter(|_| labels.try_claim(&attr.name))
            {
                Some(field) => {
                    derived.push(field);
                    owned.extend(from);
                }
                None => declared.push(attr),
            }
        }
        let attrs: Vec<_> = declared
            .into_iter()
            .map(|attr| {
                labels.item(vocabulary.attr(attr), "Arg", &attr.name, &attr.doc, Vec::new())
            })
            .collect();
        let [inputs, outputs] =
            [(Side::Input, "Arg"), (Side::Output, "Res")].map(|(side, class)| {
                let item = |(group, arg): (usize, &ArgDef)| {
                    let owns = |property| owned.contains(&Derivation { side, group, property });
                    labels.item(
                        vocabulary.arg(arg, def),
                        class,
                        &arg.name,
                        &arg.doc,
                        marks(arg, owns),
                    )
                };
                def.args(side).iter().enumerate().map(item).collect::<Vec<_>>()
            });
        let regions = def
            .regions
            .iter()
            .map(|it| labels.plain_item(constraint::region(it), &it.name))
            .collect();
        let successors = def.successors.iter().map(|it| {
            let constraint =
                if it.variadic { "VariadicSuccessor<AnySuccessor>" } else { "AnySuccessor" };
            labels.plain_item(constraint.into(), &it.name)
        });
        let dags = [
            DagField { field: "arguments", operator: "ins", items: [inputs, attrs].concat() },
            DagField { field: "results", operator: "outs", items: outputs },
            DagField { field: "regions", operator: "region", items: regions },
            DagField { field: "successors", operator: "successor", items: successors.collect() },
        ];
        let (prefix, name) = (prefix.into(), quoted(&def.name));
        Self {
            record,
            prefix,
            name,
            traits: traits(def, vocabulary),
            settings: settings(def),
            dags,
            derived,
        }
    }
}

/// The declaration of `attr` as a derived field, unless TableGen would not take it for one.
fn derived_field(attr: &AttrDef, from: Derivation) -> Option<String> {
    const TAKEN: &str = "NAME arguments assert bit bits builders class code dag def defm defset deftype \
        defvar description dump else false field foreach if in include int let list multiclass \
        string successors summary then traits true";
    let name = &attr.name;
    let is_op_field = name.starts_with(char::is_lowercase) && name.contains(char::is_uppercase);
    if is_op_field || TAKEN.split(' ').any(|word| word == name) {
        return None;
    }
    let Derivation { side, group, property } = from;
    let what = match property {
        Property::DType => "Type",
        Property::DTypes => "TypeList",
        Property::Count => "Size",
        Property::Shapes => "ShapeList",
        Property::Shape => {
            return ((side, group) == (Side::Output, 0))
                .then(|| format!("DerivedAttr {name} = TF_DerivedResultShapeAttr"));
        }
    };
    let class =
        format!("TF_Derived{}{what}Attr", if side == Side::Input { "Operand" } else { "Result" });
    Some(format!("{class} {name} = {class}<{group}>"))
}

/// The decorators of an argument. It needs no link to an attr that is derived from it.
fn marks(arg: &ArgDef, owns: impl Fn(Property) -> bool) -> Vec<String> {
    let mut marks: Vec<_> = arg.effects.iter().map(constraint::effect).collect();
    if let ArgType::Attr(name) | ArgType::List(name) = &arg.ty
        && !owns(Property::DType)
        && !owns(Property::DTypes)
    {
        marks.push(format!("TypedBy<{}>", quoted(name)));
    }
    if let Arity::Counted(name) = &arg.arity
        && !owns(Property::Count)
    {
        marks.push(format!("CountedBy<{}>", quoted(name)));
    }
    marks.extend(arg.is_ref.then(|| "IsRef".into()));
    marks
}

fn traits(def: &OpDef, vocabulary: &Vocabulary) -> Vec<String> {
    let mut traits = Vec::new();
    for (name, shared, side) in SHARED {
        // MLIR must be told how to split several groups, even where attrs give their sizes.
        let needs_sizes = side.is_some_and(|side| {
            let is_told = SHARED.iter().any(|it| it.2 == Some(side) && def.has(it.1));
            !is_told && def.args(side).iter().filter(|arg| !arg.is_single()).count() > 1
        });
        if def.has(shared) || (needs_sizes && name.starts_with("AttrSized")) {
            traits.push(name.into());
        }
    }
    let is_tensor_op =
        def.inputs.iter().chain(&def.outputs).all(|it| !matches!(it.ty, ArgType::Constraint(_)));
    if !def.effects.is_empty() {
        let effects: Vec<_> = def.effects.iter().map(constraint::effect).collect();
        traits.push(format!("MemoryEffects<[{}]>", effects.join(", ")));
    } else if !def.has(Trait::Stateful) {
        traits.push(
            if is_tensor_op && def.ods_traits.is_empty() { "Pure" } else { "NoMemoryEffect" }
                .into(),
        );
    }
    traits.extend(shape_trait(def).map(Into::into));
    traits.extend(def.ods_traits.iter().filter_map(|it| vocabulary.ods_trait(it)));
    traits
}

/// The trait that says all that the op's shape rules do, if there is one.
fn shape_trait(def: &OpDef) -> Option<&'static str> {
    fn dims(arg: &ArgDef) -> Option<&Expr> {
        let Some(Expr::List(items)) = &arg.shape else { return None };
        if let [Expr::Spread(dims)] = &items[..] { Some(dims) } else { None }
    }
    let [inputs, outputs] =
        [&def.inputs, &def.outputs].map(|args| args.iter().map(dims).collect::<Option<Vec<_>>>());
    let (inputs, outputs) = (inputs?, outputs?);
    let first = *outputs.first().filter(|first| outputs.iter().all(|it| it == *first))?;
    let are_names = !inputs.is_empty()
        && inputs.iter().all(|it| matches!(it, Expr::Name(name) if def.attr(name).is_none()));
    match first {
        Expr::Call(name, args)
            if are_names && name == "broadcast" && args.iter().eq(inputs.iter().copied()) =>
        {
            Some("ResultsBroadcastableShape")
        }
        _ => (are_names && inputs.iter().all(|it| *it == first))
            .then_some("SameOperandsAndResultShape"),
    }
}

fn settings(def: &OpDef) -> Vec<(&'static str, String)> {
    let description = match &def.description {
        text if text.contains("}]") || text.contains(['\r', '\0']) => quoted(&format!("\n{text}")),
        text => format!("[{{\n{text}\n  }}]"),
    };
    let has_verifier = def.ods_traits.iter().any(|it| it.name == CPP_VERIFIER);
    let settings = [
        (!def.summary.is_empty()).then(|| ("summary", quoted(&def.summary))),
        (!def.description.is_empty()).then_some(("description", description)),
        has_verifier.then(|| ("hasVerifier", "1".into())),
    ];
    settings.into_iter().flatten().collect()
}

/// `text` with only what an identifier may hold.
fn identifier(text: &str) -> String {
    let word = text.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if word.starts_with(|c: char| !c.is_ascii_digit()) { word } else { format!("X{word}") }
}

/// Identifiers that stay distinct in C++, where `T` and `t` would both be `getT`.
#[derive(Default)]
struct Names(FxHashSet<String>);

impl Names {
    fn of<const N: usize>(reserved: [&str; N]) -> Self {
        Self(reserved.map(Self::key).into_iter().collect())
    }

    fn key(name: &str) -> String {
        let mut capital = true;
        let letters = name.chars().filter_map(|c| {
            let is_joint = c == '_' && !capital;
            let was_capital = std::mem::replace(&mut capital, is_joint);
            (!is_joint).then(|| if was_capital { c.to_ascii_uppercase() } else { c })
        });
        letters.collect()
    }

    fn try_claim(&mut self, name: &str) -> bool {
        identifier(name) == name && self.0.insert(Self::key(name))
    }

    fn claim(&mut self, wanted: &str) -> String {
        let stem = identifier(wanted);
        let mut names =
            [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}{number}")));
        names.find(|name| self.try_claim(name)).expect("numbers do not run out")
    }

    fn plain_item(&mut self, constraint: String, name: &str) -> String {
        if name.is_empty() { constraint } else { format!("{constraint}:${}", self.claim(name)) }
    }

    /// An item of `arguments` or `results`, inside `class` if it has prose or marks.
    fn item(
        &mut self,
        constraint: String,
        class: &str,
        name: &str,
        doc: &str,
        mut marks: Vec<String>,
    ) -> String {
        let label = if name.is_empty() { String::new() } else { format!(":${}", self.claim(name)) };
        if !name.is_empty() && label[2..] != *name {
            marks.push(format!("Named<{}>", quoted(name)));
        }
        // After a line break, the reader keeps the indent of every line.
        let doc = if doc.contains('\n') { format!("\n{doc}") } else { doc.into() };
        match (doc.is_empty(), marks.is_empty()) {
            (true, true) => format!("{constraint}{label}"),
            (_, true) => format!("{class}<{constraint}, {}>{label}", quoted(&doc)),
            _ => format!("{class}<{constraint}, {}, [{}]>{label}", quoted(&doc), marks.join(", ")),
        }
    }
}
