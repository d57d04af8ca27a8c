#include "apiserver/endpoints/bodies.h"

#include <algorithm>

#include <fmt/format.h>

#include "apiserver/endpoints/protobuf.h"
#include "apiserver/registry/metadata.h"
#include "base/text.h"
#include "kube/patch.h"
#include "kube/yaml.h"

namespace cuttle::apiserver {
namespace {

constexpr std::string_view json_patch_type = "application/json-patch+json";
constexpr std::string_view merge_patch_type = "application/merge-patch+json";
constexpr std::string_view strategic_patch_type = "application/strategic-merge-patch+json";

std::string content_type(const net::Request& request) {
  return to_lower(trim(split(request.headers.get("content-type"), ';').front()));
}

Outcome<Json> parse_yaml_body(std::string_view text) {
  auto documents = TRY(within("the request's body", kube::parse_yaml(text)));
  if (documents.size() != 1) {
    return refuse(400, "the request's body must be one YAML document, not {}", documents.size());
  }
  return std::move(documents.front().value);
}

Outcome<Json> parse_json_body(std::string_view text) {
  auto parsed = parse_json(text);
  if (!parsed) {
    return refuse(400, "the request's body: {}", parsed.error().message);
  }
  return *std::move(parsed);
}

}  // namespace

Outcome<Json> parse_body(const net::Request& request) {
  const std::string type = content_type(request);
  if (request.body.empty()) {
    return Json();
  }
  if (type.empty() || type == "application/json") {
    return parse_json_body(request.body);
  }
  if (type == "application/yaml") {
    return parse_yaml_body(request.body);
  }
  return refuse(415, "the body's type is {}; accepted are application/json and application/yaml",
                quoted(type));
}

Outcome<Json> parse_object(const net::Request& request, const Kind& kind) {
  if (!kind.built_in || content_type(request) != "application/vnd.kubernetes.protobuf") {
    return parse_body(request);
  }
  auto object = parse_protobuf_object(request.body, kind.describe());
  if (!object) {
    return refuse(object.error().code == Code::unsupported ? 415 : 400,
                  "cannot read this {} as protobuf, so send it as JSON: {}", kind.resource.kind,
                  object.error().message);
  }
  return *std::move(object);
}

std::vector<std::string_view> patch_types(const Kind& kind) {
  std::vector<std::string_view> types = {json_patch_type, merge_patch_type};
  if (kind.built_in) {
    types.push_back(strategic_patch_type);
  }
  return types;
}

Outcome<Patch> parse_patch(const net::Request& request, const Kind& kind) {
  const std::string type = content_type(request);
  if (type.starts_with("application/apply-patch+")) {
    return refuse(415, "this server has no server-side apply; use kubectl apply without --server-side");
  }
  if (const auto accepted = patch_types(kind); std::ranges::find(accepted, type) == accepted.end()) {
    return refuse(415, "the patch's type is {}; accepted are {}", quoted(type), fmt::join(accepted, ", "));
  }
  Json patch = TRY(parse_json_body(request.body));
  if (type != json_patch_type && !patch.is_object()) {
    return refuse(400, "a merge patch must be a JSON object");
  }
  return [type, &kind, patch = std::move(patch)](const Json& present) -> Outcome<Json> {
    if (type == merge_patch_type) {
      return kube::merge_patch(present, patch);
    }
    return TRY(type == json_patch_type ? kube::json_patch(present, patch)
                                       : kube::strategic_merge_patch(present, patch, kind.schema));
  };
}

Outcome<> decode_for(rest::Call& call, const Kind& kind, Json& object, FieldValidation validation) {
  std::vector<std::string> unknown = TRY(decode(kind, object));
  for (std::string& field : unknown) {
    field = "unknown field " + quoted(field);
  }
  if (validation == FieldValidation::strict && !unknown.empty()) {
    return refuse(400, "the object cannot be handled as a {}: strict decoding error: {}", kind.resource.kind,
                  fmt::join(unknown, ", "));
  }
  if (validation == FieldValidation::warn) {
    std::ranges::move(unknown, std::back_inserter(call.warnings));
  }
  return {};
}

Outcome<> settle_key(rest::Call& call, Json& object) {
  Json& metadata = object["metadata"];
  if (call.key.namespace_name.empty()) {
    metadata.erase("namespace");
  } else if (*metadata.emplace("namespace", call.key.namespace_name).first != call.key.namespace_name) {
    return refuse(400,
                  "the namespace of the provided object does not match the namespace sent on the request");
  }
  const std::string_view name = as_text(at(metadata, "name"));
  if (call.key.name.empty()) {
    call.key.name = name;
  } else if (name != call.key.name) {
    return refuse(400, "the name of the object ({}) does not match the name on the URL ({})", quoted(name),
                  quoted(call.key.name));
  }
  return {};
}

}  // namespace cuttle::apiserver
