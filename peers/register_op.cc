// Asks TensorFlow's registry what it makes of registrations, and writes that as an OpList.
// One that it refuses is an op with no name, whose summary says why.
//
//   register_op chains FILE OUT   FILE holds methods and their strings, each ended by a NUL;
//                                 the method "Op" starts a chain
//   register_op library FILE OUT  FILE is a shared library that uses REGISTER_OP

#include <dlfcn.h>

#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "tensorflow/core/framework/op.h"

namespace tf = tensorflow;

namespace {

// With a watcher that objects to nothing, a bad registration does not end the process.
void Watch(tf::OpRegistry& registry, tf::OpList& ops) {
  registry.ProcessRegistrations().IgnoreError();
  auto record = [&ops](const absl::Status& status, const tf::OpDef& op) {
    if (status.ok()) {
      *ops.add_op() = op;
    } else {
      ops.add_op()->set_summary(absl::CEscape(status.message()));
    }
    return absl::OkStatus();
  };
  registry.SetWatcher(record).IgnoreError();
}

void RegisterChains(const char* path, tf::OpList& ops) {
  std::ifstream file(path, std::ios::binary);
  std::vector<tf::OpDefBuilder> chains;
  std::string method, text;
  while (std::getline(file, method, '\0') && std::getline(file, text, '\0')) {
    if (method == "Op") chains.emplace_back(text);
    if (method == "Attr") chains.back().Attr(text);
    if (method == "Input") chains.back().Input(text);
    if (method == "Output") chains.back().Output(text);
    if (method == "Doc") chains.back().Doc(text);
  }
  for (const tf::OpDefBuilder& chain : chains) {
    tf::OpRegistry registry;
    Watch(registry, ops);
    registry.Register([&chain](tf::OpRegistrationData* data) { return chain.Finalize(data); });
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  tf::OpList ops;
  if (std::string(argv[1]) == "chains") {
    RegisterChains(argv[2], ops);
  } else {
    Watch(*tf::OpRegistry::Global(), ops);
    if (dlopen(argv[2], RTLD_LAZY) == nullptr) {
      std::cerr << dlerror() << "\n";
      return 1;
    }
  }
  std::ofstream out(argv[3], std::ios::binary);
  return ops.SerializeToOstream(&out) ? 0 : 1;
}
