//! The text of `.Doc()`: a summary, a description, then one `name: text` entry for each part.

use super::flaw::{Flaw, Result};
use opsmith_model::{OpDef, words::did_you_mean};
use std::collections::BTreeMap;

/// A line, and its offset in the text.
type Line<'a> = (usize, &'a str);

fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t'..='\r')
}

/// The name and the text, if this line opens an entry.
fn entry(line: &str) -> Option<(&str, &str)> {
    let (name, text) = line.split_once(':')?;
    let name = name.trim_end_matches(is_space);
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| (name, text.trim_start_matches(is_space)))
}

/// Gives each part of `def` its share of `text`.
pub(super) fn read(def: &mut OpDef, text: &str) -> Result<()> {
    let lines = text.split('\n').scan(0, |offset, line| {
        let start = std::mem::replace(offset, *offset + line.len() + 1);
        Some((start, line.trim_end_matches(is_space)))
    });
    let mut lines = lines.skip_while(|(_, line)| line.is_empty());
    def.summary = lines.next().unwrap_or_default().1.into();
    let lines: Vec<Line<'_>> = lines.skip_while(|(_, line)| line.is_empty()).collect();

    let args = def.inputs.iter_mut().chain(&mut def.outputs).map(|it| (&it.name, &mut it.doc));
    let attrs = def.attrs.iter_mut().map(|it| (&it.name, &mut it.doc));
    let mut docs: BTreeMap<_, _> = args.chain(attrs).map(|(name, doc)| (&**name, doc)).collect();
    for section in lines.chunk_by(|_, (_, line)| entry(line).is_none()) {
        let (start, first) = section[0];
        let Some((name, first)) = entry(first) else {
            def.description = join(first, &section[1..], 0);
            continue;
        };
        let Some(doc) = docs.get_mut(name) else {
            let message = format!("the doc describes `{name}`, which is no input, output or attr");
            return Err(Flaw::new(start..start + name.len(), message)
                .maybe_help(did_you_mean(name, docs.keys()))
                .help("indent the line if it is prose"));
        };
        let filled = section[1..].iter().filter(|(_, line)| !line.is_empty());
        let indent = filled.map(|(_, it)| it.len() - it.trim_start_matches(' ').len()).min();
        **doc = join(first, &section[1..], indent.unwrap_or(0));
    }
    Ok(())
}

fn join(first: &str, more: &[Line<'_>], indent: usize) -> String {
    let more = more.iter().map(|(_, line)| line.get(indent..).unwrap_or_default());
    [first].into_iter().chain(more).collect::<Vec<_>>().join("\n").trim_end_matches('\n').into()
}

/// The text that [`read`] turns into the docs of `def`, if it has any.
pub(super) fn print(def: &OpDef) -> Option<String> {
    // A line of prose that looks like an entry is kept from being one by an indent.
    let prose = |line: &str| format!("{}{line}", if entry(line).is_some() { " " } else { "" });
    let description: Vec<_> = def.description.lines().map(prose).collect();
    let args = def.inputs.iter().chain(&def.outputs).map(|it| (&it.name, &it.doc));
    let parts = args.chain(def.attrs.iter().map(|it| (&it.name, &it.doc)));
    let entries = parts.filter(|(_, doc)| !doc.is_empty());
    let entries = entries.map(|(name, doc)| format!("{name}: {}", doc.replace('\n', "\n  ")));
    let mut sections = vec![description.join("\n"), entries.collect::<Vec<_>>().join("\n")];
    sections.retain(|section| !section.is_empty());
    // Whatever comes first is the summary, so there has to be one.
    let summary = match def.summary.trim() {
        "" if sections.is_empty() => return None,
        "" => def.name.clone(),
        summary => summary.replace('\n', " "),
    };
    sections.insert(0, summary);
    Some(sections.join("\n\n").lines().map(str::trim_end).collect::<Vec<_>>().join("\n"))
}
