#include "collector/export/sqlite_database.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include "base/errors.h"

namespace tegraprof {
namespace {

// Releases before 3.32 allow no more in one statement.
constexpr size_t kMostParameters = 999;

int Bind(sqlite3_stmt* statement, int index, std::monostate /*null*/) {
  return sqlite3_bind_null(statement, index);
}

int Bind(sqlite3_stmt* statement, int index, int64_t value) {
  return sqlite3_bind_int64(statement, index, value);
}

int Bind(sqlite3_stmt* statement, int index, double value) {
  return sqlite3_bind_double(statement, index, value);
}

int Bind(sqlite3_stmt* statement, int index, const std::string& value) {
  return sqlite3_bind_text64(statement, index, value.data(), value.size(), SQLITE_STATIC,
                             SQLITE_UTF8);
}

}  // namespace

void SqliteDatabase::Release::operator()(sqlite3* handle) const { sqlite3_close(handle); }

void SqliteDatabase::Release::operator()(sqlite3_stmt* statement) const {
  sqlite3_finalize(statement);
}

SqliteDatabase::SqliteDatabase(const fs::path& path) {
  sqlite3* handle = nullptr;
  // An absolute path cannot be taken for a "file:" URI.
  const int status =
      sqlite3_open_v2(fs::absolute(path).c_str(), &handle,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  Check(status);
}

void SqliteDatabase::Execute(const char* sql) {
  Check(sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr));
}

SqliteDatabase::Statement SqliteDatabase::Prepare(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  Check(sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr));
  return Statement(statement);
}

void SqliteDatabase::Run(const Statement& statement, const std::vector<SqlValue>& parameters) {
  int index = 0;
  for (const SqlValue& parameter : parameters) {
    Check(std::visit([&](const auto& value) { return Bind(statement.get(), ++index, value); },
                     parameter));
  }
  Check(sqlite3_step(statement.get()));
  Check(sqlite3_reset(statement.get()));
}

void SqliteDatabase::Check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_DONE) return;
  const std::string what = "cannot write the SQLite report";
  int error = status == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(handle_.get());
  // A failed COMMIT leaves its cause only with the file.
  if (error == 0 && status == SQLITE_IOERR) {
    sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_LAST_ERRNO, &error);
  }
  if (error != 0) ThrowErrno(what, error);
  throw std::runtime_error(what + ": " + sqlite3_errmsg(handle_.get()));
}

RowInserter::RowInserter(SqliteDatabase& database, std::string table, size_t columns)
    : database_(database), table_(std::move(table)), columns_(columns) {}

void RowInserter::Add(std::initializer_list<SqlValue> row) {
  values_.insert(values_.end(), row);
  if (values_.size() + columns_ <= kMostParameters) return;
  if (!full_batch_) full_batch_ = PrepareInsert(values_.size() / columns_);
  database_.Run(full_batch_, values_);
  values_.clear();
}

void RowInserter::Flush() {
  if (values_.empty()) return;
  database_.Run(PrepareInsert(values_.size() / columns_), values_);
  values_.clear();
}

SqliteDatabase::Statement RowInserter::PrepareInsert(size_t rows) {
  const std::vector<std::string_view> marks(columns_, "?");
  const std::vector<std::string> tuples(rows, fmt::format("({})", fmt::join(marks, ",")));
  return database_.Prepare(fmt::format("INSERT INTO {} VALUES {}", table_, fmt::join(tuples, ",")));
}

}  // namespace tegraprof
