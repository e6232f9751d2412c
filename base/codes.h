#pragma once

#include <string_view>

// The stable name of every diagnostic. Scripts match on these, so none may change.
// docs/diagnostics.md explains each, and a test checks that the two lists agree.
namespace etforge::code {

// The command line, files and limits.
inline constexpr std::string_view kUsage = "usage";
inline constexpr std::string_view kUnknownInput = "unknown-input";
inline constexpr std::string_view kAmbiguousName = "ambiguous-name";
inline constexpr std::string_view kReadFailed = "read-failed";
inline constexpr std::string_view kWriteFailed = "write-failed";
inline constexpr std::string_view kForeignFile = "foreign-file";
inline constexpr std::string_view kEditedFile = "edited-file";
inline constexpr std::string_view kBadText = "bad-text";
inline constexpr std::string_view kBadJson = "bad-json";
inline constexpr std::string_view kBadTraceFile = "bad-trace-file";
inline constexpr std::string_view kNewerSchema = "newer-schema";
inline constexpr std::string_view kBadGroupFile = "bad-group-file";
inline constexpr std::string_view kBadManifest = "bad-manifest";
inline constexpr std::string_view kBadScenario = "bad-scenario";
inline constexpr std::string_view kBadSystem = "bad-system";
inline constexpr std::string_view kBadSetting = "bad-setting";
inline constexpr std::string_view kNoMatch = "no-match";
inline constexpr std::string_view kIgnoredSetting = "ignored-setting";
inline constexpr std::string_view kBadShape = "bad-shape";
inline constexpr std::string_view kBadTopology = "bad-topology";
inline constexpr std::string_view kUnreachable = "unreachable";
inline constexpr std::string_view kDroppedNetwork = "dropped-network";
inline constexpr std::string_view kSplitGroups = "split-groups";
inline constexpr std::string_view kLimit = "limit";
inline constexpr std::string_view kInterrupted = "interrupted";
inline constexpr std::string_view kInternal = "internal";

// The language.
inline constexpr std::string_view kSyntax = "syntax";
inline constexpr std::string_view kUnknownName = "unknown-name";
inline constexpr std::string_view kUnknownStream = "unknown-stream";
inline constexpr std::string_view kNoEffect = "no-effect";
inline constexpr std::string_view kBadImport = "bad-import";
inline constexpr std::string_view kBadCall = "bad-call";
inline constexpr std::string_view kWrongType = "wrong-type";
inline constexpr std::string_view kWrongUnit = "wrong-unit";
inline constexpr std::string_view kNotWhole = "not-whole";
inline constexpr std::string_view kArithmetic = "arithmetic";
inline constexpr std::string_view kOutOfRange = "out-of-range";
inline constexpr std::string_view kBadMesh = "bad-mesh";
inline constexpr std::string_view kRequirement = "requirement";
inline constexpr std::string_view kBadTensor = "bad-tensor";
inline constexpr std::string_view kUnevenSplit = "uneven-split";

// Models.
inline constexpr std::string_view kBadModelConfig = "bad-model-config";
inline constexpr std::string_view kUnknownKey = "unknown-key";
inline constexpr std::string_view kOutOfMemory = "out-of-memory";

// The verifier.
inline constexpr std::string_view kMissingRank = "missing-rank";
inline constexpr std::string_view kMissingNodes = "missing-nodes";
inline constexpr std::string_view kDuplicateId = "duplicate-id";
inline constexpr std::string_view kMissingDependency = "missing-dependency";
inline constexpr std::string_view kCycle = "cycle";
inline constexpr std::string_view kInvalidNode = "invalid-node";
inline constexpr std::string_view kBadName = "bad-name";
inline constexpr std::string_view kMissingAttribute = "missing-attribute";
inline constexpr std::string_view kBadAttribute = "bad-attribute";
inline constexpr std::string_view kUnknownGroup = "unknown-group";
inline constexpr std::string_view kBadGroup = "bad-group";
inline constexpr std::string_view kNotAMember = "not-a-member";
inline constexpr std::string_view kBadPeer = "bad-peer";
inline constexpr std::string_view kCollectiveKind = "collective-kind";
inline constexpr std::string_view kCollectiveSize = "collective-size";
inline constexpr std::string_view kCollectiveRoot = "collective-root";
inline constexpr std::string_view kCollectiveOrder = "collective-order";
inline constexpr std::string_view kCollectiveCount = "collective-count";
inline constexpr std::string_view kUnmatchedSend = "unmatched-send";
inline constexpr std::string_view kUnmatchedRecv = "unmatched-recv";
inline constexpr std::string_view kMessageSize = "message-size";
inline constexpr std::string_view kDeadlock = "deadlock";
inline constexpr std::string_view kUnorderedCollectives = "unordered-collectives";
inline constexpr std::string_view kNeedsBuffering = "needs-buffering";

// What ASTRA-sim would get wrong.
inline constexpr std::string_view kAstraFile = "astra-file";
inline constexpr std::string_view kAstraRankCount = "astra-rank-count";
inline constexpr std::string_view kAstraConfig = "astra-config";
inline constexpr std::string_view kAstraUnknown = "astra-unknown";
inline constexpr std::string_view kAstraAlgorithm = "astra-algorithm";
inline constexpr std::string_view kAstraEmptyRank = "astra-empty-rank";
inline constexpr std::string_view kAstraNodeType = "astra-node-type";
inline constexpr std::string_view kAstraHostNode = "astra-host-node";
inline constexpr std::string_view kAstraRoofline = "astra-roofline";
inline constexpr std::string_view kAstraUnsupportedCollective = "astra-unsupported-collective";
inline constexpr std::string_view kAstraGroupName = "astra-group-name";
inline constexpr std::string_view kAstraGroupOfOne = "astra-group-of-one";
inline constexpr std::string_view kAstraUnnamedGroup = "astra-unnamed-group";
inline constexpr std::string_view kAstraSize = "astra-size";
inline constexpr std::string_view kAstraMessage = "astra-message";
inline constexpr std::string_view kAstraMemoryTracking = "astra-memory-tracking";
inline constexpr std::string_view kAstraSlotRace = "astra-slot-race";
inline constexpr std::string_view kAstraSlotDeadlock = "astra-slot-deadlock";
inline constexpr std::string_view kAstraMispriced = "astra-mispriced";

// Simulation.
inline constexpr std::string_view kNotModelled = "not-modelled";
inline constexpr std::string_view kApproximate = "approximate";
inline constexpr std::string_view kKeptDurations = "kept-durations";
inline constexpr std::string_view kLoweredFirst = "lowered-first";
inline constexpr std::string_view kAstraFailed = "astra-failed";
inline constexpr std::string_view kBadLog = "bad-log";

// Recorded runs.
inline constexpr std::string_view kBadRecording = "bad-recording";
inline constexpr std::string_view kBadOperators = "bad-operators";
inline constexpr std::string_view kDamagedJson = "damaged-json";
inline constexpr std::string_view kIgnoredFile = "ignored-file";
inline constexpr std::string_view kStandIns = "stand-ins";
inline constexpr std::string_view kNotLinked = "not-linked";
inline constexpr std::string_view kNoTimes = "no-times";
inline constexpr std::string_view kUnknownWaits = "unknown-waits";
inline constexpr std::string_view kProfilerOverhead = "profiler-overhead";
inline constexpr std::string_view kConversionLoss = "conversion-loss";
inline constexpr std::string_view kReplayDiffers = "replay-differs";

// Comparing and calibrating.
inline constexpr std::string_view kBeyondTolerance = "beyond-tolerance";
inline constexpr std::string_view kNothingToCompare = "nothing-to-compare";
inline constexpr std::string_view kNothingToFit = "nothing-to-fit";
inline constexpr std::string_view kBeyondPeak = "beyond-peak";

// Algorithms, sweeps and shards.
inline constexpr std::string_view kBadAlgorithm = "bad-algorithm";
inline constexpr std::string_view kWrongAlgorithm = "wrong-algorithm";
inline constexpr std::string_view kUnproved = "unproved";
inline constexpr std::string_view kEvenLinks = "even-links";
inline constexpr std::string_view kBadSweep = "bad-sweep";
inline constexpr std::string_view kUnequalSteps = "unequal-steps";
inline constexpr std::string_view kMissingShard = "missing-shard";
inline constexpr std::string_view kNoSpace = "no-space";

// Serving.
inline constexpr std::string_view kBadRequests = "bad-requests";
inline constexpr std::string_view kNotServable = "not-servable";
inline constexpr std::string_view kNoRoomForCache = "no-room-for-cache";
inline constexpr std::string_view kRequestTooLarge = "request-too-large";
inline constexpr std::string_view kOverloaded = "overloaded";
inline constexpr std::string_view kSloMissed = "slo-missed";

// Repairs.
inline constexpr std::string_view kDroppedDependency = "dropped-dependency";
inline constexpr std::string_view kHiddenHostTime = "hidden-host-time";

// Other tools' formats, and exports.
inline constexpr std::string_view kBadTextWorkload = "bad-text-workload";
inline constexpr std::string_view kBadFlexflow = "bad-flexflow";
inline constexpr std::string_view kBadJsonTrace = "bad-json-trace";
inline constexpr std::string_view kAssumed = "assumed";
inline constexpr std::string_view kLeftOut = "left-out";
inline constexpr std::string_view kBadSelection = "bad-selection";
inline constexpr std::string_view kGraphvizFailed = "graphviz-failed";

}  // namespace etforge::code
