//! TensorFlow's GraphDef, read and written.

mod export;
mod import;

use crate::{Graph, Registry};
use opsmith_model::{Error, Result, bail};
use opsmith_proto::{FunctionDefLibrary, GraphDef, VersionDef};
use std::path::Path;

/// The parts of a GraphDef that a graph keeps only to write them back.
#[derive(Clone, Default)]
pub(crate) struct Carried {
    library: Option<FunctionDefLibrary>,
    versions: Option<VersionDef>,
}

impl Graph {
    /// Reads a GraphDef file: binary if it ends in `.pb`, text if in `.pbtxt`.
    ///
    /// An op that is unknown or invalid is kept, for [`Graph::verify`] to report with all others.
    pub fn read(path: impl AsRef<Path>, registry: &Registry) -> Result<Self> {
        let path = path.as_ref();
        let read = || {
            let graph_def: GraphDef = match path.extension().and_then(|suffix| suffix.to_str()) {
                Some("pb") => {
                    opsmith_proto::decode(std::fs::read(path).map_err(Error::invalid)?.into())?
                }
                Some("pbtxt") => opsmith_proto::parse_text(
                    &std::fs::read_to_string(path).map_err(Error::invalid)?,
                )?,
                _ => bail!("a program's name must end in .pb or .pbtxt"),
            };
            Self::from_graph_def(graph_def, registry)
        };
        read().map_err(|error| error.within(path.display()))
    }

    /// The graph as a binary GraphDef, the content of a `.pb` file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.to_graph_def().map(|graph_def| opsmith_proto::encode(&graph_def))
    }
}
