#include "apiserver/endpoints/discovery.h"

#include "apiserver/endpoints/verbs.h"

namespace cuttle::apiserver {
namespace {

// The release of Kubernetes whose behaviour is followed.
Json version_info() {
  return {{"major", "1"},    {"minor", "34"},       {"gitVersion", "v1.34.0+cuttle"},
          {"gitCommit", ""}, {"gitTreeState", ""},  {"buildDate", ""},
          {"goVersion", ""}, {"compiler", "clang"}, {"platform", "linux"}};
}

Json describe_group(const ApiGroupInfo& group) {
  Json versions = Json::array();
  for (const auto& [version, endpoints] : group.versions) {
    versions.push_back(
        {{"groupVersion", kube::GroupVersion{group.name, version}.text()}, {"version", version}});
  }
  return {{"name", group.name}, {"preferredVersion", versions.front()}, {"versions", versions}};
}

Json describe_resource(const kube::GroupVersion& api, const std::string& path,
                       const rest::Endpoint& endpoint) {
  const Kind& kind = endpoint.kind();
  const bool subresource = path.contains('/');
  Json resource = {{"name", path},
                   {"singularName", subresource ? "" : kind.singular},
                   {"namespaced", kind.resource.namespaced},
                   {"kind", kind.resource.kind},
                   {"verbs", Json::array()}};
  for (const Verb& verb : verbs()) {
    if (verb.offered_by(endpoint)) {
      resource["verbs"].push_back(verb.name);
    }
  }
  if (kind.resource.api != api) {
    resource.update({{"group", kind.resource.api.group}, {"version", kind.resource.api.version}});
  }
  if (!subresource) {
    resource.update({{"shortNames", kind.short_names}, {"categories", kind.categories}});
    omit_empty(resource, {"shortNames", "categories"});
  }
  return resource;
}

Json list_resources(const kube::GroupVersion& api, const Endpoints& endpoints) {
  Json resources = Json::array();
  for (const auto& [path, endpoint] : endpoints) {
    resources.push_back(describe_resource(api, path, endpoint));
  }
  return {{"apiVersion", "v1"},
          {"kind", "APIResourceList"},
          {"groupVersion", api.text()},
          {"resources", resources}};
}

Json list_groups(const Catalog& catalog) {
  Json groups = Json::array();
  for (const auto& [name, group] : catalog.groups()) {
    if (!name.empty()) {
      groups.push_back(describe_group(group));
    }
  }
  return {{"apiVersion", "v1"}, {"kind", "APIGroupList"}, {"groups", groups}};
}

Json list_core_versions(const Catalog& catalog) {
  Json versions = Json::array();
  for (const auto& [version, endpoints] : catalog.groups().at("").versions) {
    versions.push_back(version);
  }
  return {{"kind", "APIVersions"}, {"versions", versions}, {"serverAddressByClientCIDRs", Json::array()}};
}

}  // namespace

std::optional<kube::GroupVersion> api_at(std::span<const std::string> path) {
  if (path.size() == 2 && path[0] == "api") {
    return kube::GroupVersion{"", path[1]};
  }
  if (path.size() == 3 && path[0] == "apis") {
    return kube::GroupVersion{path[1], path[2]};
  }
  return std::nullopt;
}

std::optional<Json> discovery_document(const Catalog& catalog, std::span<const std::string> path) {
  if (const auto api = api_at(path)) {
    const Endpoints* endpoints = catalog.find(*api);
    return endpoints != nullptr ? std::optional(list_resources(*api, *endpoints)) : std::nullopt;
  }
  if (path.size() == 2 && path[0] == "apis" && catalog.groups().contains(path[1])) {
    Json group = describe_group(catalog.groups().at(path[1]));
    group.update({{"apiVersion", "v1"}, {"kind", "APIGroup"}});
    return group;
  }
  const std::string only = path.size() == 1 ? path[0] : "";
  if (only == "api") {
    return list_core_versions(catalog);
  }
  if (only == "apis") {
    return list_groups(catalog);
  }
  if (only == "version") {
    return version_info();
  }
  return std::nullopt;
}

}  // namespace cuttle::apiserver
