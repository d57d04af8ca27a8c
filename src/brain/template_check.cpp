#include "brain/template_check.h"

#include "base/text.h"

namespace cuttle::brain {
namespace {

constexpr std::string_view template_path = "spec.template";

}  // namespace

runtime::Verdict check_template(const Json& link, const kube::Schema& model_schema) {
  const Json& spec = at(link, "spec", "template", "spec");
  Json device = {{"apiVersion", at(link, "spec", "model", "apiVersion")},
                 {"kind", at(link, "spec", "model", "kind")},
                 {"metadata", {{"name", text_at(link, "metadata", "name")}}},
                 {"spec", spec.is_null() ? Json::object() : spec}};
  runtime::Verdict verdict;
  for (const std::string& field : model_schema.prune(device)) {
    verdict.warnings.push_back(
        fmt::format("unknown field {} is ignored", quoted(kube::child_path(template_path, field))));
  }
  if (const auto defaulted = model_schema.apply_defaults(device); !defaulted) {
    verdict.errors.add(kube::FieldError::forbidden(std::string(template_path), defaulted.error().message));
    return verdict;
  }
  for (kube::FieldError error : model_schema.validate(device)) {
    error.field =
        error.field.empty() ? std::string(template_path) : kube::child_path(template_path, error.field);
    verdict.errors.add(std::move(error));
  }
  return verdict;
}

}  // namespace cuttle::brain
