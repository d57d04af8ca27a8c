#include "kube/yaml_lines.h"

#include <new>

#include <yaml.h>

#include "kube/yaml_text.h"

namespace cuttle::kube {
namespace {

class YamlOutline {
 public:
  explicit YamlOutline(std::string_view text) {
    if (yaml_parser_initialize(&parser_) == 0) {
      throw std::bad_alloc();
    }
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(text.data()), text.size());
  }
  YamlOutline(const YamlOutline&) = delete;
  YamlOutline& operator=(const YamlOutline&) = delete;
  ~YamlOutline() {
    yaml_document_delete(&document_);
    yaml_parser_delete(&parser_);
  }

  // Null at the end.
  const yaml_node_t* next_document() {
    yaml_document_delete(&document_);
    return yaml_parser_load(&parser_, &document_) != 0 ? yaml_document_get_root_node(&document_) : nullptr;
  }

  // The key and the value of the last entry of that name, or two nulls.
  std::pair<const yaml_node_t*, const yaml_node_t*> entry(const yaml_node_t* mapping, std::string_view name) {
    std::pair<const yaml_node_t*, const yaml_node_t*> found;
    if (mapping == nullptr || mapping->type != YAML_MAPPING_NODE) {
      return found;
    }
    for (const auto& pair : std::span(mapping->data.mapping.pairs.start, mapping->data.mapping.pairs.top)) {
      const yaml_node_t* key = yaml_document_get_node(&document_, pair.key);
      if (key->type == YAML_SCALAR_NODE && name == reinterpret_cast<const char*>(key->data.scalar.value)) {
        found = {key, yaml_document_get_node(&document_, pair.value)};
      }
    }
    return found;
  }

 private:
  yaml_parser_t parser_{};
  yaml_document_t document_{};
};

}  // namespace

int line_of_key(std::string_view text, std::span<const std::string> path) {
  const std::string normal = normalise_yaml_text(text);
  YamlOutline outline(normal);
  const yaml_node_t* node = outline.next_document();
  while (node != nullptr && node->type != YAML_MAPPING_NODE) {
    node = outline.next_document();
  }
  int line = 1;
  for (const std::string& name : path) {
    const auto [key, value] = outline.entry(node, name);
    line = key != nullptr ? static_cast<int>(key->start_mark.line) + 1 : line;
    node = value;
  }
  return line;
}

}  // namespace cuttle::kube
