#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace cuttle::cli {

// As whom the remote limb of `node` acts.
std::string limb_user(const std::string& node);

// The ClusterRoles that a limb needs, and a binding of that one limb, which can be deleted alone.
std::vector<Json> limb_rights(const std::string& node);

}  // namespace cuttle::cli
