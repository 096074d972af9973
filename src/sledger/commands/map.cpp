// sledger map: a picture of cores, memory and GPUs by node.
#include <cstdio>

#include "sledger/map/tile.h"
#include "sledger/output/terminal.h"

namespace ledger::sledger {
namespace {

Json to_json(const Gauge& gauge) {
    return Json::object({{"used", gauge.used}, {"total", gauge.total}});
}

Json to_json(const Tile& tile) {
    std::vector<uint32_t> jobs;
    jobs.reserve(tile.jobs.size());
    for (const TileJob& job : tile.jobs) jobs.push_back(job.id);
    return Json::object({{"name", tile.name},
                         {"state", tile.state},
                         {"available", tile.available},
                         {"suspect", tile.suspect},
                         {"partitions", tile.partitions},
                         {"cores", to_json(tile.cores)},
                         {"memory_mib", to_json(tile.memory)},
                         {"gpus", to_json(tile.gpus)},
                         {"stranded_gpus", tile.stranded_gpus},
                         {"job_ids", jobs}});
}

class Map : public Command {
public:
    Usage usage() override {
        return {"map",
                "Draw the use of cores, memory and GPUs by node",
                {{"-p,--partition", "Only this partition's nodes", &partition_},
                 {"--html", "Print one self-contained web page", &html_}}};
    }

    Exit run(const Context& context) override {
        if (html_ && context.json) throw Misuse("--html and --json exclude each other");
        const LoadedSnapshot loaded = load_snapshot(context);
        const std::vector<Tile> tiles = tiles_of(loaded, nodes_of_partition(loaded, partition_));
        if (context.json) {
            std::vector<Json> nodes;
            nodes.reserve(tiles.size());
            for (const Tile& tile : tiles) nodes.push_back(to_json(tile));
            print(Json::object({{"nodes", nodes}, {"snapshot", age_json(loaded)}}));
        } else if (html_) {
            const std::string caption =
                "As of " + time_text(loaded.snapshot().taken.seconds) + ". " + age_line(loaded);
            std::fputs(map_page(tiles, caption).c_str(), stdout);
        } else {
            std::fputs(draw_map(tiles, Terminal::of_standard_output()).c_str(), stdout);
            print_line(summary_of(tiles));
            print_line(age_line(loaded));
        }
        return Exit::kOk;
    }

private:
    std::string partition_;
    bool html_ = false;
};

}  // namespace

std::unique_ptr<Command> make_map() { return std::make_unique<Map>(); }

}  // namespace ledger::sledger
