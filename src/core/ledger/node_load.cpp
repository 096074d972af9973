#include "core/ledger/node_load.h"

#include <tuple>

namespace ledger {

void NodeLoad::make_room(size_t jobs, size_t words) {
    // Three digits fill the smallest block that malloc gives.
    const size_t needed = std::max<size_t>(3, std::bit_width(jobs));
    const size_t places = std::max<size_t>(places_, needed);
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

void NodeLoad::change(const NodeJob& node_job, int64_t sign) noexcept {
    const Record& record = node_job.record();
    memory_ += sign * node_job.memory().count;
    gpus_ += sign * node_job.gpus;
    if (record.suspended) return;
    running_jobs_ += sign;
    if (record.oversubscribe == OverSubscribe::kNo) unshared_jobs_ += sign;
    if (record.oversubscribe == OverSubscribe::kYes) {
        const auto partition = static_cast<uint64_t>(node_job.booking->partition);
        sharing_jobs_ += sign;
        partition_sum_ += sign * partition;
        partition_square_sum_ += sign * partition * partition;
    }
    if (record.whole_node) {
        whole_node_jobs_ += sign;
        return;
    }
    const auto cores = record.allocation.core_words(node_job.holding);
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

uint64_t NodeLoad::cores_with_at_least(uint32_t jobs, uint32_t word) const noexcept {
    const uint64_t least = sub_sat(jobs, whole_node_jobs_);
    if (least >> places_ != 0) return 0;
    // Compares every core's count with `least` at once, from the lowest digit up.
    uint64_t enough = ~uint64_t{0};
    for (uint32_t place = 0; place < places_; ++place) {
        const uint64_t mask = digit(word, place);
        enough = (least & bit(place)) != 0 ? enough & mask : enough | mask;
    }
    return enough;
}

std::array<uint32_t, kCountedDepths> NodeLoad::open_cores(const Shape& shape) const noexcept {
    std::array<uint32_t, kCountedDepths> open{};
    for (uint32_t w = 0; w < shape.words(); ++w) {
        for (uint32_t depth = 0; depth < kCountedDepths; ++depth) {
            open[depth] +=
                count_bits(shape.all_cores().word(w) & ~cores_with_at_least(depth + 1, w));
        }
    }
    return open;
}

bool NodeLoad::all_share_in(PartitionId partition) const noexcept {
    const auto id = static_cast<uint64_t>(partition);
    return sharing_jobs_ == running_jobs_ && partition_sum_ == sharing_jobs_ * id &&
           partition_square_sum_ == sharing_jobs_ * id * id;
}

bool NodeLoad::operator==(const NodeLoad& other) const {
    for (uint32_t w = 0; w < std::max(words_, other.words_); ++w) {
        for (uint32_t place = 0; place < std::max(places_, other.places_); ++place) {
            if (digit(w, place) != other.digit(w, place)) return false;
        }
    }
    const auto sums = [](const NodeLoad& load) {
        return std::tie(load.memory_, load.gpus_, load.partition_sum_, load.partition_square_sum_,
                        load.running_jobs_, load.whole_node_jobs_, load.unshared_jobs_,
                        load.sharing_jobs_);
    };
    return sums(*this) == sums(other);
}

}  // namespace ledger
