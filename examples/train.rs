//! Trains a small convolutional network to tell made-up images of stripes apart.
//!
//! Given a folder, it also writes the graph, the first weights and each batch there, and each
//! step's loss, so that another runtime can repeat the run.

use opsmith::ir::Format;
use opsmith::passes::{Cse, Decompose, Pass, PassContext};
use opsmith::{Dyn, Graph, Registry, Runtime, Tensor, Value, gradients, npy, of, op, tf};
use std::{env, error::Error, fs, path::PathBuf};

const STEPS: usize = 40;
const BATCH: usize = 32;
const SIDE: usize = 28;
const CLASSES: usize = 10;
const RATE: f32 = 0.1;
const WEIGHTS: [(&str, &[usize]); 6] = [
    ("filter1", &[3, 3, 1, 16]),
    ("bias1", &[16]),
    ("filter2", &[3, 3, 16, 32]),
    ("bias2", &[32]),
    ("dense", &[SIDE * SIDE / 16 * 32, CLASSES]),
    ("bias3", &[CLASSES]),
];

op! {
    dialect nn;

    /// A convolution, a rectifier, and pooling that halves each side.
    Stage(x: f32, filter: f32, bias: f32) -> (y: f32) {
        let features = Conv2D(x, filter; strides = [1, 1, 1, 1], padding = "SAME") + bias;
        MaxPool(Relu(features); ksize = [1, 2, 2, 1], strides = [1, 2, 2, 1], padding = "VALID")
    }

    /// The mean cross-entropy of a dense layer.
    Loss(x: f32[n, ..s], dense: f32, bias: f32, labels: i32[n]) -> (loss: f32[]) {
        let logits = MatMul(Reshape(x, [n, size(s)]), dense) + bias;
        Mean(SparseSoftmaxCrossEntropyWithLogits(logits, labels)[0], 0)
    }

    /// One step of gradient descent.
    Descend(weights: f32, gradient: f32; rate: float) -> (updated: f32) { weights - rate * gradient }
}

/// Noisy stripes, whose class is their direction.
fn batch(random: &mut fastrand::Rng) -> opsmith::Result<(Tensor<f32>, Tensor<i32>)> {
    let labels = Tensor::from_fn([BATCH], |_| random.i32(0..CLASSES as i32))?;
    let images = Tensor::from_fn([BATCH, SIDE, SIDE, 1], |at| {
        let angle =
            labels.data()[at / (SIDE * SIDE)] as f32 * std::f32::consts::PI / CLASSES as f32;
        let (row, column) = ((at / SIDE % SIDE) as f32, (at % SIDE) as f32);
        (row * angle.sin() + column * angle.cos()).sin() + 4.0 * (random.f32() - 0.5)
    })?;
    Ok((images, labels))
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut graph = Graph::new();
    let g = &mut graph;
    let side = SIDE as i64;
    let images =
        tf::placeholder(of::<f32>()).shape([-1, side, side, 1]).build(&mut g.named("images"))?;
    let labels = tf::placeholder(of::<i32>()).shape([-1]).build(&mut g.named("labels"))?;
    let mut w = Vec::new();
    for (name, sizes) in WEIGHTS {
        w.push(
            tf::placeholder(of::<f32>())
                .shape(opsmith::Shape::of(sizes))
                .build(&mut g.named(name))?,
        );
    }
    let features = nn::stage(images, w[0], w[1]).build(g)?;
    let features = nn::stage(features, w[2], w[3]).build(g)?;
    let loss = nn::loss(features, w[4], w[5], labels).build(&mut g.named("loss"))?;

    let mut fetches: Vec<Value<Dyn>> = vec![loss.into_dyn()];
    for ((name, _), (&weights, gradient)) in
        WEIGHTS.iter().zip(w.iter().zip(gradients(g, loss, w.clone())?))
    {
        fetches.push(
            nn::descend(weights, gradient, RATE)
                .build(&mut g.named(format!("new/{name}")))?
                .into_dyn(),
        );
    }

    let mut random = fastrand::Rng::with_seed(1);
    let mut weights = Vec::new();
    for (_, sizes) in WEIGHTS {
        let inputs: usize = sizes.iter().rev().skip(1).product();
        let spread = if sizes.len() == 1 { 0.0 } else { (6.0 / inputs as f32).sqrt() };
        weights.push(Tensor::from_fn(sizes, |_| spread * (random.f32() - 0.5))?);
    }
    let (mut record, mut losses) = (Vec::new(), Vec::new());
    record.extend(
        WEIGHTS
            .iter()
            .zip(&weights)
            .map(|((name, _), it)| (name.to_string(), it.clone().into_dyn())),
    );

    let session = Runtime::new().session(graph);
    for step in 0..STEPS {
        let (x, y) = batch(&mut random)?;
        let run = session.feed(images, &x).feed(labels, &y);
        let run = w.iter().zip(&weights).fold(run, |run, (&value, tensor)| run.feed(value, tensor));
        weights =
            run.fetch_all(&fetches)?.into_iter().map(Tensor::typed).collect::<Result<_, _>>()?;
        losses.push(weights.remove(0).data()[0]);
        println!("step {step:2}: loss {:.4}", losses[step]);
        record.extend([
            (format!("images{step}"), x.into_dyn()),
            (format!("labels{step}"), y.into_dyn()),
        ]);
    }

    if let Some(folder) = env::args_os().nth(1).map(PathBuf::from) {
        record.push(("losses".into(), Tensor::vector(losses).into_dyn()));
        npy::write_npz(fs::File::create(folder.join("run.npz"))?, record)?;
        let registry = Registry::default();
        let context = PassContext::new(&registry);
        let stock = Cse.run(&Decompose.run(session.graph(), &context)?, &context)?;
        fs::write(folder.join("step.pb"), stock.encode(Format::GraphDef)?)?;
    }
    Ok(())
}
