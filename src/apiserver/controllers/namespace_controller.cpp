#include "apiserver/controllers/namespace_controller.h"

#include <algorithm>

#include "apiserver/registry/core/core.h"
#include "apiserver/registry/metadata.h"

namespace cuttle::apiserver {

NamespaceController::NamespaceController(Database& database, const Catalog& catalog)
    : database_(database), catalog_(catalog), namespaces_(catalog.store_of("namespaces")) {
  for (const std::string_view name : system_namespaces) {
    backlog_.add(std::string(name));
  }
  for (const RecordPtr& record : namespaces_->collection().records()) {
    backlog_.add(record->key().name);
  }
  database.observe([this](const Collection& collection, const Change& change) {
    const auto& [home, name] = change.key();
    if (&collection == &namespaces_->collection()) {
      backlog_.add(name);
    } else if (!change.after && !home.empty() && collection.empty(home)) {
      backlog_.add(home);
    }
  });
}

Task<Outcome<>> NamespaceController::create_system_namespaces(Context ctx) {
  std::vector<std::string> missing(system_namespaces.begin(), system_namespaces.end());
  std::erase_if(missing, [this](const std::string& name) {
    return namespaces_->collection().find({"", name}) != nullptr;
  });
  return in_parallel(ctx, std::move(missing),
                     [this](const Context& worker, const std::string& name) { return create(worker, name); });
}

Task<void> NamespaceController::run(Context ctx) {
  return backlog_.run(
      ctx, [this](const Context& worker, const std::string& name) { return examine(worker, name); });
}

Task<Outcome<>> NamespaceController::examine(Context ctx, std::string name) {
  const RecordPtr record = namespaces_->collection().find({"", name});
  if (record && record->summary().deleting) {
    co_return co_await drain(ctx, name);
  }
  if (!record && std::ranges::find(system_namespaces, name) != system_namespaces.end()) {
    co_return co_await create(ctx, name);
  }
  co_return {};
}

Task<Outcome<>> NamespaceController::create(Context ctx, std::string name) {
  Json object = {{"metadata", {{"name", name}}}};
  CO_TRY(decode(namespaces_->kind(), object));
  rest::Call call{.ctx = ctx, .key = {"", name}};
  CO_TRY(co_await namespaces_->create(call, std::move(object)));
  co_return {};
}

Task<Outcome<>> NamespaceController::drain(Context ctx, std::string name) {
  CO_TRY(co_await database_.flush(ctx));  // objects that were admitted just before the deletion
  bool empty = true;
  for (const auto stores = catalog_.stores(); const auto& [collection, store] : stores) {
    CO_TRY(co_await store->remove_records(ctx, store->collection().records(name)));
    empty = empty && store->collection().empty(name);
  }
  if (!empty) {
    co_return {};  // finalizers hold the rest, and the last to go brings us back
  }
  co_return co_await namespaces_->amend(ctx, {"", name}, [](Json& object) {
    if (is_deleting(object)) {
      object["spec"].erase("finalizers");
    }
  });
}

}  // namespace cuttle::apiserver
