#pragma once

#include <string>
#include <vector>

#include "audit/file_evidence.h"
#include "audit/repository.h"
#include "audit/view/patch_layer.h"

// Both sides of a change run in the same folder, with the same ignored files such as dependencies.
// These layers make the difference. `differences` are those of the working tree from `commit`.

namespace retake::audit {

/// Shows the commit's files, HEAD and index.
Result<PatchLayer> layer_of_base(Repository& repository, const std::string& commit,
                                 const std::vector<Difference>& differences);

/// Shows the changed files as just written, as the base's are, so that both sides build them.
Result<PatchLayer> layer_of_change(const Repository& repository,
                                   const std::vector<Difference>& differences);

/// Shows the commit's `scenarios`, and all that they are judged by, in place of the change's.
Result<PatchLayer> layer_of_base_tests(Repository& repository, const std::string& commit,
                                       const std::vector<Difference>& differences,
                                       const std::vector<std::string>& scenarios);

/// Shows what a run built. `root` is how retake reaches the run's root folder.
Result<PatchLayer> layer_of_outputs(const RunContext& run, const FileEvidence& files,
                                    const std::string& root);

}  // namespace retake::audit
