// The `tf_executor` dialect: graphs in which only data and control tokens order the ops.
// The signatures are those of TensorFlow 2.22.1 (The TensorFlow Authors, Apache-2.0).

include "tensorflow/compiler/mlir/tensorflow/ir/tf_op_base.td"

def Executor_Dialect : Dialect {
  let name = "tf_executor";
  let cppNamespace = "::mlir::tf_executor";
}

def Executor_Control : TypeDef<Executor_Dialect, "Control"> {
  let mnemonic = "control";
  let summary = "control token";
}

def Executor_Token : TypeDef<Executor_Dialect, "Token"> {
  let mnemonic = "token";
  let summary = "token of a back edge";
}

class Executor_Op<string mnemonic, list<Trait> traits = []> : Op<Executor_Dialect, mnemonic, traits>;

def Executor_GraphOp : Executor_Op<"graph", [RecursiveMemoryEffects]> {
  let summary = "Holds ops that run as soon as their operands and tokens are there.";
  let results = (outs Res<Variadic<AnyType>, [{The data that its `fetch` takes.}]>:$results);
  let regions = (region SizedRegion<1>:$body);
}

def Executor_FetchOp : Executor_Op<"fetch", [Pure, Terminator, HasParent<"GraphOp">]> {
  let summary = "Ends a graph.";
  let arguments = (ins
    Arg<Variadic<AnyType>, [{The graph's results, and then the tokens to wait for.}]>:$fetches
  );
}

def Executor_IslandOp : Executor_Op<"island", [RecursiveMemoryEffects]> {
  let summary = "One node of a graph. It runs the ops that it holds in order.";
  let arguments = (ins Variadic<Executor_Control>:$controlInputs);
  let results = (outs
    Res<Variadic<AnyType>, [{What its `yield` takes.}]>:$outputs,
    Executor_Control:$control
  );
  let regions = (region SizedRegion<1>:$body);
}

def Executor_YieldOp : Executor_Op<"yield", [Pure, Terminator, HasParent<"IslandOp">]> {
  let summary = "Ends an island.";
  let arguments = (ins Variadic<AnyType>:$fetches);
}

// TensorFlow 1 control flow. A value may be dead, and an op with a dead input does not run.

class Executor_FlowOp<string mnemonic, dag inputs, dag outputs> : Executor_Op<mnemonic> {
  let arguments = !con(inputs, (ins Variadic<Executor_Control>:$controlInputs, OptionalAttr<AnyAttr>:$T));
  let results = !con(outputs, (outs Executor_Control:$control));
}

def Executor_SwitchOp : Executor_FlowOp<"Switch",
    (ins AnyType:$data, TensorOf<[I1]>:$predicate), (outs AnyType:$falseOutput, AnyType:$trueOutput)> {
  let summary = "Passes `data` to the output that `predicate` chooses. The other is dead.";
}

def Executor_SwitchNOp : Executor_FlowOp<"_SwitchN",
    (ins AnyType:$data, TensorOf<[I32]>:$index, I64Attr:$num_outs), (outs Variadic<AnyType>:$outputs)> {
  let summary = "Passes `data` to the output at `index`. The others are dead.";
}

def Executor_MergeOp : Executor_Op<"Merge"> {
  let summary = "Gives the first input that is not dead, and its position.";
  let arguments = (ins
    Variadic<AnyType>:$inputs_and_control, OptionalAttr<AnyAttr>:$T, OptionalAttr<I64Attr>:$N
  );
  let results = (outs AnyType:$output, TensorOf<[I32]>:$value_index, Executor_Control:$control);
}

def Executor_EnterOp : Executor_FlowOp<"Enter",
    (ins AnyType:$data, StrAttr:$frame_name, DefaultValuedAttr<BoolAttr, "false">:$is_constant,
         DefaultValuedAttr<I64Attr, "10">:$parallel_iterations),
    (outs AnyType:$output)> {
  let summary = "Passes `data` into a loop: to its first iteration, or as a constant to all.";
}

def Executor_ExitOp : Executor_FlowOp<"Exit", (ins AnyType:$data), (outs AnyType:$output)> {
  let summary = "Passes `data` out of a loop.";
}

def Executor_LoopCondOp : Executor_FlowOp<"LoopCond",
    (ins TensorOf<[I1]>:$input), (outs TensorOf<[I1]>:$output)> {
  let summary = "Marks the value that says whether a loop goes on.";
}

def Executor_ControlTriggerOp : Executor_Op<"ControlTrigger"> {
  let summary = "Waits for tokens, and gives one that is never dead.";
  let arguments = (ins Variadic<Executor_Control>:$controlInputs);
  let results = (outs Executor_Control:$control);
}

def Executor_NextIterationSourceOp : Executor_Op<"NextIteration.Source"> {
  let summary = "Gives what the sink that has its `token` took in the iteration before.";
  let arguments = (ins OptionalAttr<AnyAttr>:$T);
  let results = (outs AnyType:$output, Executor_Token:$token, Executor_Control:$control);
}

def Executor_NextIterationSinkOp : Executor_FlowOp<"NextIteration.Sink",
    (ins Executor_Token:$token, AnyType:$input), (outs)> {
  let summary = "Passes `input` to the next iteration of a loop.";
  let results = (outs);
}
