#include "apiserver/registry/core/core.h"

namespace cuttle::apiserver {
namespace {

Endpoints core_v1(Database& database) {
  Endpoints endpoints;
  add_store(endpoints, make_namespaces(database));
  add_store(endpoints, make_nodes(database));
  add_store(endpoints, make_secrets(database));
  add_store(endpoints, make_config_maps(database));
  add_store(endpoints, make_events(database));
  return endpoints;
}

}  // namespace

StorageProvider core_provider() { return {.group = "", .versions = {{"v1", core_v1}}}; }

}  // namespace cuttle::apiserver
