#include <sqlite3.h>

#include "apiserver/storage/persistence.h"

namespace cuttle::apiserver {
namespace {

constexpr std::int64_t table_format = 1;

constexpr const char* create_tables = R"(
  BEGIN;
  CREATE TABLE objects (
    collection TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL,
    revision INTEGER NOT NULL, written INTEGER NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (collection, namespace, name));
  CREATE TABLE head (revision INTEGER NOT NULL);
  INSERT INTO head VALUES (0);
  PRAGMA user_version = 1;
  COMMIT;)";

// Reads are served from memory, so SQLite's own cache can be small.
constexpr const char* connection_settings = R"(
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA cache_size = -256;
  PRAGMA journal_size_limit = 8388608;)";

struct SqliteCloser {
  void operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
  void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
};
using Statement = std::unique_ptr<sqlite3_stmt, SqliteCloser>;

void bind_value(sqlite3_stmt* statement, int index, std::int64_t number) {
  sqlite3_bind_int64(statement, index, number);
}

void bind_value(sqlite3_stmt* statement, int index, std::string_view text) {
  sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
}

std::string column_text(sqlite3_stmt* row, int index) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(row, index));
  return {bytes, bytes + sqlite3_column_bytes(row, index)};
}

class Sqlite final : public Persistence {
 public:
  explicit Sqlite(Path file) : file_(std::move(file)) {}

  Result<> open() {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open_v2(file_.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
    connection_.reset(opened);
    TRY(expect(SQLITE_OK, status));

    const std::int64_t format = TRY(query_number("PRAGMA user_version"));
    if (format > table_format) {
      return fail(Code::unsupported, "{}: format {} is from a newer Cuttle; this one reads format {}",
                  file_.string(), format, table_format);
    }
    TRY(execute(connection_settings));
    if (format == 0) {
      TRY(execute(create_tables));
    }
    put_ =
        TRY(prepare("INSERT INTO objects VALUES (?1, ?2, ?3, ?4, ?5, ?6) "
                    "ON CONFLICT DO UPDATE SET revision = ?4, written = ?5, body = ?6"));
    remove_ = TRY(prepare("DELETE FROM objects WHERE collection = ? AND namespace = ? AND name = ?"));
    advance_ = TRY(prepare("UPDATE head SET revision = ?"));
    return {};
  }

  Result<Revision> load(const Visitor& visit) override {
    const Statement rows =
        TRY(prepare("SELECT collection, namespace, name, revision, written, body FROM objects"));
    sqlite3_stmt* row = rows.get();
    int status = SQLITE_OK;
    while ((status = sqlite3_step(row)) == SQLITE_ROW) {
      visit(column_text(row, 0),
            std::make_shared<const Record>(
                kube::ObjectKey{column_text(row, 1), column_text(row, 2)}, sqlite3_column_int64(row, 3),
                WallTime(std::chrono::seconds(sqlite3_column_int64(row, 4))), column_text(row, 5)));
    }
    TRY(expect(SQLITE_DONE, status));
    return query_number("SELECT revision FROM head");
  }

  Result<> commit(std::span<const Change> changes) override {
    auto committed = transact(changes);
    if (!committed) {
      std::ignore = execute("ROLLBACK");  // fails only where SQLite has rolled back already
    }
    return committed;
  }

 private:
  Result<> transact(std::span<const Change> changes) {
    TRY(execute("BEGIN IMMEDIATE"));
    for (const Change& change : changes) {
      const auto& [namespace_name, name] = change.key();
      if (change.after) {
        const auto written = std::chrono::floor<std::chrono::seconds>(change.after->written());
        TRY(run(put_, change.collection, namespace_name, name, change.revision,
                written.time_since_epoch().count(), change.after->text()));
      } else {
        TRY(run(remove_, change.collection, namespace_name, name));
      }
    }
    TRY(run(advance_, changes.back().revision));
    return execute("COMMIT");
  }

  Result<> expect(int wanted, int status) const {
    if (status != wanted) {
      return fail(Code::internal, "{}: {}", file_.string(), sqlite3_errmsg(connection_.get()));
    }
    return {};
  }

  Result<> execute(const char* sql) {
    return expect(SQLITE_OK, sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
  }

  Result<Statement> prepare(const char* sql) {
    sqlite3_stmt* statement = nullptr;
    TRY(expect(SQLITE_OK, sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr)));
    return Statement(statement);
  }

  Result<std::int64_t> query_number(const char* sql) {
    const Statement query = TRY(prepare(sql));
    TRY(expect(SQLITE_ROW, sqlite3_step(query.get())));
    return sqlite3_column_int64(query.get(), 0);
  }

  template <typename... Values>
  Result<> run(const Statement& statement, const Values&... values) {
    int index = 0;
    (bind_value(statement.get(), ++index, values), ...);
    auto done = expect(SQLITE_DONE, sqlite3_step(statement.get()));
    sqlite3_reset(statement.get());
    return done;
  }

  Path file_;
  std::unique_ptr<sqlite3, SqliteCloser> connection_;
  Statement put_;
  Statement remove_;
  Statement advance_;
};

}  // namespace

Result<std::unique_ptr<Persistence>> open_sqlite(const Path& file) {
  // It holds Secrets. SQLite gives its journal the same mode.
  if (std::error_code error; !std::filesystem::exists(file, error) && !error) {
    TRY(write_private_file(file, ""));
  }
  auto sqlite = std::make_unique<Sqlite>(file);
  TRY(sqlite->open());
  return sqlite;
}

}  // namespace cuttle::apiserver
