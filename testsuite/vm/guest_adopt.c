/* guest_adopt NODE JOB COMMAND...: runs COMMAND in the job's extern step, as pam_slurm_adopt would.
 */
#include <slurm/slurm.h>
#include <stdlib.h>
#include <unistd.h>

int stepd_connect(const char* directory, const char* node, slurm_step_id_t* step,
                  uint16_t* version);
int stepd_add_extern_pid(int connection, uint16_t version, pid_t process);

int main(int count, char** words) {
    if (count < 4) return EXIT_FAILURE;
    slurm_init(NULL);
    slurm_step_id_t step = {
        .job_id = atoi(words[2]), .step_id = SLURM_EXTERN_CONT, .step_het_comp = NO_VAL};
    uint16_t version = 0;
    const int connection = stepd_connect(NULL, words[1], &step, &version);
    if (connection < 0 || stepd_add_extern_pid(connection, version, getpid()) != 0) {
        return EXIT_FAILURE;
    }
    execvp(words[3], words + 3);
    return EXIT_FAILURE;
}
