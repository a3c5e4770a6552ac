//! TensorFlow's SavedModel: a folder with a graph, its signatures and a checkpoint.

mod prune;
mod references;
mod restore;
mod signature;

pub(crate) use signature::Endpoints;

use crate::graph::MAX_FILE_BYTES;
use crate::graph_def::INITIAL_VALUE;
use crate::{Graph, OpId, Registry};
use opsmith_model::words::{commas, hint};
use opsmith_model::{AttrValue, DType, Error, Result, Shape, Tensor, bail, ensure, input};
use opsmith_proto::{Checkpoint, MetaGraphDef, SignatureDef, decode, parse_text};
use std::mem;
use std::path::{Path, PathBuf};

/// The signature that names the op which fills lookup tables. It is not for users to call.
const INIT_SIGNATURE: &str = "__saved_model_init_op";

/// The collections in which TensorFlow 1 names that op.
const INIT_COLLECTIONS: [&str; 2] = ["saved_model_main_op", "legacy_init_op"];

/// A SavedModel, before it is made a [`Graph`]. [`Graph::read`] loads its default signature.
///
/// ```no_run
/// # use opsmith_ir::{Registry, SavedModel};
/// # let registry = Registry::default();
/// let graph = SavedModel::open("model")?.load("encode", &registry)?;
/// let (tokens, state) = (graph.input::<i32>("tokens")?, graph.output::<f32>("state")?);
/// # Ok::<(), opsmith_ir::Error>(())
/// ```
pub struct SavedModel {
    folder: PathBuf,
    file: PathBuf,
    meta: MetaGraphDef,
}

impl SavedModel {
    /// Reads the folder's `saved_model.pb` or `saved_model.pbtxt`. Of several graphs in it, this
    /// takes the one whose only tag is `serve`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref().to_owned();
        let files = ["saved_model.pb", "saved_model.pbtxt"].map(|name| folder.join(name));
        let Some(file) = files.into_iter().find(|file| file.is_file()) else {
            bail!("{} is not a SavedModel: it holds no saved_model.pb", folder.display());
        };
        let meta = serving_graph(&file).map_err(|error| error.within(file.display()))?;
        Ok(Self { folder, file, meta })
    }

    /// The names of the signatures, in order.
    pub fn signatures(&self) -> impl Iterator<Item = &str> {
        self.meta.signature_def.keys().map(String::as_str).filter(|name| !name.starts_with("__"))
    }

    /// `serving_default`, unless the only signature has another name.
    pub fn default_signature(&self) -> &str {
        match self.signatures().collect::<Vec<_>>()[..] {
            [only] => only,
            _ => "serving_default",
        }
    }

    /// The nodes and variables that one signature needs. Its keys name the graph's
    /// [inputs](Graph::input) and [outputs](Graph::output).
    pub fn load(mut self, signature: &str, registry: &Registry) -> Result<Graph> {
        let Some(found) = self.meta.signature_def.remove(signature) else {
            let (known, hint) = (commas(self.signatures()), hint(signature, self.signatures()));
            let known = if known.is_empty() { "none" } else { &known };
            bail!("{} has no signature `{signature}`; it has {known}{hint}", self.folder.display());
        };
        self.into_graph(found, registry)
    }

    /// All signatures in one graph, where they share their variables. An input or output is called
    /// `signature/key`.
    pub fn load_all(self, registry: &Registry) -> Result<Graph> {
        let mut all = SignatureDef::default();
        for name in self.signatures() {
            let one = self.meta.signature_def[name].clone();
            let scoped = |key| format!("{name}/{key}");
            all.inputs.extend(one.inputs.into_iter().map(|(key, it)| (scoped(key), it)));
            all.outputs.extend(one.outputs.into_iter().map(|(key, it)| (scoped(key), it)));
            all.defaults.extend(one.defaults.into_iter().map(|(key, it)| (scoped(key), it)));
        }
        self.into_graph(all, registry)
    }

    fn into_graph(mut self, signature: SignatureDef, registry: &Registry) -> Result<Graph> {
        let mut graph_def = self.meta.graph_def.take().unwrap_or_default();
        let in_file = |error: Error| error.within(self.file.display());
        let restore_op = self.meta.saver_def.as_ref().map(|saver| &*saver.restore_op_name);
        let restored = restore_op.map(|name| restore::entries(&graph_def, name));
        let restored = restored.transpose().map_err(in_file)?;

        let tensors = signature.inputs.values().chain(signature.outputs.values());
        prune::keep(&mut graph_def, tensors.map(|it| &*it.name), self.init_op());
        let (endpoints, renamed) =
            signature::name(&mut graph_def.node, signature).map_err(in_file)?;
        graph_def.node = references::to_resources(mem::take(&mut graph_def.node));
        let mut graph = Graph::from_graph_def(graph_def, registry).map_err(in_file)?;
        graph.carried.endpoints = endpoints;

        let Some(restored) = restored else { return Ok(graph) };
        let mut checkpoint = Checkpoint::open(self.folder.join("variables").join("variables"))?;
        for (name, entry) in restored {
            if let Some(variable) = graph.find_op(renamed.get(&name).unwrap_or(&name)) {
                let value = checkpoint.read(entry.key.as_ref(), &entry.part)?;
                initialize(&mut graph, variable, value).map_err(in_file)?;
            }
        }
        checkpoint.verify_rest().map(|()| graph)
    }

    fn init_op(&self) -> Option<&str> {
        let MetaGraphDef { signature_def, collection_def, .. } = &self.meta;
        let signed = signature_def.get(INIT_SIGNATURE).and_then(|it| it.outputs.values().next());
        let listed = |name| collection_def.get(name)?.node_list.as_ref()?.value.first();
        let name = signed.map(|it| &it.name).or(INIT_COLLECTIONS.into_iter().find_map(listed));
        name.map(String::as_str)
    }
}

fn serving_graph(file: &Path) -> Result<MetaGraphDef> {
    let model: opsmith_proto::SavedModel = match file.extension().is_some_and(|it| it == "pb") {
        true => decode(input::read(file, MAX_FILE_BYTES)?.into())?,
        false => parse_text(&input::read_text(file, MAX_FILE_BYTES)?)?,
    };
    let mut graphs = model.meta_graphs;
    ensure!(!graphs.is_empty(), "it holds no graph");
    if graphs.len() > 1 {
        graphs.retain(|it| it.meta_info_def.as_ref().is_some_and(|info| info.tags == ["serve"]));
    }
    graphs.pop().ok_or_else(|| Error::invalid("none of its graphs has just the tag `serve`"))
}

fn initialize(graph: &mut Graph, variable: OpId, value: Tensor) -> Result<()> {
    let op = graph.op(variable)?;
    let (dtype, shape): (DType, &Shape) = (value.dtype(), &Shape::of(value.shape()));
    let fits = match (op.stored_attrs().get("dtype"), op.stored_attrs().get("shape")) {
        (Some(AttrValue::Type(own)), Some(AttrValue::Shape(sizes))) => {
            *own == dtype && sizes.admits(value.shape())
        }
        _ => false,
    };
    ensure!(fits, "{op}: the checkpoint's {dtype}{shape} does not suit this variable");
    graph.attrs_mut(variable)?.set(INITIAL_VALUE, AttrValue::Tensor(Box::new(value)));
    Ok(())
}
