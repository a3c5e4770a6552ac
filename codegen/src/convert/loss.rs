//! What a definition lost on its way through a form.

use indexmap::IndexSet;
use opsmith_model::OpDef;
use opsmith_model::words::commas;
use opsmith_syntax::spec;
use serde_json::Value;
use std::collections::BTreeMap;
use std::fmt::{self, Display};

/// Something that a form cannot hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    /// What is missing or changed: "shape rules".
    pub what: String,
    /// The full names of the ops that had it.
    pub ops: Vec<String>,
}

impl Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMED: usize = 5;
        write!(f, "{}: {}", self.what, commas(self.ops.iter().take(NAMED)))?;
        match self.ops.len().saturating_sub(NAMED) {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}

#[derive(Default)]
pub(super) struct Losses(BTreeMap<String, IndexSet<String>>);

impl Losses {
    fn add(&mut self, def: &OpDef, what: String) {
        self.0.entry(what).or_default().insert(def.full_name());
    }

    pub fn leave_out(&mut self, def: &OpDef, cause: impl Display) {
        self.add(def, format!("the whole op ({cause})"));
    }

    /// Compares serialised definitions, so that no field of the model goes unchecked.
    pub fn compare(&mut self, def: &OpDef, back: &OpDef) {
        if def == back {
            return;
        }
        let json = |def| serde_json::to_value(def).expect("a definition is plain data");
        let (before, after) = (json(def), json(back));
        let mut lost = Vec::new();
        for (field, value) in fields(&before) {
            match field {
                "inputs" | "outputs" => {
                    for (index, arg) in items(value).iter().enumerate() {
                        lost.extend(changed(arg, &after[field][index]));
                    }
                }
                "attrs" => {
                    for (attr, name) in items(value).iter().zip(&def.attrs) {
                        match back.attr_index(&name.name) {
                            Some(index) => lost.extend(changed(attr, &after[field][index])),
                            None => lost.push(field),
                        }
                    }
                    if !def.attrs.iter().filter_map(|it| back.attr_index(&it.name)).is_sorted() {
                        lost.push("order");
                    }
                }
                _ if kept(field, value, &after[field]) => {}
                _ => lost.push(field),
            }
        }
        if spec::same_shapes(def, back) {
            lost.retain(|field| !matches!(*field, "shape" | "conditions"));
        }
        lost.into_iter().for_each(|field| self.add(def, describe(field).into()));
    }

    pub fn into_list(self) -> Vec<Loss> {
        self.0
            .into_iter()
            .map(|(what, ops)| Loss { what, ops: ops.into_iter().collect() })
            .collect()
    }
}

/// The fields that are set: a default is not serialised.
fn fields(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(field, value)| (field.as_str(), value))
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn changed<'a>(before: &'a Value, after: &Value) -> impl Iterator<Item = &'a str> {
    fields(before).filter(|(field, value)| !kept(field, value, &after[field])).map(|it| it.0)
}

/// Whether a field still means what it did.
fn kept(field: &str, before: &Value, after: &Value) -> bool {
    let within = |part, whole| items(part).iter().all(|item| items(whole).contains(item));
    let [old_words, new_words] =
        [before, after].map(|it| it.as_str().unwrap_or("").split_whitespace());
    match field {
        "summary" | "description" | "doc" => old_words.eq(new_words),
        "dtypes" | "choices" => within(before, after) && within(after, before),
        "traits" | "ods_traits" | "effects" => within(before, after),
        _ => before == after || before == "",
    }
}

fn describe(field: &str) -> &str {
    match field {
        "dialect" => "dialects other than tf",
        "name" => "some names",
        "rust_name" => "Rust names",
        "summary" | "description" | "doc" => "some documentation",
        "shape" | "value" | "conditions" => "shape rules",
        "shape_fn" => "shape functions",
        "body" | "composite" => "bodies",
        "gradient" => "gradients",
        "traits" => "some traits",
        "ods_traits" => "ODS traits and interfaces",
        "ods" => "ODS constraints on attrs",
        "ty" => "the exact types of arguments",
        "arity" => "the exact sizes of argument groups",
        "is_ref" => "reference arguments",
        "full_type" => "full-type annotations",
        "attrs" => "some attrs",
        "order" => "the order of attrs",
        "kind" | "list" | "element" => "the exact types of attrs",
        "default" => "some defaults",
        "optional" => "optional attrs with no default",
        "minimum" => "some minimums",
        "dtypes" | "choices" => "some allowed values",
        "derived" => "how attrs are derived",
        plain => plain,
    }
}
