// Registrations in the styles that op libraries use. The conformance suite compiles and loads
// this file, and opsmith must read from its text what TensorFlow then holds.

#include "absl/strings/str_cat.h"
#include "acme/op_macros.h"
#include "acme/op_macros.h"
#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/shape_inference.h"
#include "tensorflow/core/public/version.h"
#include "tensorflow/core/util/mirror_pad_mode.h"
#include "tensorflow/core/util/padding.h"
#include "tensorflow/core/util/tensor_format.h"
#include "tensorflow/lite/kernels/shim/tf_op_shim.h"

namespace tensorflow {
namespace {

using shape_inference::InferenceContext;

// Literals and comments. REGISTER_OP("InAComment");

REGISTER_OP("Literals")
    .Input("rows: "  // a type follows
           /* "float" */ "N * T")
    .Output(R"(out: Ref(T))")
    .Attr("N: int >= 0")
    .Attr("T: {half, bfloat16, "
          "quantizedtype} = DT_\
HALF")
    .Attr("text: string = 'a\\'b\\n\x41\101\u00e9'")
    .Attr(R"spec(mode: {"up)", 'down'} = "down")spec")
    .Doc(R"Doc(
Shuffles "rows".

  Note: indented, so prose. /* No comment. */ \
More.

rows: The rows,
    on two
  lines.
T: Their type.
)Doc");

REGISTER_SYSTEM_OP("_Flags")
    .SetIsCommutative()
    .SetIsAggregate()
    .SetDoNotOptimize()
    .SetAllowsUninitializedInput()
    .SetIsDistributedCommunication()
    .Deprecated(TF_GRAPH_DEF_VERSION, "Use " "Literals");

REGISTER_OP("Lambda")
    .SetShapeFn([](InferenceContext* c) -> absl::Status {
      std::pair<int, char> close{1'000, ')'};  // ");
      if (c->num_inputs() < close.first) return absl::InternalError("});\"");
#ifdef ACME_TRACE
      Trace({
#endif
      return absl::OkStatus();
    })
    .Output("handle: resource");

// Macros.

#define ELEMENTWISE(...)                              \
  Input("x: T").Output("y: T").Attr("T: {" #__VA_ARGS__ "}") \
      .SetShapeFn([](InferenceContext* c) { return shape_inference::UnchangedShape(c); })

REGISTER_OP("Fragment").ELEMENTWISE(float, double).Attr("alpha: float = 1e-7");

#undef ELEMENTWISE
#define ELEMENTWISE .Input("x: int32").Output("y: int32")

REGISTER_OP("DottedFragment") ELEMENTWISE;

#define DECODER(Format, dtype) \
  ACME_OP(ACME_JOIN(Decode, Format)).Input("bytes: string").Output("values: " #dtype)
#define EACH_FORMAT(apply) apply(Png, uint8); apply(Wav, int16)

EACH_FORMAT(DECODER);

#define RAW_WIDTH 12
DECODER(Raw, float).Attr("width: int = " ACME_QUOTE(RAW_WIDTH)).SetIsStateful();

// Conditionals.

#if ACME_AT_LEAST(2, 4) || defined(GOOGLE_CUDA)
REGISTER_OP("TooNew");
#elif TF_GRAPH_DEF_VERSION / 100 >= 24 && __has_include("acme/op_macros.h")
REGISTER_OP("Current")
#ifndef INTEL_MKL
    .Attr("plain: bool = true")
#else
    .Attr("blocked: bool = true")
#endif
    ;
#else
This isn't C++.
#endif

// Constants.

const char* const kOpName = "Outer";
static const std::string kBucketsAttr = absl::StrCat("buckets: int = ", acme::kBuckets);

namespace inner {
constexpr char kOpName[] = "Inner";
REGISTER_OP(kOpName).Attr(kBucketsAttr).Attr(::acme::SeedAttr());
}  // namespace inner

REGISTER_OP(kOpName).Attr("size: int >= " + std::to_string(acme::kBuckets));
REGISTER_OP(acme::Names::kTable).Attr(kBucketsAttr.c_str());
REGISTER_OP((std::string(acme::kPrefix) + "Lookup").c_str());

// TensorFlow's attr helpers.

REGISTER_OP("Window2D")
    .Attr(GetPaddingAttrString())
    .Attr(GetConvnetDataFormatAttrString())
    .Attr(GetConvnetFilterFormatAttrString())
    .Attr(::tensorflow::GetMirrorPadModeAttrString());

REGISTER_OP("Window3D")
    .Attr(GetPaddingAttrStringWithExplicit())
    .Attr(GetExplicitPaddingsAttrString())
    .Attr(GetConvnet3dDataFormatAttrString())
    .Attr(GetConvnet3dFilterFormatAttrString());

REGISTER_OP("Window").Attr(GetConvnetDataFormat2D3DAttrString());

// A class that serves TensorFlow Lite too.

template <tflite::shim::Runtime Rt>
class PadOp : public tflite::shim::OpKernelShim<PadOp, Rt> {
 public:
  static constexpr char kOpName[] = "Acme>Pad";
  static constexpr char kDoc[] = "Pads.\n\nwidth: By how much.";
  static constexpr char kWidth[] = "width";
  static const char* OpName() { return kOpName; }
  static std::vector<std::string> Inputs() { return {"x: T", "fill: T"}; }
  static std::vector<std::string> Outputs() { return {}; }
  static std::vector<std::string> Attrs();
  static absl::Status ShapeInference(void*) { return absl::OkStatus(); }
};

template <tflite::shim::Runtime Rt>
std::vector<std::string> PadOp<Rt>::Attrs() {
  return {"T: type", absl::StrCat(kWidth, ": int = 1"),};
}

template <typename T>
class PadKernel : public tflite::shim::TfOpKernel<PadOp> {};
using FloatPadKernel = PadKernel<float>;

REGISTER_TF_OP_SHIM(FloatPadKernel);

}  // namespace
}  // namespace tensorflow
