//! Formatting generated items as a person would: short things on one line, and space between items.

use proc_macro2::TokenStream;

const WIDTH: usize = 120;
const ITEM_STARTS: [&str; 7] =
    ["///", "#[", "fn", "impl", "pub mod", "ir::choices!", "ir::dtype_set!"];

pub(super) fn formatted(items: TokenStream) -> String {
    let file = syn::parse2(items).expect("the expansion is valid Rust");
    let mut text = String::new();
    let mut previous = String::new();
    for line in joined(&prettyplease::unparse(&file)) {
        let starts_item = ITEM_STARTS.iter().any(|start| line.trim_start().starts_with(start));
        let ends_item = previous.ends_with([';', '}']) && !is_comment(&previous);
        let ends_header =
            ["//!", "#!["].iter().any(|it| previous.starts_with(it) && !line.starts_with(it));
        if (ends_item && starts_item) || ends_header {
            text.push('\n');
        }
        text.extend([&line, "\n"]);
        previous = line;
    }
    text
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with("//")
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The lines, with each bracketed part that fits put on one.
fn joined(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for line in text.lines() {
        let closes = line.trim_start().starts_with([')', ']', '}', '>']);
        let opener =
            closes.then(|| lines.iter().rposition(|it| indent(it) <= indent(line))).flatten();
        match opener
            .and_then(|at| Some((at, one_line(&lines[at], &lines[at + 1..], line.trim_start())?)))
        {
            Some((at, whole)) => drop(lines.splice(at.., [whole])),
            None => match lines.last_mut().and_then(|last| Some((glue(last, line)?, last))) {
                Some((glue, last)) => last.extend([glue, line.trim_start()]),
                None => lines.push(line.into()),
            },
        }
    }
    lines
}

/// What joins an inline function, a method call or an item of a list to the line before.
fn glue(last: &str, line: &str) -> Option<&'static str> {
    let (last_start, line) = (last.trim_start(), line.trim_start());
    if last_start == "#[inline]" {
        return Some(" ");
    }
    let glue = match line.chars().next() {
        Some('.') if !line.ends_with(['(', '{']) => "",
        Some('&') if last_start.starts_with('&') && last.ends_with(',') => " ",
        _ => return None,
    };
    (last.len() + glue.len() + line.len() <= WIDTH).then_some(glue)
}

fn one_line(open: &str, inside: &[String], close: &str) -> Option<String> {
    let is_flat = |line: &String| indent(line) == indent(&inside[0]) && !is_comment(line);
    let is_block = open.ends_with('{');
    let has_statements = is_block && inside.iter().any(|line| line.ends_with(';'));
    // A body does not join the last line of a signature that is itself broken.
    let is_whole = !open.trim_start().starts_with([')', '>']);
    if inside.is_empty() || has_statements || !is_whole || !inside.iter().all(is_flat) {
        return None;
    }
    let mut middle = String::new();
    for part in inside.iter().map(|line| line.trim_start()) {
        middle.extend([if middle.is_empty() || part.starts_with('.') { "" } else { " " }, part]);
    }
    let (middle, space) = (middle.trim_end_matches(','), if is_block { " " } else { "" });
    let whole = format!("{open}{space}{middle}{space}{close}");
    (whole.len() <= WIDTH).then_some(whole)
}
