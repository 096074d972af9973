// Reads delimited text as people save it: any usual separator, encoding and order of columns.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace ledger::replay {

// A file cannot be used. The message names it, and the line if one is at fault.
struct BadInput : std::runtime_error {
    BadInput(const std::string& path, size_t line, const std::string& message);
};

struct TextFile {
    static TextFile read(const std::string& path);
    // Takes UTF-8 or UTF-16, with any line ends.
    static TextFile of(std::string path, std::string_view bytes);

    std::string path;
    std::vector<std::string> lines;
};

// Columns are named in lower case and without punctuation. The first of the names that exists
// is the one meant.
using Names = std::initializer_list<std::string_view>;

// The rows below a header, one at a time. The file must outlive it.
class Table {
public:
    struct Column {
        size_t index;
    };

    // The header is the first line that has at least two of the names.
    static std::optional<Table> find(const TextFile& file, Names names);

    std::optional<Column> column(Names names) const;
    Column required(Names names, std::string_view what) const;

    bool next_row();
    size_t line() const { return line_; }
    // Empty for a column that does not exist.
    std::string_view cell(std::optional<Column> column) const;
    [[noreturn]] void reject(Column column, std::string_view expected) const;

    // Nothing for a cell that is empty or says so.
    template <typename Parse>
    auto read(std::optional<Column> column, Parse parse, std::string_view expected) const {
        if (!column || is_blank(cell(column))) return decltype(parse(std::string_view{})){};
        auto value = parse(cell(column));
        if (!value) reject(*column, expected);
        return value;
    }
    template <typename Parse>
    auto need(Column column, Parse parse, std::string_view expected) const {
        const auto value = read(column, parse, expected);
        if (!value) reject(column, expected);
        return *value;
    }

    static bool is_blank(std::string_view cell);

private:
    Table(const TextFile& file, size_t line, char separator, std::vector<std::string> header);

    const TextFile* file_;
    size_t header_line_;
    size_t line_;
    char separator_;
    std::vector<std::string> header_;
    std::vector<std::string> cells_;
};

}  // namespace ledger::replay
