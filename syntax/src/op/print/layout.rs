//! Lines of at most 100 columns.

use opsmith_model::words::commas;

const WIDTH: usize = 100;
const INDENT: &str = "    ";

/// An argument or attr, printed.
pub(super) struct Item<'a> {
    pub doc: &'a str,
    pub text: String,
}

/// `a, b; c, d`, unless a doc comment needs a line of its own.
pub(super) fn flat(before: &[Item], after: &[Item]) -> Option<String> {
    let join = |items: &[Item]| commas(items.iter().map(|item| &item.text));
    before.iter().chain(after).all(|item| item.doc.is_empty()).then(|| match after {
        [] => join(before),
        _ => format!("{}; {}", join(before), join(after)),
    })
}

fn width(text: &str) -> usize {
    text.chars().count()
}

/// Text whose last line is still open.
#[derive(Default)]
pub(super) struct Page(Vec<String>);

impl Page {
    pub fn into_text(self) -> String {
        self.0.into_iter().map(|line| line + "\n").collect()
    }

    pub fn lines(&self) -> usize {
        self.0.len()
    }

    /// Leaves a blank line, except at the top.
    pub fn gap(&mut self) {
        if !self.0.is_empty() {
            self.0.push(String::new());
        }
    }

    pub fn push(&mut self, text: &str) {
        self.0.last_mut().into_iter().for_each(|line| line.push_str(text));
    }

    /// Takes back the end of the last line.
    pub fn unsay(&mut self, end: &str) {
        self.0.last_mut().into_iter().for_each(|line| line.truncate(line.len() - end.len()));
    }

    fn fits(&self, text: &str, room: usize) -> bool {
        self.0.last().map_or(0, |line| width(line)) + width(text) + room <= WIDTH
    }

    /// Adds to the last line, if that leaves `room` columns.
    pub fn append(&mut self, text: &str, room: usize) -> bool {
        let fits = self.fits(text, room);
        if fits {
            self.push(text);
        }
        fits
    }

    /// Continues on one indented line, if that leaves `room` columns.
    pub fn hang(&mut self, text: &str, room: usize) -> bool {
        let line = format!("{INDENT}{}", text.trim_start());
        let fits = width(&line) + room <= WIDTH;
        if fits {
            self.0.push(line);
        }
        fits
    }

    /// Starts a line of code. What does not fit continues further in, after a `\` inside a string.
    pub fn line(&mut self, depth: usize, code: &str) {
        let indent = INDENT.repeat(depth);
        if indent.len() + width(code) <= WIDTH {
            return self.0.push(indent + code);
        }
        let (mut quoted, mut escaped) = (false, false);
        for (index, word) in code.split(' ').enumerate() {
            let spaced = format!(" {word}");
            if index == 0 {
                self.0.push(format!("{indent}{word}"));
            } else if word.is_empty() || self.fits(&spaced, " \\".len()) {
                self.push(&spaced);
            } else {
                self.push(if quoted { " \\" } else { "" });
                self.0.push(format!("{indent}{INDENT}{word}"));
            }
            for c in word.chars() {
                quoted ^= c == '"' && !escaped;
                escaped = c == '\\' && !escaped;
            }
        }
    }

    fn doc(&mut self, depth: usize, text: &str) {
        for line in text.split(['\n', '\r']) {
            self.0.push(format!("{}/// {line}", INDENT.repeat(depth)).trim_end().into());
        }
    }

    /// An op's doc comment. The summary is wrapped; the description's lines may be Markdown's.
    pub fn summary(&mut self, summary: &str, description: &str) {
        if !(summary.is_empty() && description.is_empty()) {
            self.doc(0, "");
        }
        for word in summary.split_whitespace() {
            if !self.append(&format!(" {word}"), 0) {
                self.doc(0, word);
            }
        }
        if !description.is_empty() {
            self.doc(0, &format!("\n{description}"));
        }
    }

    /// A list in brackets, with a `;` between its two parts: on this line if that leaves `room`
    /// columns, or else with each part on a line, or else with each item on one.
    pub fn list(&mut self, [open, close]: [&str; 2], before: &[Item], after: &[Item], room: usize) {
        let whole = flat(before, after);
        let whole = whole.map(|flat| format!("{open}{flat}{close}"));
        if whole.is_some_and(|whole| self.append(&whole, room)) {
            return;
        }
        self.push(open);
        self.part(before, if after.is_empty() { "," } else { ";" });
        if before.is_empty() && !after.is_empty() {
            self.0.push(format!("{INDENT};"));
        }
        self.part(after, ",");
        self.0.push(close.into());
    }

    fn part(&mut self, items: &[Item], end: &str) {
        if items.is_empty() || flat(items, &[]).is_some_and(|it| self.hang(&(it + end), 0)) {
            return;
        }
        for (index, item) in items.iter().enumerate() {
            if !item.doc.is_empty() {
                self.doc(1, item.doc);
            }
            self.line(
                1,
                &format!("{}{}", item.text, if index + 1 < items.len() { "," } else { end }),
            );
        }
    }
}
