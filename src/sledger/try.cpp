// sledger try: says where and when a job would run, and submits nothing.
#include "sledger/outlook.h"
#include "sledger/output.h"
#include "sledger/sbatch_options.h"

namespace ledger::sledger {
namespace {

void print_outlook(const Outlook& outlook) {
    if (outlook.fits_now()) {
        print_line("Partition " + outlook.job().request.partition + " has room for it now:");
        outlook.print_allocation();
    } else {
        print_line("There is no room for it now.");
        outlook.print_obstacles();
    }
}

class Try : public Command {
public:
    Usage usage() override {
        return {"try", "Say where and when a job with these sbatch options would run", {}, &words_};
    }

    Exit run(const Context& context) override {
        const Scene scene = load_scene(context);
        std::vector<Json> partitions;
        bool fits = false;
        for (snapshot::Waiting& job : imagine_job(scene, words_)) {
            const Outlook outlook(scene, std::move(job));
            fits |= outlook.fits_now();
            partitions.push_back(outlook.json());
            if (!context.json) print_outlook(outlook);
        }
        if (context.json) {
            print(Json::object({{"partitions", partitions}, {"snapshot", age_json(scene)}}));
        } else {
            print_line("Waiting jobs, limits and reservations may delay it. " + age_line(scene));
        }
        return fits ? Exit::kOk : Exit::kFound;
    }

private:
    std::vector<std::string> words_;
};

}  // namespace

std::unique_ptr<Command> make_try() { return std::make_unique<Try>(); }

}  // namespace ledger::sledger
