// Records what has happened to each node, by name, and how suspect that makes it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ledger::health {

using Time = int64_t;  // Seconds since 1970.
using Seconds = int64_t;

enum class Kind : uint8_t {
    kResumeFailed,  // amount: the ResumeTimeout that ran out.
    kLateBoot,      // amount: seconds from the request to the answer.
    kBoot,          // amount: the same, for an answer in time.
    kLostStep,      // amount: the job's ID.
    kGresShort,     // amount: how many were found, of `expected`.
    kGresRestored,
};

struct Event {
    Time at = 0;
    Kind kind = Kind::kBoot;
    int64_t amount = 0;
    int64_t expected = 0;
    std::string gres = {};

    // By time first.
    auto operator<=>(const Event&) const = default;
};

// One node's events, oldest first.
using History = std::vector<Event>;

// When each node's record was last cleared.
using Clearances = std::map<std::string, Time, std::less<>>;

// A set of events that keeps the latest few of each kind for each node. As adding one twice
// changes nothing, two copies can be merged in any order.
class Records {
public:
    // Each returns whether anything changed.
    bool add(const std::string& node, const Event& event);
    bool merge(const Records& other);
    bool clear(const Clearances& clearances);
    bool expire(Time now);

    [[nodiscard]] const History& of(std::string_view node) const;
    [[nodiscard]] const auto& nodes() const { return nodes_; }
    bool operator==(const Records& other) const { return nodes_ == other.nodes_; }

private:
    template <typename Cutoff>
    bool drop_until(Cutoff cutoff);

    std::map<std::string, History, std::less<>> nodes_;
    History none_;
};

// 0 for a healthy node, up to 3. Each fault counts for half as much after every `half_life`. A boot
// in time makes up for failed resumes, and GRES that come back make up for their absence.
uint8_t suspicion(const History& history, Time now, Seconds half_life);

// Notes what a node reported, if that is news. Returns whether it was.
bool note_gres(Records& records, const std::string& node, const std::string& gres, int64_t found,
               int64_t expected, Time now);

}  // namespace ledger::health
