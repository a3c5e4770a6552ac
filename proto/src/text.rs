//! The protobuf text format.

use crate::{Message, Unread};
use miette::Diagnostic;
use opsmith_model::Error;
use opsmith_model::input::{line_and_column, tidy};
use prost_reflect::{DescriptorPool, DynamicMessage, Kind, MessageDescriptor, Value};
use std::fmt::{self, Write};
use std::{borrow::Cow, ops::Range, sync::LazyLock};

/// How deeply messages may nest in text.
const MAX_DEPTH: usize = 64;

static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let bytes = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.pb"));
    DescriptorPool::decode(&bytes[..]).expect("the build script wrote valid descriptors")
});

fn descriptor<M: Message>() -> MessageDescriptor {
    POOL.get_message_by_name(&M::full_name()).expect("`M` is a message of this crate")
}

/// A fault in text format.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextError {
    /// What is wrong.
    pub message: String,
    /// The bytes at fault, in the [tidy] text.
    pub range: Range<usize>,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
}

impl TextError {
    fn new(text: &str, range: Range<usize>, message: impl fmt::Display) -> Self {
        let (line, column) = line_and_column(text, range.start);
        Self { message: message.to_string(), range, line, column }
    }
}

impl fmt::Display for TextError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for TextError {}

impl From<TextError> for Error {
    fn from(error: TextError) -> Self {
        Self::invalid(error)
    }
}

/// Reads the text format.
pub fn parse_text<M: Message>(text: &str) -> Result<M, TextError> {
    let text = tidy(text);
    let text = &*without_unread(&text);
    // The parser recurses with no limit of its own.
    if let Some((at, ..)) = brackets(text).find(|&(_, depth, _)| depth == MAX_DEPTH) {
        let message = format_args!("nesting is past the limit of {MAX_DEPTH} levels");
        return Err(TextError::new(text, at..at + 1, message));
    }
    let end = text.trim_end().len();
    let parsed = DynamicMessage::parse_text_format(descriptor::<M>(), text).map_err(|error| {
        let label = error.labels().and_then(|mut labels| labels.next());
        TextError::new(
            text,
            label.map_or(end..end, |it| it.offset()..it.offset() + it.len()),
            error,
        )
    })?;
    parsed.transcode_to().map_err(|error| TextError::new(text, end..end, error))
}

/// Each bracket of a message: its position, how many others enclose it, and whether it opens.
fn brackets(text: &str) -> impl Iterator<Item = (usize, usize, bool)> {
    let (mut bytes, mut depth) = (text.bytes().enumerate(), 0usize);
    std::iter::from_fn(move || {
        loop {
            match bytes.next()? {
                (at, b'{' | b'<') => {
                    depth += 1;
                    return Some((at, depth - 1, true));
                }
                (at, b'}' | b'>') => {
                    depth = depth.saturating_sub(1);
                    return Some((at, depth, false));
                }
                (_, b'#') => _ = bytes.find(|&(_, byte)| byte == b'\n'),
                (_, quote @ (b'"' | b'\'')) => {
                    while bytes.find(|&(_, it)| it == quote || it == b'\\')?.1 == b'\\' {
                        bytes.next();
                    }
                }
                _ => {}
            }
        }
    })
}

/// Blanks what is inside each field of type [`Unread`], and keeps all else in its place.
fn without_unread(text: &str) -> Cow<'_, str> {
    let unread = Kind::Message(descriptor::<Unread>());
    let fields = POOL.all_messages().flat_map(|message| message.fields().collect::<Vec<_>>());
    let fields: Vec<_> = fields.filter(|field| field.kind() == unread).collect();
    let (mut blanked, mut brackets) = (Cow::Borrowed(text), brackets(text));
    while let Some((start, depth, opens)) = brackets.next() {
        let before = text[..start].trim_end_matches(|c: char| c == ':' || c.is_whitespace());
        if opens
            && fields.iter().any(|field| before.ends_with(field.name()))
            && let Some((end, ..)) = brackets.find(|bracket| bracket.1 == depth)
        {
            let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
            let blanks: String = text[start + 1..end].bytes().map(blank).collect();
            blanked.to_mut().replace_range(start + 1..end, &blanks);
        }
    }
    blanked
}

/// Writes the text format as TensorFlow lays it out: a field a line, maps in key order.
///
/// # Panics
///
/// If messages nest more than 100 deep, which no decoded or parsed one does.
pub fn to_text<M: Message>(message: &M) -> String {
    let mut dynamic = DynamicMessage::new(descriptor::<M>());
    dynamic.transcode_from(message).expect("the message is within the nesting limit");
    let mut printer = Printer::default();
    printer.fields(&dynamic);
    printer.text
}

/// Like [`to_text`], on one line.
pub fn to_line(message: &impl Message) -> String {
    to_text(message).lines().map(str::trim_start).collect::<Vec<_>>().join(" ")
}

/// prost-reflect's own printer writes maps in hash order, which differs from run to run.
#[derive(Default)]
struct Printer {
    text: String,
    indent: usize,
}

impl Printer {
    fn line(&mut self, line: fmt::Arguments<'_>) {
        _ = writeln!(self.text, "{:1$}{line}", "", self.indent);
    }

    fn block(&mut self, name: &str, inside: impl FnOnce(&mut Self)) {
        self.line(format_args!("{name} {{"));
        self.indent += 2;
        inside(self);
        self.indent -= 2;
        self.line(format_args!("}}"));
    }

    fn fields(&mut self, message: &DynamicMessage) {
        for (field, value) in message.fields() {
            self.field(field.name(), &field.kind(), value);
        }
    }

    fn field(&mut self, name: &str, kind: &Kind, value: &Value) {
        match (value, kind) {
            (Value::List(items), _) => items.iter().for_each(|item| self.field(name, kind, item)),
            (Value::Map(map), Kind::Message(entry)) => {
                let mut entries: Vec<_> = map.iter().collect();
                entries.sort_by_key(|&(key, _)| key);
                for (key, value) in entries {
                    self.block(name, |this| {
                        this.field("key", &entry.map_entry_key_field().kind(), &key.clone().into());
                        this.field("value", &entry.map_entry_value_field().kind(), value);
                    });
                }
            }
            (Value::Message(message), _) => self.block(name, |this| this.fields(message)),
            (&Value::EnumNumber(number), Kind::Enum(names)) => match names.get_value(number) {
                Some(known) => self.line(format_args!("{name}: {}", known.name())),
                None => self.line(format_args!("{name}: {number}")),
            },
            (Value::F32(real), _) => self.line(format_args!("{name}: {real:?}")),
            (Value::F64(real), _) => self.line(format_args!("{name}: {real:?}")),
            _ => self.line(format_args!("{name}: {value}")),
        }
    }
}
