#include "apiserver/registry/kind.h"

#include <algorithm>

#include "base/text.h"
#include "kube/yaml.h"

namespace cuttle::apiserver {

Json built_in_schema(std::string_view name) {
  const std::string file_name = std::string(name) + ".yaml";
  const auto files = schema_files();
  const auto file = std::ranges::find(files, file_name, &EmbeddedFile::name);
  ensure(file != files.end(), "a built-in kind has a schema");
  auto documents = kube::parse_yaml(file->text);
  ensure(documents.has_value(), documents ? "" : documents.error().within(file_name).message);
  return std::move(documents->at(0).value);
}

Json with_standard_fields(Json schema) {
  static const std::string standard = to_text(at(built_in_schema("object"), "properties"));
  schema["properties"].update(Json::parse(standard));
  return schema;
}

Kind built_in_kind(Kind kind) {
  kind.built_in = true;
  kind.singular = to_lower(kind.resource.kind);
  kind.list_kind = kind.resource.kind + "List";
  kind.describe = [name = kind.singular] { return with_standard_fields(built_in_schema(name)); };
  auto schema = kube::Schema::compile(kind.describe(), kind.singular, kube::Schema::Dialect::built_in);
  ensure(schema.has_value(), schema ? "" : schema.error().text());
  kind.schema = *std::move(schema);
  return kind;
}

}  // namespace cuttle::apiserver
