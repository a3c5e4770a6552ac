//! Passes as TableGen records.

#[cfg(test)]
mod tests;

use crate::tablegen::{Def, Records};
use opsmith_syntax::expand::{OptionDef, PassDef};
use opsmith_syntax::{Diagnostic, Diagnostics, Span};
use rustc_hash::FxHashSet;

/// The Rust type for each C++ type of an option. Any other is held as its text.
const TYPES: [(&str, &[&str]); 7] = [
    ("bool", &["bool"]),
    ("i32", &["int", "int32_t"]),
    ("i64", &["int64_t", "long"]),
    ("u32", &["unsigned", "unsigned int", "uint32_t"]),
    ("u64", &["uint64_t", "size_t"]),
    ("f32", &["float"]),
    ("f64", &["double"]),
];

/// The passes among evaluated records, in the order of their definitions, each with its place.
pub fn read(records: &Records) -> Result<Vec<(PassDef, Span)>, Diagnostics> {
    let (mut passes, mut errors) = (Vec::new(), Diagnostics::default());
    for def in records.defs().filter(|def| def.is_a("PassBase")) {
        match pass(def) {
            Ok(pass) => passes.push((pass, def.span())),
            Err(error) => errors.add(def.trace(error)),
        }
    }
    errors.or(passes)
}

fn text<'r>(def: Def<'r>, field: &str) -> &'r str {
    def.field(field).text().unwrap_or_default().trim()
}

fn pass(def: Def) -> Result<PassDef, Diagnostic> {
    let options: Vec<_> = def.field("options").defs().map(option).collect();
    let name = text(def, "argument");
    let is_word = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let fault = |message| Diagnostic::new(def.span(), message);
    let mut names = options.iter().map(|option| &*option.name);
    if let Some(name) = names.clone().chain([name]).find(|name| !is_word(name)) {
        let help = "use letters, digits and `-`, as in `fold-constants`".to_owned();
        return Err(fault(format!("a pipeline cannot write the name {name:?}")).help(help));
    }
    let mut seen = FxHashSet::default();
    if let Some(twice) = names.find(|&name| !seen.insert(name)) {
        return Err(fault(format!("`{name}` has two options called `{twice}`")));
    }
    let anchor = text(def, "baseClass").split_once('<').and_then(|it| it.1.strip_suffix('>'));
    let dialects = def.field("dependentDialects").items().filter_map(|it| it.text());
    Ok(PassDef {
        record: def.name().into(),
        name: name.into(),
        anchor: unqualified(anchor.unwrap_or_default()).into(),
        summary: one_line(text(def, "summary")),
        description: unindented(def.field("description").text().unwrap_or_default()),
        dialects: dialects.map(dialect).collect(),
        options,
    })
}

fn unqualified(class: &str) -> &str {
    class.trim().trim_start_matches("::").trim_start_matches("mlir::")
}

/// The name of a dialect, which by MLIR's custom is its class's namespace: `arith::ArithDialect`.
fn dialect(class: &str) -> String {
    let mut parts = unqualified(class).rsplit("::");
    let (class, namespace) = (parts.next().unwrap_or_default(), parts.next());
    namespace.unwrap_or(class.trim_end_matches("Dialect")).to_lowercase()
}

fn one_line(prose: &str) -> String {
    prose.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn unindented(prose: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let margin = prose.lines().filter(|it| !it.trim().is_empty()).map(indent).min().unwrap_or(0);
    let lines = prose.lines().map(|line| line.get(margin..).unwrap_or_default().trim_end());
    lines.collect::<Vec<_>>().join("\n").trim_matches('\n').into()
}

fn option(def: Def) -> OptionDef {
    let cpp_type = text(def, "type").trim_start_matches("::").trim_start_matches("std::");
    let ty = TYPES.iter().find(|(_, names)| names.contains(&cpp_type)).map_or("String", |it| it.0);
    let (cases, written) = (cases(text(def, "additionalOptFlags")), text(def, "defaultValue"));
    let is_list = def.is_a("ListOption");
    let default = match &cases[..] {
        _ if is_list => None,
        [] => literal(written, ty),
        _ => cases.iter().find(|case| case.0 == last_word(written)).map(|case| case.1.into()),
    };
    OptionDef {
        field: text(def, "cppName").into(),
        name: text(def, "argument").into(),
        ty: if cases.is_empty() { ty } else { "String" },
        is_list,
        default,
        choices: cases.iter().map(|case| case.1.into()).collect(),
        description: one_line(text(def, "description")),
    }
}

fn last_word(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path).trim()
}

/// The C++ name and the word of each `clEnumValN(Name, "word", "prose")`.
fn cases(flags: &str) -> Vec<(&str, &str)> {
    let calls = flags.split("clEnumValN(").skip(1).filter_map(|call| call.split_once(','));
    calls.filter_map(|(name, rest)| Some((last_word(name), rest.split('"').nth(1)?))).collect()
}

/// A C++ default as Rust writes it, if it is a literal of this type. With none, C++ takes zero.
fn literal(cpp: &str, ty: &str) -> Option<String> {
    let number = if cpp.is_empty() { "0" } else { cpp.trim_end_matches(['u', 'U', 'l', 'L', 'f']) };
    match ty {
        "String" if cpp.is_empty() => Some(String::new()),
        "String" => syn::parse_str::<syn::LitStr>(cpp).ok().map(|it| it.value()),
        "bool" if matches!(cpp, "" | "0" | "false") => Some("false".into()),
        "bool" => matches!(cpp, "1" | "true").then(|| "true".into()),
        "f32" => number.parse::<f32>().ok().filter(|it| it.is_finite()).map(|it| format!("{it:?}")),
        "f64" => number.parse::<f64>().ok().filter(|it| it.is_finite()).map(|it| format!("{it:?}")),
        "i32" => number.parse::<i32>().ok().map(|it| it.to_string()),
        "i64" => number.parse::<i64>().ok().map(|it| it.to_string()),
        "u32" => number.parse::<u32>().ok().map(|it| it.to_string()),
        _ => number.parse::<u64>().ok().map(|it| it.to_string()),
    }
}
