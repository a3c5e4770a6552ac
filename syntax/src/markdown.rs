//! Users' prose as Markdown. It stays text: no doctest, link or HTML comes of it.

const FENCE: &str = "```";
const CODE_INDENT: usize = 4;
/// The most digits that number a list item, as in CommonMark.
const MARKER_DIGITS: usize = 9;

/// A name as inline code.
pub fn code(name: &str) -> String {
    format!("`{}`", printable(name).replace(['`', '\n'], " "))
}

/// Lines as a block that is shown, and that rustdoc does not run.
pub fn block<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let text = printable(&lines.into_iter().collect::<Vec<_>>().join("\n"));
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(FENCE.len().max(longest + 1));
    format!("{fence}text\n{}\n{fence}\n", text.trim_matches('\n'))
}

/// Prose as one harmless line of Markdown.
pub fn line(prose: &str) -> String {
    let text = printable(prose).split_whitespace().collect::<Vec<_>>().join(" ");
    let mut escaped = String::new();
    let mut rest = text.as_str();
    while let Some(c) = rest.chars().next() {
        let code_end = (c == '`').then(|| rest[1..].find('`')).flatten();
        let code_end = code_end.filter(|&end| end > 0 && !rest[end + 2..].starts_with('`'));
        let len = if let Some(end) = code_end {
            escaped += &rest[..end + 2];
            end + 2
        } else if rest.starts_with("http://") || rest.starts_with("https://") {
            let url = rest.split([' ', ')', ']', '<', '>', '`']).next().unwrap_or(rest);
            let url = url.trim_end_matches(['.', ',']);
            escaped += &format!("<{url}>");
            url.len()
        } else {
            escaped.extend("\\`[]<>~#|".contains(c).then_some('\\').into_iter().chain([c]));
            c.len_utf8()
        };
        rest = &rest[len..];
    }
    escaped
}

/// Prose as harmless Markdown that keeps its paragraphs, lists and blocks of code.
pub fn paragraphs(prose: &str) -> String {
    let text = printable(prose);
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let margin = text.lines().filter(|it| !it.trim().is_empty()).map(indent).min().unwrap_or(0);
    let mut lines = text.lines().map(|line| line.get(margin..).unwrap_or("").trim_end()).peekable();
    let mut markdown = String::new();
    // The width of the marker of the list item that is open.
    let mut hanging = 0;
    while let Some(next) = lines.next() {
        let starts_paragraph = markdown.is_empty() || markdown.ends_with("\n\n");
        let fence = [FENCE, "~~~"].into_iter().find(|fence| {
            next.trim_start().starts_with(fence)
                && !next.trim_start_matches([' ', '`']).contains('`')
        });
        if let Some(fence) = fence {
            markdown += &block(lines.by_ref().take_while(|it| !it.trim_start().starts_with(fence)));
            hanging = 0;
        } else if starts_paragraph && indent(next) >= CODE_INDENT {
            let more = std::iter::from_fn(|| {
                lines.next_if(|it| it.is_empty() || indent(it) >= CODE_INDENT)
            });
            markdown += &block(
                [next].into_iter().chain(more).map(|it| it.get(CODE_INDENT..).unwrap_or("")),
            );
            markdown += "\n";
        } else {
            let text = line(next);
            let marker = list_marker(&text);
            hanging = if text.is_empty() { 0 } else { marker.unwrap_or(hanging) };
            markdown += &format!("{:1$}{text}\n", "", if marker.is_some() { 0 } else { hanging });
        }
    }
    markdown.trim().into()
}

fn list_marker(line: &str) -> Option<usize> {
    let (marker, _) = line.split_once(' ')?;
    let is_number = |it: &str| {
        (1..=MARKER_DIGITS).contains(&it.len()) && it.bytes().all(|byte| byte.is_ascii_digit())
    };
    let is_marker =
        matches!(marker, "-" | "*" | "+") || marker.strip_suffix(['.', ')']).is_some_and(is_number);
    is_marker.then_some(marker.len() + 1)
}

/// Text without the control and direction characters that Rust refuses in a comment.
fn printable(text: &str) -> String {
    let is_refused = |c: char| {
        (c.is_control() && c != '\n')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace('\t', "    ").replace(is_refused, "")
}

#[test]
fn a_long_number_starts_no_list() {
    assert_eq!(paragraphs("12. a\nb"), "12. a\n    b");
    let prose = format!("{}. a\nb", "1".repeat(70_000));
    assert_eq!(paragraphs(&prose), prose);
}
