// Reads the Standard Workload Format of the Parallel Workloads Archive.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "conf/text.h"
#include "replay/history.h"

namespace ledger::replay {
namespace {

constexpr size_t kFields = 18;
enum Field : uint8_t {
    kSubmit = 1,
    kRuntime = 3,
    kCpus = 4,
    kAskedCpus = 7,
    kLimit = 8,
    kKibPerCpu = 9
};

// The numbers on a line, or nothing if it holds anything else.
std::optional<std::vector<double>> numbers_in(std::string_view line) {
    constexpr std::string_view kSeparators = " \t,;|\"\x1a";
    std::vector<double> numbers;
    for (size_t at = 0; (at = line.find_first_not_of(kSeparators, at)) != std::string_view::npos;) {
        const size_t end = std::min(line.size(), line.find_first_of(kSeparators, at));
        double number = 0;
        const auto [rest, error] = std::from_chars(line.data() + at, line.data() + end, number);
        if (error != std::errc() || rest != line.data() + end ||
            !(std::abs(number) <= kLargestNumber)) {
            return std::nullopt;
        }
        numbers.push_back(number);
        at = end;
    }
    return numbers;
}

// The format writes -1 for what is not known.
PastJob job_of(const std::vector<double>& fields, size_t line) {
    const auto whole = [](double value) {
        return std::llround(std::clamp<double>(value, 0, kLargestNumber));
    };
    const double cpus = fields[fields[kCpus] > 0 ? kCpus : kAskedCpus];
    return {.line = line,
            .submit = whole(fields[kSubmit]),
            .runtime = whole(fields[kRuntime]),
            .limit = whole(fields[kLimit]),
            .cpus = whole(cpus),
            .memory = whole(std::max(0.0, fields[kKibPerCpu]) * cpus / 1024)};
}

}  // namespace

std::optional<History> read_swf(const TextFile& file) {
    std::optional<History> history;
    for (size_t line = 1; line <= file.lines.size(); ++line) {
        const std::string_view text = conf::trim(file.lines[line - 1]);
        if (text.starts_with(';') || text.starts_with('#')) continue;
        const auto fields = numbers_in(text);
        if (fields && fields->empty()) continue;
        if (!fields || fields->size() != kFields) {
            const bool is_title = !history && std::count_if(text.begin(), text.end(), [](char c) {
                                                  return c >= '0' && c <= '9';
                                              }) < std::ptrdiff_t{kFields};
            if (is_title) continue;
            throw BadInput(file.path, line,
                           history ? "a job in SWF has 18 numbers"
                                   : "this is neither a job in SWF, which has 18 numbers, nor "
                                     "below a header of sacct -P or of an openb pod list");
        }
        if (!history) history = History{"swf"};
        const PastJob job = job_of(*fields, line);
        if (job.runtime > 0 && job.cpus > 0) {
            history->jobs.push_back(job);
        } else {
            ++history->notes[kNeverRan];
        }
    }
    return history;
}

}  // namespace ledger::replay
