#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/files.h"

struct sqlite3;       // NOLINT(readability-identifier-naming)
struct sqlite3_stmt;  // NOLINT(readability-identifier-naming)

namespace tegraprof {

// The default is NULL.
using SqlValue = std::variant<std::monostate, int64_t, double, std::string>;

// A new database file. Every failure is thrown, with its cause.
class SqliteDatabase {
 public:
  explicit SqliteDatabase(const fs::path& path);

  void Execute(const char* sql);

 private:
  friend class RowInserter;

  struct Release {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };
  using Statement = std::unique_ptr<sqlite3_stmt, Release>;

  Statement Prepare(const std::string& sql);
  void Run(const Statement& statement, const std::vector<SqlValue>& parameters);
  void Check(int status) const;

  std::unique_ptr<sqlite3, Release> handle_;
};

// Inserts many rows with each statement, which is more than twice as fast as one.
class RowInserter {
 public:
  RowInserter(SqliteDatabase& database, std::string table, size_t columns);

  void Add(std::initializer_list<SqlValue> row);

  // Rows are not all in the table until this is called.
  void Flush();

 private:
  SqliteDatabase::Statement PrepareInsert(size_t rows);

  SqliteDatabase& database_;
  std::string table_;
  size_t columns_;
  SqliteDatabase::Statement full_batch_;
  std::vector<SqlValue> values_;
};

}  // namespace tegraprof
