// What ops in TensorFlow's style use, under TensorFlow's names. It works over MLIR's own headers
// and over opsmith's.

include "opsmith/tensorflow.td"

#ifndef TF_OP_BASE
#define TF_OP_BASE

include "mlir/Interfaces/InferTypeOpInterface.td"
include "tensorflow/compiler/mlir/tensorflow/ir/tf_op_interfaces.td"

// The name that older files use.
defvar TF_Dialect = TensorFlowDialect;

// Sets of dtypes

def TF_SInt : AnyTypeOf<[TF_Int2, TF_Int4, TF_Int8, TF_Int16, TF_Int32, TF_Int64], "signed integer">;
def TF_UInt : AnyTypeOf<[TF_Uint2, TF_Uint4, TF_Uint8, TF_Uint16, TF_Uint32, TF_Uint64], "unsigned integer">;
def TF_Quantized : AnyTypeOf<[TF_Qint8, TF_Qint16, TF_Qint32, TF_Quint8, TF_Quint16], "quantized">;
defm TF_Int : TF_DTypeSet<[TF_SInt, TF_UInt], "integer">;
defm TF_I32OrI64 : TF_DTypeSet<[TF_Int32, TF_Int64], "32/64-bit signed integer">;
defm TF_F32OrF64 : TF_DTypeSet<[TF_Float32, TF_Float64], "32/64-bit float">;
defm TF_Float : TF_DTypeSet<[TF_Float16, TF_Float32, TF_Float64, TF_Bfloat16, TF_Float8E4M3FN, TF_Float8E5M2],
                            "floating-point">;
defm TF_Complex : TF_DTypeSet<[TF_Complex64, TF_Complex128], "complex">;
defm TF_Number : TF_DTypeSet<[TF_Int, TF_Float, TF_Quantized, TF_Complex], "number">;
defm TF_NumberNotQuantizedOrStr : TF_DTypeSet<[TF_Float, TF_SInt, TF_Complex, TF_Uint8, TF_Str], "">;
def TF_NumberNotQuantizedTensor : TensorOf<[TF_Float, TF_SInt, TF_Complex, TF_Uint8]>;
def TF_BoolOrFpTensor : TensorOf<[TF_Bool, TF_Float]>;
def TF_FpOrComplexTensor : TensorOf<[TF_Float, TF_Complex]>;
def TF_FpOrI32OrI64Tensor : TensorOf<[TF_Float, TF_I32OrI64]>;
def TF_IntOrF32OrF64Tensor : TensorOf<[TF_Int, TF_F32OrF64]>;
def TF_IntOrFpTensor : TensorOf<[TF_Int, TF_Float]>;
def TF_SintOrFpTensor : TensorOf<[TF_SInt, TF_Float]>;

def TF_ConvnetDataFormatAttr : TF_AnyStrAttrOf<["NHWC", "NCHW"]>;
def TF_IntTypeAttr : TypeAttrBase<"IntegerType", "integer type">;

// Traits

foreach name = ["CannotDuplicate", "CwiseBinary", "CwiseUnary", "LayoutAgnostic", "NoConstantFold",
                "OperandsSameAsResultsTypeOrRef", "SameOperandsAndResultElementTypeResolveRef"] in
  def TF_ # name : NativeOpTrait<"TF::" # name>;
foreach name = ["Idempotent", "Involution"] in
  def TF_ # name : NativeOpTrait<"TF::Is" # name>;
def TF_SameOperandsAndResultTypeResolveRef
    : TraitList<[InferTensorType, NativeOpTrait<"TF::SameOperandsAndResultTypeResolveRef">]>;
def TF_UniqueResourceAllocation
    : TraitList<[TF_ResourceHandleAllocatorInterface, NativeOpTrait<"TF::UniqueResourceAllocation">]>;

class TF_AllTypesMatch<list<string> names>
    : PredOpTrait<"all of {" # !interleave(names, ", ") # "} have dynamically equal types",
                  CPred<"tf_type::AreCastCompatible(llvm::ArrayRef({" #
                        !interleave(!foreach(name, names, "$" # name # ".getType()"), ", ") # "}))">>;
class TF_TypeAt<string side, int index> : StrFunc<"$_op.get" # side # "(" # index # ").getType()">;
class TF_OpIsBroadcastableToRes<int operand, int result>
    : And<[TCOpResIsShapedTypePred<operand, result>,
           CPred<"mlir::tf_type::BroadcastCompatible(" # TF_TypeAt<"Operand", operand>.result # ", " #
                 TF_TypeAt<"Result", result>.result # ")">]>;
class TF_IsUnrankedPred<string side, int index>
    : CPred<"llvm::isa<UnrankedTensorType>(" # TF_TypeAt<side, index>.result # ")">;
class TF_OperandIsUnrankedPred<int index> : TF_IsUnrankedPred<"Operand", index>;
class TF_ResultIsUnrankedPred<int index> : TF_IsUnrankedPred<"Result", index>;
class TF_HasRank<string side, int index, int rank>
    : PredOpTrait<!tolower(side) # " " # index # " is " # rank # "-D",
                  Or<[TF_IsUnrankedPred<side, index>,
                      CPred<"llvm::cast<ShapedType>(" # TF_TypeAt<side, index>.result #
                            ").getRank() == " # rank>]>>;
class TF_OperandHasRank<int index, int rank> : TF_HasRank<"Operand", index, rank>;
class TF_ResultHasRank<int index, int rank> : TF_HasRank<"Result", index, rank>;

class WithBroadcastableBinOpBuilder;
class WithBroadcastableCmpOpBuilder;

// Effects on the resource that an argument names

class TF_ResourceBase<string name> : Resource<"::mlir::TF::ResourceEffects::" # name>;
foreach name = ["DatasetIterator", "DatasetMemoryCache", "DatasetSeedGenerator", "LookupTable",
                "Stack", "Summary", "TensorArray", "Variable"] in {
  def TF_ # name # Resource : TF_ResourceBase<name>;
  defvar on = !cast<Resource>("TF_" # name # "Resource");
  def TF_ # name # Read : MemRead<on>;
  def TF_ # name # Write : MemWrite<on>;
  def TF_ # name # Alloc : MemAlloc<on>;
  def TF_ # name # Free : MemFree<on>;
}

// Effects of a whole op

multiclass TF_OpEffect<string suffix> {
  def Resource : TF_ResourceBase<!substr(NAME, 3)>;
  def NAME # suffix : MemoryEffects<[MemWrite<TF_ResourceBase<!substr(NAME, 3)>>]>;
}
foreach name = ["GeneratorOp", "RandomGenerator", "Recv", "Send", "XlaHostCompute"] in
  defm TF_ # name : TF_OpEffect<"SideEffect">;
foreach name = ["CollectiveReduceOrdering", "NcclAllReduceOrdering"] in
  defm TF_ # name : TF_OpEffect<"Effect">;
foreach name = ["MustExecute", "WriteTrainingPredictions"] in
  defm TF_ # name : TF_OpEffect<"">;
defm TF_TPUEmbedding : TF_OpEffect<"WriteEffect">;
foreach name = ["GlobalIterId", "TPUExecute", "_XlaRun"] in
  def TF_ # name # Resource : TF_ResourceBase<name>;
def TF_TPUEmbeddingReadEffect : MemoryEffects<[MemRead<TF_TPUEmbeddingResource>]>;
def TF_GlobalIterIdEffect : MemoryEffects<[MemRead<TF_GlobalIterIdResource>]>;

#endif
