// The directory of snapshots. The file system, not sledger, keeps each reader to what it may see:
//
//   snapshot            for everybody: all of it, or if jobs are private only how busy each node
//                       is. There is none if nodes or partitions are private.
//   private/snapshot    for SlurmUser and root, if anything is private: all of it.
//   users/UID/snapshot  for one user, by an ACL, if jobs are private: that user's pending jobs.
#pragma once

#include <optional>

#include "snapshot/snapshot.h"

namespace ledger::snapshot {

// What PrivateData hides from ordinary users.
enum class Privacy : uint8_t { kNothing, kJobs, kEverything };

// A copy with no pending jobs, and with the running jobs merged node by node.
Snapshot anonymized(const Snapshot& snapshot);

class SnapshotDirectory {
public:
    // Blocks. Returns what went wrong, or nothing.
    std::string publish(const std::string& directory, const Snapshot& snapshot, Privacy privacy);
    // Removes every snapshot, since one that is no longer renewed would outlast PrivateData.
    std::string withdraw(const std::string& directory);

private:
    std::string publish_files(const std::string& directory, const Snapshot& snapshot,
                              Privacy privacy);
    std::string publish_for_users(const std::string& directory,
                                  std::span<const PendingJob> waiting);

    // A hash of what each user's file holds, by its directory.
    std::map<std::string, size_t> written_;
    std::string inherited_from_;  // the directory whose earlier files have been read
    std::string damage_;          // found in those, and not yet reported
};

// The most that this process may read. Throws std::runtime_error, which names the file.
Snapshot load(const std::string& directory);

}  // namespace ledger::snapshot
