//! The forms that definitions are written in.

use opsmith_model::words::either;
use opsmith_syntax::Diagnostic;
use std::{fmt, path::Path};

/// A way to write definitions down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The inside of an `op!` block.
    Op,
    /// C++ with `REGISTER_OP` chains.
    RegisterOp,
    /// MLIR's ODS, in TableGen.
    Td,
    /// YAML.
    Yaml,
    /// TensorFlow's `OpList`, in protobuf's binary format.
    OpList,
    /// TensorFlow's `OpList`, in protobuf's text format.
    Pbtxt,
}

impl Form {
    /// Every form.
    pub const ALL: [Self; 6] =
        [Self::Op, Self::RegisterOp, Self::Td, Self::Yaml, Self::OpList, Self::Pbtxt];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Op => "op",
            Self::RegisterOp => "register-op",
            Self::Td => "td",
            Self::Yaml => "yaml",
            Self::OpList => "oplist",
            Self::Pbtxt => "pbtxt",
        }
    }

    /// The suffixes of its files, the usual one first.
    pub fn suffixes(self) -> &'static [&'static str] {
        match self {
            Self::Op => &["op"],
            Self::RegisterOp => &["cc", "cpp", "h"],
            Self::Td => &["td"],
            Self::Yaml => &["yaml", "yml"],
            Self::OpList => &["pb"],
            Self::Pbtxt => &["pbtxt"],
        }
    }

    /// The form that a file's suffix stands for.
    pub fn of(path: &Path) -> Result<Self, Diagnostic> {
        let suffix = path.extension().unwrap_or_default();
        let matches =
            |form: &Self| form.suffixes().iter().any(|it| suffix.eq_ignore_ascii_case(it));
        Self::ALL.into_iter().find(matches).ok_or_else(|| {
            let known = Self::ALL.iter().flat_map(|it| it.suffixes()).map(|it| format!(".{it}"));
            Diagnostic::general(format!("cannot tell the form of {}", path.display()))
                .help(format!("a file of definitions ends in {}", either(known)))
        })
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
