//! From text to a tree. `serde_yaml` gives no places, and takes quadratic time over deep brackets,
//! so this reads a parser's events.

use super::tree::{Entry, Node, Value};
use opsmith_syntax::{Diagnostic, Source, Span};
use rustc_hash::FxHashMap;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput};
use std::sync::Arc;

type Result<T> = std::result::Result<T, Diagnostic>;

/// The deepest that nodes may nest.
const MAX_DEPTH: usize = 128;

/// How many times its own size a file may grow through aliases, and by how many nodes and bytes.
const MAX_GROWTH: usize = 8;
const MAX_COPIED: usize = 8 << 20;

const QUOTE: &str = "quote text that starts with punctuation, or that holds `: ` or ` #`";

/// Parses each document of a file.
pub(super) fn parse(source: &Arc<Source>) -> Result<Vec<Node>> {
    let chars = source.text.char_indices().enumerate();
    let wide = chars.filter(|(_, (_, c))| !c.is_ascii());
    let mut reader = Reader {
        source,
        events: Parser::new_from_str(&source.text),
        after_wide: wide.map(|(index, (at, c))| (index + 1, at + c.len_utf8())).collect(),
        anchors: FxHashMap::default(),
        budget: MAX_COPIED.min((source.text.len() + 65_536) * MAX_GROWTH),
    };
    let mut documents = Vec::new();
    loop {
        match reader.next()?.0 {
            Event::DocumentStart(_) => documents.extend(reader.node(0)?),
            Event::StreamEnd => return Ok(documents),
            _ => {}
        }
    }
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    events: Parser<'a, StrInput<'a>>,
    /// The places that follow non-ASCII text, in the parser's characters and in bytes.
    after_wide: Vec<(usize, usize)>,
    anchors: FxHashMap<usize, Node>,
    /// How many nodes and bytes may still be copied.
    budget: usize,
}

impl<'a> Reader<'a> {
    fn span(&self, start: Marker, end: Marker) -> Span {
        let [start, end] = [start, end].map(|mark| {
            let earlier = self.after_wide.partition_point(|&(index, _)| index <= mark.index());
            let (index, at) = self.after_wide[..earlier].last().unwrap_or(&(0, 0));
            at + mark.index() - index
        });
        self.source.span(start..end)
    }

    fn next(&mut self) -> Result<(Event<'a>, Span)> {
        match self.events.next().unwrap_or(Ok((Event::StreamEnd, Default::default()))) {
            Ok((event, span)) => Ok((event, self.span(span.start, span.end))),
            Err(error) => {
                let span = self.span(*error.marker(), *error.marker());
                // The parser looks ahead through brackets, so it may meet its own limit first.
                if error.info().starts_with("recursion limit") {
                    return Err(too_deep(&span));
                }
                let help = if error.info().contains("tab") { "indent with spaces" } else { QUOTE };
                Err(Diagnostic::new(span, error.info()).help(help.to_owned()))
            }
        }
    }

    /// The next node; `None` at the end of a list or mapping.
    fn node(&mut self, depth: usize) -> Result<Option<Node>> {
        let (event, mut span) = self.next()?;
        check_depth(depth, &span)?;
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, None) => {
                let is_null = style == ScalarStyle::Plain && matches!(&*text, "" | "~" | "null");
                (if is_null { Value::Null } else { Value::Text(text.into()) }, anchor)
            }
            Event::SequenceStart(anchor, None) => {
                let items = std::iter::from_fn(|| self.node(depth + 1).transpose());
                let items = items.collect::<Result<Vec<_>>>()?;
                span.range.end =
                    items.iter().map(|it| it.span.range.end).fold(span.range.end, usize::max);
                (Value::List(items), anchor)
            }
            Event::MappingStart(anchor, None) => (Value::Map(self.entries(depth + 1)?), anchor),
            Event::Scalar(..) | Event::SequenceStart(..) | Event::MappingStart(..) => {
                return Err(Diagnostic::new(span, "`!` starts a YAML tag").help(QUOTE.to_owned()));
            }
            Event::Alias(anchor) => {
                let Some(node) = self.anchors.get(&anchor) else {
                    return Err(Diagnostic::new(span, "this alias is inside its own anchor"));
                };
                return charge(&mut self.budget, node, depth, &span).map(|()| Some(node.clone()));
            }
            _ => return Ok(None),
        };
        let node = Node { span, value };
        if anchor != 0 {
            charge(&mut self.budget, &node, depth, &node.span)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    fn entries(&mut self, depth: usize) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        while let Some(Node { span, value }) = self.node(depth)? {
            let (Value::Text(key), Some(node)) = (value, self.node(depth)?) else {
                return Err(Diagnostic::new(span, "expected a name").help(QUOTE.to_owned()));
            };
            entries.push(Entry { key, span, node });
        }
        Ok(entries)
    }
}

fn check_depth(depth: usize, span: &Span) -> Result<()> {
    if depth <= MAX_DEPTH { Ok(()) } else { Err(too_deep(span)) }
}

fn too_deep(span: &Span) -> Diagnostic {
    Diagnostic::new(span.clone(), format!("nesting is past the limit of {MAX_DEPTH}"))
}

/// Pays for a copy of `node`, which the text at `span` asks for.
fn charge(budget: &mut usize, node: &Node, depth: usize, span: &Span) -> Result<()> {
    check_depth(depth, span)?;
    let mut inside = |child| charge(budget, child, depth + 1, span);
    let bytes = match &node.value {
        Value::Null => 0,
        Value::Text(text) => text.len(),
        Value::List(items) => items.iter().try_for_each(inside).map(|()| 0)?,
        Value::Map(entries) => {
            entries.iter().map(|it| inside(&it.node).map(|()| it.key.len())).sum::<Result<_>>()?
        }
    };
    *budget = budget.checked_sub(1 + bytes).ok_or_else(|| {
        let limit = format!("{MAX_GROWTH} times the file's size, or {} MiB", MAX_COPIED >> 20);
        Diagnostic::new(span.clone(), format!("aliases expand past the limit of {limit}"))
            .help("look for an anchor that multiplies another".to_owned())
    })?;
    Ok(())
}
