// The payloads of the files that hold health records: one line of words for each item.
#pragma once

#include <optional>

#include "health/records.h"

namespace ledger::health {

// The word for a kind, in files and in JSON.
std::string_view name_of(Kind kind);

std::string encode(const Records& records);
std::optional<Records> decode_records(std::string_view payload);

std::string encode(const Clearances& clearances);
std::optional<Clearances> decode_clearances(std::string_view payload);

}  // namespace ledger::health
