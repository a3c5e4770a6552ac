//! The built-in ops in uses that chance seldom draws, each as the body of a composite op of `a`, `b`
//! and `c`. `opsmith-check` tests each op on its own.

use super::check;
use opsmith::ir::Definition;
use opsmith::{Context, Registry, tf};
use opsmith_syntax::{Source, op};

/// Checks each line of `bodies`, on inputs of these shapes.
#[track_caller]
fn check_each(shapes: &[&[usize]], order: usize, bodies: &str) {
    let inputs = ["a: f64", "b: f64", "c: f64"][..shapes.len()].join(", ");
    let fault = |body: &str| {
        let text = format!("dialect lab; F({inputs}) -> (y: f64) {{ Identity({{ {body} }}) }}");
        let def = op::read(&Source::new("test.op", &text)).unwrap().remove(0).def;
        let mut registry = Registry::of(&[&tf::DIALECT]).unwrap();
        registry.define(Definition::new(def, None).unwrap()).unwrap();
        let checked = check(shapes, order, |graph, inputs| {
            let call =
                inputs.iter().fold(registry.resolve("F")?.call(), |call, &it| call.operand(it));
            let y = graph.apply(call)?.into_vec()[0];
            graph.typed(y)
        });
        checked.err().map(|error| format!("{}: {error}", body.trim()))
    };
    let faults: Vec<_> = bodies.lines().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn arithmetic_with_broadcasts() {
    check_each(
        &[&[2, 3, 2], &[3], &[]],
        2,
        "\
        BiasAdd(a, b; data_format = \"NCHW\") * c
        BiasAddGrad(a * c) * b[0]
        ClipByValue(a, c / 2, c)
        if a > 0.5 { a * c } else { b[1] }
        Select([true, false], a, a * c)
        AddN([b, b * b, b]) + Fill([3], c)
        OneHot([0, 2], 3, c, c * c)
        Range(c, c + 2.5, 1 + c / 100)
        BroadcastTo(b, [2, 3])",
    );
}

#[test]
fn reductions() {
    for name in ["Sum", "Mean", "Prod", "Max", "Min"] {
        let bodies = format!("{name}(a, 1)\n{name}(a, [-1, 0]; keep_dims = true)\n{name}(a, [])");
        check_each(&[&[2, 3, 2]], 2, &bodies);
    }
    for name in ["Sum", "Prod", "Max", "Min"] {
        let bodies =
            format!("Segment{name}(a, [0, 0, 2, 2])\nUnsortedSegment{name}(a, [1, -1, 0, 1], 2)");
        check_each(&[&[4, 2]], 2, &bodies);
    }
    check_each(
        &[&[3, 4]],
        2,
        "\
        SegmentMean(a, [0, 2, 2])
        SparseSegmentSum(a, [2, 0, 2], [0, 0, 1])
        SparseSegmentMean(a, [2, 0, 2], [0, 0, 2])
        SparseSegmentSqrtN(a, [2, 0, 2], [0, 0, 1])
        Cumsum(a, 1; exclusive = true)
        CumulativeLogsumexp(a, 1) * CumulativeLogsumexp(a, 0; reverse = true)
        Cumprod(a, 0; reverse = true)
        Cumprod(a, -1; exclusive = true)
        TopKV2(a, 2)[0]
        Unique(a[0])[0]
        Bincount([1, 3, 1, 0], 3, a[1])
        DenseBincount([[1, 3, 1, 0], [0, 0, 2, 2], [1, 1, 1, 1]], 3, a)
        SoftmaxCrossEntropyWithLogits(a, Softmax(a * a))[0]
        SparseSoftmaxCrossEntropyWithLogits(a, [0, 3, 1])[0]",
    );
}

#[test]
fn products() {
    check_each(
        &[&[3, 3], &[2, 3, 3]],
        2,
        "\
        MatMul(a, b[0]) * MatMul(a, b[1]; transpose_a = true, transpose_b = true)
        MatMul(a, b[0]; transpose_a = true) * MatMul(a, b[1]; transpose_b = true)
        BatchMatMulV2(a, b; adj_x = true) * BatchMatMulV3(b, a; adj_y = true, Tout = f64)
        BatchMatMul(b, b * a; adj_x = true, adj_y = true)
        Einsum([a, b]; equation = \"ij,bkj->kb\")
        Einsum([a, b]; equation = \"ii,...ij->j...\")
        Einsum([b, a]; equation = \"i...j,j...->...i\")
        Einsum([b]; equation = \"bii->i\") * a",
    );
}

#[test]
fn layout_and_indexing() {
    check_each(
        &[&[2, 3, 4], &[2, 4]],
        2,
        "\
        Transpose(Reshape(a, [4, 3, 2]), [1, 2, 0]) + Squeeze(ExpandDims(b, 0))
        Tile(ReverseV2(b, [1]), [2, 3])
        ConcatV2([a, ExpandDims(b, 1), a], -2) * Concat(0, [b, b])[3]
        Pack([b, Unpack(a; num = 3, axis = 1)[2]]; axis = -1)
        Split(2, a; num_split = 2)[1] * SplitV(b, [2, -1], 1; num_split = 2)[0][1]
        Slice(a, [0, 1, 1], [1, -1, 2])
        StridedSlice(a, [1, 0, 3], [2, 0, 0], [1, 1, -2]; end_mask = 2, shrink_axis_mask = 1)
        TensorStridedSliceUpdate(a, [0, 1], [2, 2], [1, 1], b; shrink_axis_mask = 2)
        Pad(b, [[1, 0], [0, 2]]) + PadV2(b, [[0, 1], [1, 1]], a[0][0][0])
        MirrorPad(b, [[1, 0], [2, 3]]; mode = \"REFLECT\")
        BatchToSpaceND(SpaceToBatchND(a, [2], [[1, 0]]) * b[0], [2], [[0, 1]])
        DepthToSpace(SpaceToDepth(Reshape(a, [1, 2, 4, 3]); block_size = 2); block_size = 2)
        Gather(a, [[1, 1], [0, 1]]) * GatherV2(b, 1, 0)
        GatherV2(a, [[3, 0], [1, 1]], -1; batch_dims = 1)
        GatherNd(a, [[1, 2], [1, 2]]) + ScatterNd([[1], [1]], b, [2, 4])
        TensorScatterUpdate(a, [[1, 2], [0, 0]], b) * TensorScatterAdd(a, [[1, 2], [1, 2]], b)
        TensorScatterSub(a, [[1, 2], [0, 0]], b) * TensorScatterMax(a, [[1, 2], [1, 2]], b)
        TensorScatterMin(a, [[1, 2], [0, 1]], b) * MatrixBandPart(a, 1, 0)
        Roll(a, 1, 2) * ReverseSequence(a, [2, 3]; seq_dim = 1)
        DynamicStitch([[1], [0, 2]], DynamicPartition(a[1], [1, 0, 1]; num_partitions = 2))
        DynamicStitch([[1, 3], [3, 0]], [b, a[1][0] * b])
        Diag(b[0]) * MatrixDiagV3(b[1], 0, -1, -1, b[0][0])
        MatrixSetDiagV3(a, MatrixDiagPartV3(a * a, 1, 0), 0)
        SparseToDense([4, 0, 2, 1], [6], b[0], b[1][1]; validate_indices = false)",
    );
}

#[test]
fn images() {
    check_each(&[&[2, 5, 4, 2], &[2, 3, 2, 2]], 2, "\
        Conv2D(a, b / 4; strides = [1, 2, 1, 1], padding = \"SAME\")
        DepthwiseConv2dNative(a, b; strides = [1, 1, 1, 1], padding = \"VALID\")
        Conv3D(ExpandDims(a, 0), ExpandDims(b / 4, 0); strides = [1, 1, 2, 1, 1], padding = \"SAME\")
        AvgPool(a * b[0][0][0]; ksize = [1, 2, 3, 1], strides = [1, 2, 2, 1], padding = \"SAME\")
        AvgPool3D(ExpandDims(a, 0); ksize = [1, 2, 2, 1, 1], strides = [1, 1, 2, 1, 1], padding = \"VALID\")
        MaxPool(a * b[0][0][0]; ksize = [1, 2, 3, 1], strides = [1, 2, 1, 1], padding = \"SAME\")
        ResizeNearestNeighbor(a, [3, 7]; half_pixel_centers = true)
        ExtractImagePatches(a; ksizes = [1, 2, 2, 1], strides = [1, 2, 1, 1], rates = [1, 1, 2, 1], padding = \"SAME\")");
}
