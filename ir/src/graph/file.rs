//! The files that hold a program.

use super::Graph;
use crate::saved_model::Endpoints;
use crate::{Attrs, Registry, SavedModel};
use opsmith_model::{Error, Result, bail, input};
use opsmith_proto::{FunctionDefLibrary, VersionDef, encode, parse_text, to_text};
use std::{fs, path::Path};

/// The GraphDef version of TensorFlow 2.22.1, whose op definitions the built-in ones follow.
const PRODUCER: i32 = 2474;

/// The largest file of a program.
pub(crate) const MAX_FILE_BYTES: u64 = 8 << 30;

/// The parts of a file that a graph keeps only to write them back.
#[derive(Clone, Default)]
pub(crate) struct Carried {
    /// What no function of the graph can hold, such as a function that is generic over dtypes.
    pub library: Option<FunctionDefLibrary>,
    pub versions: Option<VersionDef>,
    /// The other attrs of an MLIR module.
    pub attrs: Attrs,
    /// The `{-# ... #-}` sections of MLIR text.
    pub metadata: String,
    /// The keys of a SavedModel's signature.
    pub endpoints: Endpoints,
    /// Why a GraphDef's `Switch` and `Merge` nodes are still there.
    pub unraised: Option<Error>,
}

impl Carried {
    pub fn versions(&self) -> VersionDef {
        self.versions.clone().unwrap_or(VersionDef { producer: PRODUCER, ..VersionDef::default() })
    }
}

/// A way to store a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A binary GraphDef: `.pb`.
    GraphDef,
    /// A GraphDef as protobuf text: `.pbtxt`.
    GraphDefText,
    /// MLIR text: `.mlir`.
    Mlir,
}

impl Format {
    /// The format that a file's suffix stands for.
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().and_then(|it| it.to_str()).map(str::to_lowercase).as_deref() {
            Some("pb") => Ok(Self::GraphDef),
            Some("pbtxt") => Ok(Self::GraphDefText),
            Some("mlir") => Ok(Self::Mlir),
            _ => bail!("a program's name must end in .pb, .pbtxt or .mlir"),
        }
    }
}

impl Graph {
    /// Reads a program in the [`Format`] that its suffix stands for, or the default signature of
    /// the [`SavedModel`] in a folder.
    ///
    /// An op that is unknown or invalid is kept, for [`Graph::verify`] to report with all others.
    pub fn read(path: impl AsRef<Path>, registry: &Registry) -> Result<Self> {
        let path = path.as_ref();
        if path.is_dir() {
            let model = SavedModel::open(path)?;
            let signature = model.default_signature().to_owned();
            return model.load(&signature, registry);
        }
        let text = || input::read_text(path, MAX_FILE_BYTES);
        let format = || fs::metadata(path).map_err(Error::invalid).and_then(|_| Format::of(path));
        let read = || match format()? {
            Format::GraphDef => {
                Self::decode_graph_def(input::read(path, MAX_FILE_BYTES)?.into(), registry)
            }
            Format::GraphDefText => Self::from_graph_def(parse_text(&text()?)?, registry),
            Format::Mlir => Self::from_mlir(&text()?, registry),
        };
        let is_in_folder = path.file_stem().is_some_and(|stem| stem == "saved_model");
        read().map_err(|error| match error.within(path.display()) {
            error if is_in_folder => {
                Error::invalid(format_args!("{error}\nfor a SavedModel, name the folder instead"))
            }
            error => error,
        })
    }

    /// The content of a file that holds the graph.
    pub fn encode(&self, format: Format) -> Result<Vec<u8>> {
        Ok(match format {
            Format::GraphDef => encode(&self.to_graph_def()?),
            Format::GraphDefText => to_text(&self.to_graph_def()?).into(),
            Format::Mlir => self.to_mlir()?.into(),
        })
    }

    /// The graph as a binary GraphDef, the content of a `.pb` file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.encode(Format::GraphDef)
    }
}
