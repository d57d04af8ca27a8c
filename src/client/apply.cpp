#include "client/apply.h"

namespace cuttle::client {
namespace {

constexpr std::string_view last_applied = "kubectl.kubernetes.io/last-applied-configuration";

}  // namespace

Result<void> check_manifest(const Json& manifest) {
  for (const std::string_view field : {"apiVersion", "kind"}) {
    if (text_at(manifest, field).empty()) {
      return fail(Code::invalid, "{} is missing", field);
    }
  }
  if (text_at(manifest, "metadata", "name").empty()) {
    return fail(Code::invalid, "metadata.name is missing, or is not text");
  }
  const Json& annotations = at(manifest, "metadata", "annotations");
  if (!annotations.is_null() && !annotations.is_object()) {
    return fail(Code::invalid, "metadata.annotations must be a map");
  }
  return {};
}

Json patch_between(const Json& previous, Json next) {
  if (next.is_object()) {
    for (const auto& [key, value] : as_object(previous)) {
      next[key] = patch_between(value, std::move(next[key]));  // null, if the key is gone
    }
  }
  return next;
}

Task<Result<Json>> apply(Context ctx, Client client, Json manifest) {
  CO_TRY(check_manifest(manifest));
  const auto api = kube::GroupVersion::parse(text_at(manifest, "apiVersion"));
  const kube::Resource resource =
      CO_TRY(co_await client.find_kind(ctx, api, text_at(manifest, "kind"))).resource;
  if (resource.namespaced && at(manifest, "metadata", "namespace").is_null()) {
    manifest["metadata"]["namespace"] = "default";
  }
  const kube::ObjectKey key = kube::ObjectMeta::of(manifest).key;
  const std::string record = to_text(manifest);
  manifest["metadata"]["annotations"][last_applied] = record;

  auto stored = co_await client.get(ctx, resource, key);
  if (!stored && stored.error().code == Code::not_found) {
    co_return co_await client.create(ctx, resource, manifest);
  }
  const std::string previous = stored ? text_at(*stored, "metadata", "annotations", last_applied) : "";
  if (!stored || previous == record) {
    co_return stored;
  }
  const Json patch = patch_between(parse_json(previous).value_or(nullptr), std::move(manifest));
  co_return co_await client.patch(ctx, resource, key, patch);
}

}  // namespace cuttle::client
