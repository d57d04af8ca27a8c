#include "cli/limb_rights.h"

#include "deploy/chart.h"

namespace cuttle::cli {

std::string limb_user(const std::string& node) { return "cuttle:limb:" + node; }

std::vector<Json> limb_rights(const std::string& node) {
  std::vector<Json> manifests = deploy::limb_roles();
  manifests.push_back({{"apiVersion", "rbac.authorization.k8s.io/v1"},
                       {"kind", "ClusterRoleBinding"},
                       {"metadata", {{"name", limb_user(node)}}},
                       {"roleRef", {{"kind", "ClusterRole"}, {"name", deploy::limb_role}}},
                       {"subjects", Json::array({{{"kind", "User"}, {"name", limb_user(node)}}})}});
  return manifests;
}

}  // namespace cuttle::cli
