// A JSON value for output. It keeps nlohmann/json, which is slow to compile, in one file.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ledger::sledger {

// Its text is one line of ASCII. Bytes that are not UTF-8 become U+FFFD.
class Json {
public:
    using Members = std::vector<std::pair<std::string, Json>>;

    Json() = default;  // null
    Json(std::string_view text);
    Json(const std::string& text) : Json(std::string_view(text)) {}
    Json(const char* text) : Json(std::string_view(text)) {}
    Json(bool value) : text_(value ? "true" : "false") {}
    Json(double value);
    template <std::integral Number>
    Json(Number value) : text_(std::to_string(value)) {}
    template <typename Value>
    Json(const std::optional<Value>& value) : Json(value ? Json(*value) : Json()) {}
    template <typename Value>
    Json(const std::vector<Value>& values) : text_("[") {
        for (const auto& value : values) append(Json(value).text_);
        text_ += ']';
    }

    static Json object(const Members& members);

    [[nodiscard]] const std::string& text() const { return text_; }

private:
    void append(const std::string& item);

    std::string text_ = "null";
};

}  // namespace ledger::sledger
