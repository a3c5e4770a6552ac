// The built-in passes. Their names are those of MLIR and of TensorFlow 2.22.1.

include "mlir/Pass/PassBase.td"

defvar tf = "TF::TensorFlowDialect";
defvar executor = "tf_executor::TensorFlowExecutorDialect";

def Canonicalize : Pass<"canonicalize"> {
  let summary = "Folds constants, simplifies ops, and removes those that nothing needs.";
  let description = [{
    A conditional on a constant becomes its branch. A region op loses the results that it only
    passes through. The rewrites that ops declare are applied.
  }];
  let options = [
    Option<"maxIterations", "max-iterations", "unsigned", "10", "The most sweeps over the program.">,
    Option<"maxElements", "max-elements", "uint64_t", "65536",
           "The most elements in a folded constant that is larger than its operands.">,
  ];
}

def Cse : Pass<"cse"> {
  let summary = "Merges ops that have no effects and are alike in operands, attrs and device.";
}

def Decompose : Pass<"decompose"> {
  let summary = "Replaces each op that has a body, and that TensorFlow lacks, by TensorFlow's ops.";
  let dependentDialects = [tf];
}

def Inline : Pass<"inline", "ModuleOp"> {
  let summary = "Puts the bodies of functions in the place of their calls.";
  let description = [{
    Private functions that nothing uses afterwards are removed. A call stays if its function is
    recursive, has a gradient of its own, or asks not to be inlined.
  }];
  let options = [
    Option<"maxGrowth", "max-growth", "uint64_t", "500000", "The most ops that copies of bodies may add.">,
  ];
}

def FunctionalToExecutor : Pass<"tf-functional-to-executor-conversion", "func::FuncOp"> {
  let summary = "Puts the body of a function into a graph of one island.";
  let dependentDialects = [executor];
}

def ExecutorToFunctional : Pass<"tf-executor-to-functional-conversion", "func::FuncOp"> {
  let summary = "Takes the ops of graphs out of their islands, to run in order.";
  let description = [{
    A GraphDef's nodes become a function `main` from the placeholders to the fetches.
  }];
}

def BreakUpIslands : Pass<"tf-executor-break-up-islands", "func::FuncOp"> {
  let summary = "Gives each op an island, with control edges between effects that conflict.";
  let description = [{
    Two reads need no edge, nor do effects on different variables. An op that is stateful and
    declares no effects conflicts with every other.
  }];
}

def SplitIntoIslandPerOp : Pass<"tf-executor-split-into-island-per-op", "func::FuncOp"> {
  let summary = "Gives each op an island, with a control edge from each effect to the next.";
}

def GraphPruning : Pass<"tf-executor-graph-pruning", "func::FuncOp"> {
  let summary = "Removes the nodes of a graph that its fetches do not need.";
  let options = [
    ListOption<"opsToPreserve", "ops-to-preserve", "std::string", "Ops to keep, such as `tf.Assert`.">,
  ];
}

def FunctionalToRegions : Pass<"tf-functional-control-flow-to-regions", "ModuleOp"> {
  let summary = "Turns `If`, `Case` and `While` into ops whose regions call the functions.";
  let dependentDialects = [tf];
}

def RegionsToFunctional : Pass<"tf-region-control-flow-to-functional", "ModuleOp"> {
  let summary = "Turns `IfRegion`, `CaseRegion` and `WhileRegion` into ops that name functions.";
  let dependentDialects = [tf];
}

def ShapeInference : Pass<"tf-shape-inference", "ModuleOp"> {
  let summary = "Writes into each type all that inference knows, through calls, branches and loops.";
}

def SimpleDeviceAssignment : Pass<"tf-simple-device-assignment", "func::FuncOp"> {
  let summary = "Puts each TensorFlow op that has no device on one.";
  let options = [Option<"defaultDevice", "default-device", "std::string", "\"cpu\"", "The device.">];
}

def ResourceOpLifting : Pass<"tf-resource-op-lifting", "ModuleOp"> {
  let summary = "Moves the reads and writes of variables out of conditionals and loops.";
  let description = [{
    A variable is read once before the op and written once after it, and its value passes through
    the branches and iterations. One stays where it is if it may have no value yet, may be known
    under another handle, or is used by another kind of op.
  }];
  let dependentDialects = [tf];
}
