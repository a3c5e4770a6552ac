//! A reference of ops, with their signatures, shapes and coverage, as HTML or Markdown.

mod entry;

use askama::Template;
use entry::Entry;
use opsmith_ir::Definition;
use opsmith_model::words::{commas, count};
use opsmith_runtime::Runtime;
use opsmith_syntax::markdown;

/// What there is to say about some ops. Their prose stays text: no markup of its own is kept.
pub struct Reference<'a> {
    title: String,
    entries: Vec<Entry<'a>>,
}

impl<'a> Reference<'a> {
    /// Describes ops, in the order of their names, and how far `runtime` can run them.
    pub fn new(ops: impl IntoIterator<Item = &'a Definition>, runtime: &Runtime) -> Self {
        let mut entries: Vec<_> = ops.into_iter().map(|def| Entry::new(def, runtime)).collect();
        entries.sort_by_key(|entry| entry.def.full_name());
        let mut dialects: Vec<_> = entries.iter().map(|entry| &entry.def.dialect).collect();
        dialects.dedup();
        Self { title: format!("The ops of {}", commas(dialects)), entries }
    }

    /// One page that can be searched, and needs no other file.
    pub fn to_html(&self) -> String {
        Html { page: self }.to_string() + "\n"
    }

    /// One Markdown page.
    pub fn to_markdown(&self) -> String {
        Markdown { page: self }.to_string() + "\n"
    }

    fn tally(&self) -> String {
        let running = self.entries.iter().filter(|entry| entry.runs).count();
        format!("{}; {running} can run.", count(self.entries.len(), "op"))
    }
}

#[derive(Template)]
#[template(path = "page.html")]
struct Html<'a> {
    page: &'a Reference<'a>,
}

#[derive(Template)]
#[template(path = "page.md", escape = "none")]
struct Markdown<'a> {
    page: &'a Reference<'a>,
}

/// Prose as HTML that holds only the tags of paragraphs, lists, emphasis and code.
fn html(prose: &str) -> String {
    let (harmless, mut html) = (markdown::paragraphs(prose), String::new());
    pulldown_cmark::html::push_html(&mut html, pulldown_cmark::Parser::new(&harmless));
    html
}

/// Text for a table's cell, which even a bar in inline code would end.
fn cell(text: &str) -> String {
    markdown::line(text).replace("\\|", "|").replace('|', "\\|")
}
