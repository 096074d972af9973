# shellcheck shell=bash
# What make-series and check share.

# shellcheck source=contrib/lib/releases.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib/releases.sh"

# shellcheck disable=SC2034 # the scripts use it
readonly SERIES=$TOP/contrib/upstream/series

# The user's settings could sign the commits off, or point git at another repository.
unset "${!GIT_@}"
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_{AUTHOR,COMMITTER}_NAME='The slurm-ledger developers'
export GIT_{AUTHOR,COMMITTER}_EMAIL=developers@slurm-ledger.invalid

# Makes a repository of just those files of a Slurm tree that some diffs change.
start_repository() {
    local repository=$1 tree=$2 file
    shift 2
    command -v git >/dev/null || die "git is missing: apt-get install git"
    git init --quiet "$repository"
    while read -r file; do
        [ -f "$tree/$file" ] || die "$tree has no $file"
        install -D -m 644 "$tree/$file" "$repository/$file"
    done < <(sed -n 's|^--- a/||p' "$@" | sort -u)
    git -C "$repository" add .
    git -C "$repository" commit --quiet --message Slurm
}
