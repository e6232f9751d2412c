#pragma once

#include <string_view>

// The stable name of every diagnostic. Scripts match on these, so none may change.
// docs/diagnostics.md lists them, and a test checks that the two lists agree.
namespace etforge::code {

// The command line, files and limits.

// The command line is wrong.
inline constexpr std::string_view kUsage = "usage";
// The INPUT is nothing that etforge reads, or is ambiguous.
inline constexpr std::string_view kUnknownInput = "unknown-input";
// Warning: the INPUT has two meanings, and the message says which was taken.
inline constexpr std::string_view kAmbiguousName = "ambiguous-name";
// A file cannot be read or unpacked.
inline constexpr std::string_view kReadFailed = "read-failed";
// A file cannot be written, as on a full disk.
inline constexpr std::string_view kWriteFailed = "write-failed";
// A file that etforge did not write is in the way, or an output would replace an input.
inline constexpr std::string_view kForeignFile = "foreign-file";
// Warning: an edited file was replaced, and kept under another name.
inline constexpr std::string_view kEditedFile = "edited-file";
// A file that should be text is not, or is in an encoding that is not read.
inline constexpr std::string_view kBadText = "bad-text";
// A JSON file is malformed.
inline constexpr std::string_view kBadJson = "bad-json";
// A trace is cut short, damaged or no trace; the byte is given.
inline constexpr std::string_view kBadTraceFile = "bad-trace-file";
// A trace is sound, but has a type of node that etforge does not know, or a newer etforge wrote it.
inline constexpr std::string_view kNewerSchema = "newer-schema";
// The group file is no map from names to ranks.
inline constexpr std::string_view kBadGroupFile = "bad-group-file";
// The manifest is damaged, or a newer etforge's.
inline constexpr std::string_view kBadManifest = "bad-manifest";
// A scenario's file is wrong.
inline constexpr std::string_view kBadScenario = "bad-scenario";
// The system is unknown, or its file is wrong. As a warning: it does not have the GPU that a run
// was recorded on.
inline constexpr std::string_view kBadSystem = "bad-system";
// `--set` names nothing, or its value does not fit.
inline constexpr std::string_view kBadSetting = "bad-setting";
// A pattern of `--scale`, or an efficiency of `--set`, touches no node.
inline constexpr std::string_view kNoMatch = "no-match";
// Warning: a setting changes nothing in this run.
inline constexpr std::string_view kIgnoredSetting = "ignored-setting";
// The number of NPUs does not fit the network.
inline constexpr std::string_view kBadShape = "bad-shape";
// A topology file is malformed.
inline constexpr std::string_view kBadTopology = "bad-topology";
// No path of the fabric joins two NPUs that must communicate.
inline constexpr std::string_view kUnreachable = "unreachable";
// Warning: `--dims` or `--num_dims` leaves out an outer network that the job would use, so its
// times are too short.
inline constexpr std::string_view kDroppedNetwork = "dropped-network";
// Warning: groups that would fit a node or a rack lie across two.
inline constexpr std::string_view kSplitGroups = "split-groups";
// An input passes one of the limits in limits.h, or a fixed one.
inline constexpr std::string_view kLimit = "limit";
// A signal stopped the writing.
inline constexpr std::string_view kInterrupted = "interrupted";
// A fault of etforge's own.
inline constexpr std::string_view kInternal = "internal";

// The language.

// The text is no valid program.
inline constexpr std::string_view kSyntax = "syntax";
// A variable, field or word does not exist, or not yet.
inline constexpr std::string_view kUnknownName = "unknown-name";
// Warning: `wait` names a stream that no `async` block does.
inline constexpr std::string_view kUnknownStream = "unknown-stream";
// Warning: a statement's value is thrown away, a default comes after the import that fixed it, or a
// file with imports has a `param` that nothing uses.
inline constexpr std::string_view kNoEffect = "no-effect";
// An import is missing or circular, or would run a model a second time.
inline constexpr std::string_view kBadImport = "bad-import";
// The arguments do not fit the function.
inline constexpr std::string_view kBadCall = "bad-call";
// A value is of the wrong kind.
inline constexpr std::string_view kWrongType = "wrong-type";
// A number has the wrong unit.
inline constexpr std::string_view kWrongUnit = "wrong-unit";
// A count or size has a fraction.
inline constexpr std::string_view kNotWhole = "not-whole";
// Overflow, or division by zero.
inline constexpr std::string_view kArithmetic = "arithmetic";
// An index, rank, size or tag is impossible.
inline constexpr std::string_view kOutOfRange = "out-of-range";
// The mesh does not fit the NPUs, or axes cannot be joined or split so.
inline constexpr std::string_view kBadMesh = "bad-mesh";
// A `require` failed, as when a model refuses a layout.
inline constexpr std::string_view kRequirement = "requirement";
// Tensors do not fit an operator, or a tape is used wrongly.
inline constexpr std::string_view kBadTensor = "bad-tensor";
// An axis does not divide a dimension.
inline constexpr std::string_view kUnevenSplit = "uneven-split";

// Models.

// A `config.json` has an architecture or a value that etforge cannot honour, or lacks a size.
inline constexpr std::string_view kBadModelConfig = "bad-model-config";
// Warning: a `config.json` has a key that etforge does not know.
inline constexpr std::string_view kUnknownKey = "unknown-key";
// Warning: a rank's peak exceeds the device's memory.
inline constexpr std::string_view kOutOfMemory = "out-of-memory";

// The verifier.

// A rank has no file. A warning if you named one file.
inline constexpr std::string_view kMissingRank = "missing-rank";
// A file has fewer nodes than etforge wrote into it.
inline constexpr std::string_view kMissingNodes = "missing-nodes";
// Two nodes of a rank have one id.
inline constexpr std::string_view kDuplicateId = "duplicate-id";
// A node depends on an id that is not in its file.
inline constexpr std::string_view kMissingDependency = "missing-dependency";
// Nodes depend on each other; the path is shown.
inline constexpr std::string_view kCycle = "cycle";
// Warning: an INVALID_NODE.
inline constexpr std::string_view kInvalidNode = "invalid-node";
// Warning: a name or an attribute is not UTF-8, which protobuf refuses. Each stray byte is written
// as U+FFFD.
inline constexpr std::string_view kBadName = "bad-name";
// A node lacks its size, kind or peer.
inline constexpr std::string_view kMissingAttribute = "missing-attribute";
// A known attribute has the wrong type or an impossible value, or occurs twice.
inline constexpr std::string_view kBadAttribute = "bad-attribute";
// Warning: a `pg_name` is in no group file, and is taken to be the ranks that use it.
inline constexpr std::string_view kUnknownGroup = "unknown-group";
// A group lists a rank twice, or one that does not exist.
inline constexpr std::string_view kBadGroup = "bad-group";
// A rank uses a group that it is not in.
inline constexpr std::string_view kNotAMember = "not-a-member";
// A message names a rank that does not exist.
inline constexpr std::string_view kBadPeer = "bad-peer";
// Members disagree on a collective's kind.
inline constexpr std::string_view kCollectiveKind = "collective-kind";
// Members disagree on a collective's size.
inline constexpr std::string_view kCollectiveSize = "collective-size";
// Members disagree on a collective's root.
inline constexpr std::string_view kCollectiveRoot = "collective-root";
// Members run the same collectives in different orders.
inline constexpr std::string_view kCollectiveOrder = "collective-order";
// Members run different numbers of collectives.
inline constexpr std::string_view kCollectiveCount = "collective-count";
// A send has no receive.
inline constexpr std::string_view kUnmatchedSend = "unmatched-send";
// A receive has no send.
inline constexpr std::string_view kUnmatchedRecv = "unmatched-recv";
// A send and its receive differ in size.
inline constexpr std::string_view kMessageSize = "message-size";
// Ranks wait for each other; the circle is shown.
inline constexpr std::string_view kDeadlock = "deadlock";
// Warning: two collectives on a group have no edge between them, so timing decides their order.
inline constexpr std::string_view kUnorderedCollectives = "unordered-collectives";
// Warning: it would deadlock if a send waited for its receive. Not checked in a lowered set.
inline constexpr std::string_view kNeedsBuffering = "needs-buffering";

// What ASTRA-sim would get wrong.

// A trace is gzipped, misnamed, old or without a header; a warning if it is read-only.
inline constexpr std::string_view kAstraFile = "astra-file";
// The network has another number of NPUs than the set has ranks.
inline constexpr std::string_view kAstraRankCount = "astra-rank-count";
// A key of the configuration is missing or unusable, or the congestion-aware back end cannot run
// the network.
inline constexpr std::string_view kAstraConfig = "astra-config";
// Warning: `--pass_unknown` passed on something that only a changed ASTRA-sim knows.
inline constexpr std::string_view kAstraUnknown = "astra-unknown";
// The configured algorithm cannot run this collective.
inline constexpr std::string_view kAstraAlgorithm = "astra-algorithm";
// A rank has no nodes.
inline constexpr std::string_view kAstraEmptyRank = "astra-empty-rank";
// A metadata, invalid or memory node.
inline constexpr std::string_view kAstraNodeType = "astra-node-type";
// A node has `is_cpu_op` set.
inline constexpr std::string_view kAstraHostNode = "astra-host-node";
// With the roofline on, a node has no work, or a root has too little.
inline constexpr std::string_view kAstraRoofline = "astra-roofline";
// A reduce, gather, scatter, barrier or block reduce-scatter.
inline constexpr std::string_view kAstraUnsupportedCollective = "astra-unsupported-collective";
// A group's name is no number from 1, or is in no group file.
inline constexpr std::string_view kAstraGroupName = "astra-group-name";
// A collective has one member.
inline constexpr std::string_view kAstraGroupOfOne = "astra-group-of-one";
// A collective without `pg_name` follows unequal numbers of others, or has an unusable
// `involved_dim`.
inline constexpr std::string_view kAstraUnnamedGroup = "astra-unnamed-group";
// A collective is too small, or uneven.
inline constexpr std::string_view kAstraSize = "astra-size";
// A message is empty, goes to its own rank, or has no usable tag. A warning if it is too small for
// the congestion-aware back end.
inline constexpr std::string_view kAstraMessage = "astra-message";
// With `track-local-mem`, a node lacks its tensors or writes one twice.
inline constexpr std::string_view kAstraMemoryTracking = "astra-memory-tracking";
// Warning: collectives on different groups have no edge between them.
inline constexpr std::string_view kAstraSlotRace = "astra-slot-race";
// The set deadlocks when a rank's collectives and sends take turns.
inline constexpr std::string_view kAstraSlotDeadlock = "astra-slot-deadlock";
// Warning: ASTRA-sim will run it, but its time will be wrong.
inline constexpr std::string_view kAstraMispriced = "astra-mispriced";

// Simulation.

// `astra-model` does not model a setting.
inline constexpr std::string_view kNotModelled = "not-modelled";
// Warning: `astra-model` only approximates an algorithm.
inline constexpr std::string_view kApproximate = "approximate";
// Warning: after `--recost`, or for traces on a named system, some durations do not depend on the
// system.
inline constexpr std::string_view kKeptDurations = "kept-durations";
// Warning: ASTRA-sim cannot run the files as they are, so the time is that of their lowered form.
inline constexpr std::string_view kLoweredFirst = "lowered-first";
// The real ASTRA-sim is missing, failed, stalled or ran out of time.
inline constexpr std::string_view kAstraFailed = "astra-failed";
// ASTRA-sim's log is damaged or has no nodes; a warning if only some are incomplete.
inline constexpr std::string_view kBadLog = "bad-log";

// Recorded runs.

// The files are no recording, are not of one job, or lack the chosen step. As a warning: their
// ranks or their pairing are in doubt.
inline constexpr std::string_view kBadRecording = "bad-recording";
// A file of operator rows is malformed; the line is given.
inline constexpr std::string_view kBadOperators = "bad-operators";
// A record was repaired or dropped, or the file is cut short; the byte is given.
inline constexpr std::string_view kDamagedJson = "damaged-json";
// A listed file is no trace, or a file is empty, repeats a rank, or is that of a server's front
// end.
inline constexpr std::string_view kIgnoredFile = "ignored-file";
// Some ranks were not recorded.
inline constexpr std::string_view kStandIns = "stand-ins";
// The host trace does not match the device trace, and was left out.
inline constexpr std::string_view kNotLinked = "not-linked";
// A rank has no device trace, or one that lacks the GPU's events; or a side of a comparison cannot
// be run.
inline constexpr std::string_view kNoTimes = "no-times";
// A rank has GPU events but no runtime calls.
inline constexpr std::string_view kUnknownWaits = "unknown-waits";
// The recorded steps took over 1.5 times as long as those that `etforge.capture` timed before them.
inline constexpr std::string_view kProfilerOverhead = "profiler-overhead";
// Something was dropped; the message says what, and how often.
inline constexpr std::string_view kConversionLoss = "conversion-loss";
// The replay is over 10% off the measured time, and ASTRA-sim's network does not explain it.
inline constexpr std::string_view kReplayDiffers = "replay-differs";

// Comparing and calibrating.

// The two sides differ by more than `--tolerance` or `--time_tolerance`.
inline constexpr std::string_view kBeyondTolerance = "beyond-tolerance";
// The sides have no rank in common, or one lacks the times that were asked for.
inline constexpr std::string_view kNothingToCompare = "nothing-to-compare";
// The input has no measured time that determines a fit parameter.
inline constexpr std::string_view kNothingToFit = "nothing-to-fit";
// Warning: the run was faster than the device that the fit starts from can be.
inline constexpr std::string_view kBeyondPeak = "beyond-peak";

// Algorithms, sweeps and shards.

// An algorithm is unknown, lacks the kind or is malformed, or members choose different ones.
inline constexpr std::string_view kBadAlgorithm = "bad-algorithm";
// The proof failed; the member and the chunk are given.
inline constexpr std::string_view kWrongAlgorithm = "wrong-algorithm";
// Warning: a plan is too large to prove.
inline constexpr std::string_view kUnproved = "unproved";
// ASTRA-sim cannot have slow links. A warning for `generate`.
inline constexpr std::string_view kEvenLinks = "even-links";
// Layouts cannot be listed, there are too many combinations, or none is of use.
inline constexpr std::string_view kBadSweep = "bad-sweep";
// Warning: only some configurations count their tokens or samples, so all are ranked by step time.
inline constexpr std::string_view kUnequalSteps = "unequal-steps";
// Some shards of a folder have not ended. A warning if an earlier folder is there.
inline constexpr std::string_view kMissingShard = "missing-shard";
// The traces would not fit on the disk.
inline constexpr std::string_view kNoSpace = "no-space";

// Serving.

// A file of requests is malformed.
inline constexpr std::string_view kBadRequests = "bad-requests";
// The input is no model with a prefill and a decode.
inline constexpr std::string_view kNotServable = "not-servable";
// The weights leave no memory for a KV cache.
inline constexpr std::string_view kNoRoomForCache = "no-room-for-cache";
// A request can never fit the cache, a step or the model.
inline constexpr std::string_view kRequestTooLarge = "request-too-large";
// Warning: the server cannot keep up with its load.
inline constexpr std::string_view kOverloaded = "overloaded";
// Warning: no configuration meets the objectives.
inline constexpr std::string_view kSloMissed = "slo-missed";

// Repairs.

// Warning: `generate` dropped a dangling or circular control dependency.
inline constexpr std::string_view kDroppedDependency = "dropped-dependency";
// Warning: host time that was not recorded and overlaps device work was left out.
inline constexpr std::string_view kHiddenHostTime = "hidden-host-time";

// Other tools' formats, and exports.

// An ASTRA-sim 1.0 or SimAI workload is malformed.
inline constexpr std::string_view kBadTextWorkload = "bad-text-workload";
// A FlexFlow graph is malformed, or its labels lack devices and sizes.
inline constexpr std::string_view kBadFlexflow = "bad-flexflow";
// A trace in JSON does not fit its layout or Chakra's schema.
inline constexpr std::string_view kBadJsonTrace = "bad-json-trace";
// Warning: the input leaves something open, and the message says how it was taken.
inline constexpr std::string_view kAssumed = "assumed";
// Warning: a part of the input has no place in the result.
inline constexpr std::string_view kLeftOut = "left-out";
// The rank or the nodes chosen for an export do not exist.
inline constexpr std::string_view kBadSelection = "bad-selection";
// Graphviz is missing, failed or took too long.
inline constexpr std::string_view kGraphvizFailed = "graphviz-failed";

}  // namespace etforge::code
