// sledger try: says where and when a job would run, and submits nothing.
#include "sledger/commands/sbatch_options.h"
#include "sledger/commands/wait_report.h"
#include "sledger/output/terminal.h"

namespace ledger::sledger {
namespace {

void print_report(const WaitReport& report) {
    if (report.fits_now()) {
        print_line("Partition " + report.job().request.partition + " has room for it now:");
        report.print_allocation();
    } else {
        print_line("There is no room for it now.");
        report.print_obstacles();
    }
}

class Try : public Command {
public:
    Usage usage() override {
        return {"try", "Say where and when a job with these sbatch options would run", {}, &words_};
    }

    Exit run(const Context& context) override {
        const LoadedSnapshot loaded = load_snapshot(context);
        std::vector<Json> partitions;
        bool fits = false;
        for (snapshot::PendingJob& job : imagine_job(loaded, words_)) {
            const WaitReport report(loaded, std::move(job));
            fits |= report.fits_now();
            partitions.push_back(report.json());
            if (!context.json) print_report(report);
        }
        if (context.json) {
            print(Json::object({{"partitions", partitions}, {"snapshot", age_json(loaded)}}));
        } else {
            print_line("Waiting jobs, limits and reservations may delay it. " + age_line(loaded));
        }
        return fits ? Exit::kOk : Exit::kFound;
    }

private:
    std::vector<std::string> words_;
};

}  // namespace

std::unique_ptr<Command> make_try() { return std::make_unique<Try>(); }

}  // namespace ledger::sledger
