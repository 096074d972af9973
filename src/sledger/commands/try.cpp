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

}  // namespace

Exit run_try(const Context& context, const Names& words) {
    const LoadedSnapshot loaded = load_snapshot(context);
    std::vector<Json> partitions;
    bool fits = false;
    for (snapshot::PendingJob& job : imagine_job(loaded, words)) {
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

}  // namespace ledger::sledger
