#include "conf/keys.h"

#include <algorithm>
#include <iterator>

#include "conf/text.h"

namespace ledger::conf {
namespace {

bool is_among(const Pair& pair, Keys keys) {
    return std::ranges::any_of(keys, [&](std::string_view key) { return pair.is(key); });
}

// A key that resembles none of these passes, as another release of Slurm may have it.
void require_spelling(const Pair& pair, Keys keys) {
    if (is_among(pair, keys)) return;
    std::vector<std::string_view> alike;
    std::ranges::copy_if(keys, std::back_inserter(alike),
                         [&](std::string_view key) { return resembles(pair.key, key); });
    if (alike.empty()) return;
    throw Error{pair.where, "unknown key " + quote(pair.key) + "; the nearest valid key is " +
                                std::string(nearest_word(pair.key, alike))};
}

// An empty value, or a quote that closes too late, swallows the next pair.
void require_own_value(const Pair& pair, Keys keys) {
    if (pair.is("Reason") || !is_among(pair, keys)) return;
    for (const std::string& word : split(pair.value, ' ')) {
        const size_t equals = word.find('=');
        if (equals == std::string::npos || std::ranges::count(keys, word.substr(0, equals)) == 0)
            continue;
        throw Error{pair.where, quote(word) + " counts as the value of " + pair.key +
                                    "; give that its own value, and quote each value apart"};
    }
}

}  // namespace

void require_keys(const Line& line, Keys keys) {
    for (const Pair& pair : line.pairs) {
        require_spelling(pair, keys);
        require_own_value(pair, keys);
    }
}

void require_none_of(const Line& line, Keys keys) {
    for (const Pair& pair : line.pairs) {
        if (!is_among(pair, keys)) continue;
        throw Error{pair.where, pair.key + " belongs on a line that begins with " +
                                    std::string(keys.front()) +
                                    "; to continue one, end it with a backslash"};
    }
}

}  // namespace ledger::conf
