// A site's SPANK plugin that asks slurmctld about the nodes, for which Slurm loads select plugins.
#include <slurm/slurm.h>
#include <slurm/spank.h>

SPANK_PLUGIN(inquirer, 1)

int slurm_spank_init(spank_t spank, int count, char** arguments) {
    (void)count;
    (void)arguments;
    node_info_msg_t* nodes = NULL;
    if (spank_remote(spank) != 1) return 0;
    if (slurm_load_node(0, &nodes, 0) != 0) return -1;
    slurm_free_node_info_msg(nodes);
    return 0;
}
