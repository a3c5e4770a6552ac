// The custom ops of model.pbtxt, as TensorFlow registers them.

#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op.h"

using namespace tensorflow;

REGISTER_OP("PreEmphasis")
    .Input("samples: T")
    .Output("emphasized: T")
    .Attr("T: {float, double}")
    .Attr("factor: float = 0.97")
    .SetShapeFn(shape_inference::UnchangedShape)
    .Doc("Takes a share of the sample before from each sample, along the last axis.");

REGISTER_OP("CutFrames")
    .Input("samples: float")
    .Output("frames: float")
    .Attr("length: int >= 1")
    .Attr("step: int >= 1")
    .SetShapeFn([](shape_inference::InferenceContext* c) {
      shape_inference::ShapeHandle samples;
      TF_RETURN_IF_ERROR(c->WithRank(c->input(0), 1, &samples));
      int64_t length;
      TF_RETURN_IF_ERROR(c->GetAttr("length", &length));
      c->set_output(0, c->Matrix(c->UnknownDim(), length));
      return absl::OkStatus();
    })
    .Doc("Cuts a signal into whole frames, which may overlap.");
