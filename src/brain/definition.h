#pragma once

#include <string>
#include <vector>

#include "kube/meta.h"
#include "link/status.h"

namespace cuttle::brain {

// A CustomResourceDefinition, without its schemas.
struct Definition {
  kube::ObjectMeta meta;
  std::string group_kind;
  std::vector<std::string> served_versions;
  bool established = false;
  bool enabled = false;

  static Definition of(const Json& object);
};

// Whether devices of the model can be made. `definitions` are those of its group and kind: a second
// one can exist, though it is never established.
Result<void> check_model(const link::Model& model, const std::vector<const Definition*>& definitions);

}  // namespace cuttle::brain
