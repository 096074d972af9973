#include "replay/table.h"

#include <fcntl.h>
#include <iconv.h>

#include <algorithm>
#include <cstring>

#include "conf/text.h"
#include "util/descriptor.h"

namespace ledger::replay {
namespace {

constexpr size_t kMostLinesAboveHeader = 200;

// iconv takes the byte order from the mark at the start.
std::string utf8_of(const std::string& path, std::string utf16) {
    std::string text(2 * utf16.size(), '\0');
    char* from = utf16.data();
    char* to = text.data();
    size_t unread = utf16.size();
    size_t room = text.size();
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
    if (unread > 1) throw BadInput(path, 0, "it is not valid UTF-16; save it as UTF-8");
    return text.substr(0, text.size() - room);
}

std::string key_of(std::string_view heading) {
    std::string key = conf::lower(heading);
    std::erase_if(key, [](char c) { return c < 'a' || c > 'z'; });
    return key;
}

// Takes a quoted cell off the front. A quote that does not enclose a whole cell is plain text.
std::optional<std::string> take_quoted(std::string_view& rest, char separator) {
    const size_t open = rest.find_first_not_of(' ');
    if (open == std::string_view::npos || rest[open] != '"') return std::nullopt;
    std::string cell;
    for (size_t at = open + 1; at < rest.size(); ++at) {
        if (rest[at] != '"' || rest.substr(at++, 2) == "\"\"") {
            cell += rest[at];
            continue;
        }
        at = std::min(rest.size(), rest.find_first_not_of(' ', at));
        if (at < rest.size() && rest[at] != separator) break;
        rest.remove_prefix(at);
        return cell;
    }
    return std::nullopt;
}

std::vector<std::string> cells_of(std::string_view rest, char separator) {
    std::vector<std::string> cells;
    for (;; rest.remove_prefix(1)) {
        if (const auto quoted = take_quoted(rest, separator)) {
            cells.emplace_back(conf::trim(*quoted));
        } else {
            const size_t length = std::min(rest.size(), rest.find(separator));
            cells.emplace_back(conf::trim(rest.substr(0, length)));
            rest.remove_prefix(length);
        }
        if (rest.empty()) return cells;
    }
}

void drop_empty_tail(std::vector<std::string>& cells, size_t kept) {
    while (cells.size() > kept && cells.back().empty()) cells.pop_back();
}

}  // namespace

BadInput::BadInput(const std::string& path, size_t line, const std::string& message)
    : std::runtime_error(path + (line == 0 ? "" : ":" + std::to_string(line)) + ": " + message) {}

TextFile TextFile::read(const std::string& path) {
    const util::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    const auto bytes = util::read_all(file);
    if (!bytes) throw BadInput(path, 0, std::strerror(errno));
    return of(path, *bytes);
}

TextFile TextFile::of(std::string path, std::string_view bytes) {
    if (bytes.starts_with("\x1f\x8b")) throw BadInput(path, 0, "it is compressed; gunzip it");
    if (bytes.starts_with("PK\x03\x04")) throw BadInput(path, 0, "it is not text; save it as CSV");
    std::string converted;
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
        bytes = converted = utf8_of(path, std::string(bytes));
    }
    if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
    TextFile file{std::move(path), {}};
    while (!bytes.empty()) file.lines.emplace_back(conf::take_line(bytes));
    return file;
}

Table::Table(const TextFile& file, size_t line, char separator, std::vector<std::string> header)
    : file_(&file),
      header_line_(line),
      line_(line),
      separator_(separator),
      header_(std::move(header)) {
    drop_empty_tail(header_, 0);
}

std::optional<Table> Table::find(const TextFile& file, Names names) {
    const auto is_known = [&](const std::string& heading) {
        return std::find(names.begin(), names.end(), key_of(heading)) != names.end();
    };
    for (size_t at = 0; at < std::min(file.lines.size(), kMostLinesAboveHeader); ++at) {
        for (const char separator : {'|', '\t', ';', ','}) {
            auto header = cells_of(file.lines[at], separator);
            if (std::count_if(header.begin(), header.end(), is_known) >= 2) {
                return Table(file, at + 1, separator, std::move(header));
            }
        }
    }
    return std::nullopt;
}

std::optional<Table::Column> Table::column(Names names) const {
    for (const std::string_view name : names) {
        for (size_t index = 0; index < header_.size(); ++index) {
            if (key_of(header_[index]) == name) return Column{index};
        }
    }
    return std::nullopt;
}

Table::Column Table::required(Names names, std::string_view what) const {
    if (const auto found = column(names)) return *found;
    throw BadInput(file_->path, header_line_, "the header lacks " + std::string(what));
}

bool Table::next_row() {
    while (line_ < file_->lines.size()) {
        const std::string& text = file_->lines[line_++];
        if (text.find_first_not_of(" \t|;,\"\x1a") == std::string::npos) continue;
        cells_ = cells_of(text, separator_);
        drop_empty_tail(cells_, header_.size());
        if (cells_ == header_) continue;  // Several reports were joined.
        if (conf::same_word(cells_.front(), "total")) continue;
        if (cells_.size() == header_.size()) return true;
        if (text.starts_with('#')) continue;
        throw BadInput(file_->path, line_,
                       std::to_string(cells_.size()) + " fields where the header has " +
                           std::to_string(header_.size()) +
                           (cells_.size() > header_.size()
                                ? "; if a value holds the separator, quote it or choose another"
                                : ""));
    }
    return false;
}

std::string_view Table::cell(std::optional<Column> column) const {
    return column ? std::string_view(cells_[column->index]) : std::string_view();
}

void Table::reject(Column column, std::string_view expected) const {
    throw BadInput(file_->path, line_,
                   header_[column.index] + " is " + conf::quote(cell(column)) + ", which is not " +
                       std::string(expected));
}

bool Table::is_blank(std::string_view cell) {
    const Names blanks{"", "-", "unknown", "none", "n/a", "#n/a", "na", "nan", "null", "(null)"};
    return std::any_of(blanks.begin(), blanks.end(),
                       [&](std::string_view blank) { return conf::same_word(cell, blank); });
}

}  // namespace ledger::replay
