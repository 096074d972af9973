#include "health/lost_run.h"

#include <array>
#include <ctime>

#include "health/word_lines.h"

namespace ledger::health {
namespace {

using std::to_string;

// The sentence is read back by nodes, perhaps of another version, so its wording is a format.
constexpr std::string_view kBeforeRun = "ledger: the batch step of run ";
constexpr std::string_view kBeforeNode = " vanished from node ";
constexpr std::string_view kBeforeStarted = " without reporting its end (started ";
constexpr std::string_view kBeforeMissed = ", missed ";
constexpr std::string_view kRequeued = "requeued";
constexpr std::string_view kEnd = "); see sledger lost";
constexpr const char* kTimeFormat = "%Y-%m-%dT%H:%M:%SZ";

// A node's clock may be this far behind. A requeued job waits longer before it starts again.
constexpr Seconds kClockSlack = 3;

// Takes the text up to the mark, and the mark. Without the mark, takes all and gives nothing.
std::string take_until(std::string_view& text, std::string_view mark) {
    const size_t at = text.find(mark);
    std::string taken(at == std::string_view::npos ? "" : text.substr(0, at));
    text.remove_prefix(at == std::string_view::npos ? text.size() : at + mark.size());
    return taken;
}

std::optional<Time> parse_utc(const std::string& text) {
    std::tm parts{};
    const char* end = strptime(text.c_str(), kTimeFormat, &parts);
    if (!end || *end) return std::nullopt;
    return timegm(&parts);
}

// The last whole sentence, or nothing. A site's own text can hold a piece of one.
std::string_view sentence_in(std::string_view comment) {
    const size_t start = comment.rfind(kBeforeRun, comment.rfind(kEnd));
    const size_t end = comment.find(kEnd, start);
    if (end == std::string_view::npos) return {};
    return comment.substr(start, end + kEnd.size() - start);
}

}  // namespace

std::string utc_text(Time time) {
    const std::time_t seconds = time;
    std::tm parts{};
    std::array<char, 40> text{};
    if (!gmtime_r(&seconds, &parts)) return to_string(time);
    return {text.data(), std::strftime(text.data(), text.size(), kTimeFormat, &parts)};
}

std::string with_lost_run(std::string_view comment, const LostRun& lost) {
    std::string sentence(kBeforeRun);
    sentence.append(to_string(lost.run)).append(kBeforeNode).append(lost.node);
    sentence.append(kBeforeStarted).append(utc_text(lost.started));
    sentence.append(kBeforeMissed).append(utc_text(lost.missed));
    sentence.append(lost.requeued ? ", " : ", not ").append(kRequeued).append(kEnd);

    std::string result(comment);
    if (const std::string_view old = sentence_in(comment); !old.empty()) {
        return result.replace(old.data() - comment.data(), old.size(), sentence);
    }
    return result + (result.empty() ? "" : "; ") + sentence;
}

std::optional<LostRun> find_lost_run(std::string_view comment) {
    comment = sentence_in(comment);
    take_until(comment, kBeforeRun);
    const auto run = parse_amount(take_until(comment, kBeforeNode));
    std::string node = take_until(comment, kBeforeStarted);
    const auto started = parse_utc(take_until(comment, kBeforeMissed));
    const auto missed = parse_utc(take_until(comment, ", "));
    const std::string fate = take_until(comment, kEnd);
    if (!run || !started || !missed || fate.empty()) return std::nullopt;
    return LostRun{static_cast<uint32_t>(*run), std::move(node), *started, *missed,
                   fate == kRequeued};
}

std::string encode(const Receipt& receipt) {
    return join_words({to_string(receipt.job_id), to_string(receipt.user_id), receipt.node,
                       to_string(receipt.started), to_string(receipt.finished),
                       to_string(receipt.exit_code)});
}

std::optional<Receipt> decode_receipt(std::string_view payload) {
    const auto lines = split_lines(payload, 6);
    if (!lines || lines->size() != 1) return std::nullopt;
    const Words& words = lines->front();
    const auto job_id = parse_amount(words[0]);
    const auto user_id = parse_amount(words[1]);
    const auto started = parse_amount(words[3]);
    const auto finished = parse_amount(words[4]);
    const auto exit_code = parse_amount(words[5]);
    if (!job_id || !user_id || !started || !finished || !exit_code) return std::nullopt;
    if (*job_id > UINT32_MAX || *user_id > UINT32_MAX || *exit_code > 255) return std::nullopt;
    return Receipt{static_cast<uint32_t>(*job_id),
                   static_cast<uint32_t>(*user_id),
                   words[2],
                   *started,
                   *finished,
                   static_cast<int>(*exit_code)};
}

bool shows_finished(const Receipt& receipt, const LostRun& lost, uint32_t user_id) {
    return receipt.user_id == user_id && receipt.node == lost.node &&
           receipt.started + kClockSlack >= lost.started && receipt.finished < lost.missed;
}

bool caused_last_restart(const LostRun& lost, uint32_t restarts) {
    return lost.requeued && lost.run == restarts;
}

}  // namespace ledger::health
