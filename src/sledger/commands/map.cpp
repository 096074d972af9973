// sledger map: a picture of cores, memory and GPUs by node.
#include <cstdio>

#include "sledger/map/tile.h"
#include "sledger/output/terminal.h"

namespace ledger::sledger {
namespace {

Json gauge_json(const Gauge& gauge) { return {{"used", gauge.used}, {"total", gauge.total}}; }

Json tile_json(const Tile& tile) {
    return {{"name", tile.name},
            {"state", tile.state},
            {"available", tile.available},
            {"suspect", tile.suspect},
            {"partitions", tile.partitions},
            {"cores", gauge_json(tile.cores)},
            {"memory_mib", gauge_json(tile.memory)},
            {"gpus", gauge_json(tile.gpus)},
            {"stranded_gpus", tile.stranded_gpus},
            {"job_ids", json_array(tile.jobs, &TileJob::id)}};
}

}  // namespace

Exit run_map(const Context& context, const std::string& partition, bool html) {
    if (html && context.json) throw Misuse("--html and --json exclude each other");
    const LoadedSnapshot loaded = load_snapshot(context);
    const std::vector<Tile> tiles = tiles_of(loaded, nodes_of_partition(loaded, partition));
    if (context.json) {
        print({{"nodes", json_array(tiles, tile_json)}, {"snapshot", age_json(loaded)}});
    } else if (html) {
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

}  // namespace ledger::sledger
