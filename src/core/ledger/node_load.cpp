#include "core/ledger/node_load.h"

#include <tuple>

namespace ledger {

void NodeLoad::make_room(size_t jobs, size_t words) {
    // Three digits fill the smallest block that malloc gives.
    const size_t places = std::max<size_t>({3, places_, std::bit_width(jobs)});
    words = std::max<size_t>(words, words_);
    if (places == places_ && words == words_) return;
    std::vector<uint64_t> digits(words * places);
    for (uint32_t w = 0; w < words_; ++w) {
        for (uint32_t place = 0; place < places_; ++place) {
            digits[w * places + place] = digit(w, place);
        }
    }
    digits_ = std::move(digits);
    words_ = words;
    places_ = places;
}

void NodeLoad::add(const Record& record, uint32_t holding, uint32_t gpus) noexcept {
    change(record, holding, gpus, 1);
}

void NodeLoad::remove(const Record& record, uint32_t holding, uint32_t gpus) noexcept {
    change(record, holding, gpus, -1);
}

void NodeLoad::change(const Record& record, uint32_t holding, uint32_t gpus,
                      int64_t sign) noexcept {
    memory_ += sign * record.allocation[holding].memory.count;
    gpus_ += sign * gpus;
    if (record.suspended) return;
    running_jobs_ += sign;
    if (record.whole_node) {
        whole_node_jobs_ += sign;
        return;
    }
    const auto cores = record.allocation.core_words(holding);
    for (size_t w = 0; w < cores.size(); ++w) {
        uint64_t carry = cores[w];
        for (uint32_t place = 0; place < places_ && carry != 0; ++place) {
            uint64_t& mask = digits_[w * places_ + place];
            mask ^= carry;
            carry &= sign > 0 ? ~mask : mask;
        }
    }
}

uint64_t NodeLoad::digit(uint32_t word, uint32_t place) const noexcept {
    return word < words_ && place < places_ ? digits_[word * places_ + place] : 0;
}

std::array<uint32_t, kCountedDepths> NodeLoad::open_cores(const Shape& shape) const noexcept {
    static_assert(kCountedDepths == 4, "the two lowest digits tell the depths apart");
    std::array<uint32_t, kCountedDepths> at_most{};
    for (uint32_t w = 0; w < shape.words(); ++w) {
        uint64_t shallow = shape.all_cores().word(w);
        for (uint32_t place = 2; place < places_; ++place) shallow &= ~digit(w, place);
        const uint64_t ones = digit(w, 0);
        const uint64_t twos = digit(w, 1);
        at_most[0] += count_bits(shallow & ~twos & ~ones);
        at_most[1] += count_bits(shallow & ~twos);
        at_most[2] += count_bits(shallow & ~(twos & ones));
        at_most[3] += count_bits(shallow);
    }
    std::array<uint32_t, kCountedDepths> open{};
    for (uint32_t depth = whole_node_jobs_; depth < kCountedDepths; ++depth) {
        open[depth] = at_most[depth - whole_node_jobs_];
    }
    return open;
}

bool NodeLoad::operator==(const NodeLoad& other) const {
    for (uint32_t w = 0; w < std::max(words_, other.words_); ++w) {
        for (uint32_t place = 0; place < std::max(places_, other.places_); ++place) {
            if (digit(w, place) != other.digit(w, place)) return false;
        }
    }
    return std::tie(memory_, gpus_, running_jobs_, whole_node_jobs_) ==
           std::tie(other.memory_, other.gpus_, other.running_jobs_, other.whole_node_jobs_);
}

}  // namespace ledger
