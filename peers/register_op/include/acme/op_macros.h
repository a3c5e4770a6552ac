// What a library shares among its op files.
#ifndef ACME_OP_MACROS_H_
#define ACME_OP_MACROS_H_

#include <string>

#include "tensorflow/core/framework/op.h"

#define ACME_VERSION 0x0203
#define ACME_AT_LEAST(major, minor) (ACME_VERSION >= ((major) << 8 | (minor)))

#define ACME_QUOTE_(text) #text
#define ACME_QUOTE(text) ACME_QUOTE_(text)
#define ACME_JOIN(a, b) a##b
#define ACME_OP(name) REGISTER_OP("Acme>" ACME_QUOTE(name))

namespace acme {

inline constexpr char kPrefix[] = "Acme";
constexpr int kBuckets = 64;

inline std::string SeedAttr() { return "seed: int = 0"; }

struct Names {
  static constexpr const char* kTable = "AcmeTable";
};

}  // namespace acme

#endif  // ACME_OP_MACROS_H_
