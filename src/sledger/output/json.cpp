#include "sledger/output/json.h"

#include <nlohmann/json.hpp>

namespace ledger::sledger {

Json::Json(std::string_view text)
    : text_(nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)) {}

Json::Json(double value) : text_(nlohmann::json(value).dump()) {}

Json Json::object(const Members& members) {
    Json json;
    json.text_ = "{";
    for (const auto& [name, value] : members) json.append(Json(name).text_ + ':' + value.text_);
    json.text_ += '}';
    return json;
}

void Json::append(const std::string& item) {
    text_.append(text_.size() > 1 ? "," : "").append(item);
}

}  // namespace ledger::sledger
