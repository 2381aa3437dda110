/* Every setting, one row each. After adding one, run `weir info --markdown > docs/settings.md`. */
#include "runtime/settings/table.h"

/* A row does not compile unless its field has the C type that its value type writes. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define AS(value_type, member, c_type) \
    &value_type, _Generic(&((struct settings *)NULL)->member, c_type * : offsetof(struct settings, member))
#define WITHIN(low, high) .limits.least = (low), .limits.most = (high)

#define AS_COUNT(member, low, high) AS(value_count, member, uint64_t), WITHIN(low, high)
#define AS_SIZE(member, low, high) AS(value_size, member, uint64_t), WITHIN(low, high)
#define AS_POWER_OF_TWO_SIZE(member, low, high) AS(value_power_of_two_size, member, uint64_t), WITHIN(low, high)
#define AS_TIME(member) AS(value_time, member, int64_t), WITHIN(0, INT64_MAX)
#define AS_RATIO(member) AS(value_ratio, member, struct ratio), WITHIN(1, 1000)
#define AS_CPUS(member) AS(value_cpus, member[0], char), WITHIN(0, 65535)
#define AS_SWITCH(member) AS(value_switch, member, bool), WITHIN(0, 1)
#define AS_CHOICE(member, choices) AS(value_choice, member, unsigned), .limits.words = (choices)
#define AS_CHANNELS(member) AS(value_channels, member, unsigned), .limits.words = setting_channels
#define AS_LABEL(member, longest) AS(value_label, member[0], char), WITHIN(0, longest)
#define AS_IDENTIFIER(member, longest) AS(value_identifier, member[0], char), WITHIN(0, longest)
#define AS_RULES(value_type, kind, member) \
    AS(value_type, channel.kind.member, struct kind##_rules), .limits.syntax = &value_##kind##_rules
#define AS_PATTERNS(kind, member) AS_RULES(value_patterns, kind, member)
#define AS_BANDWIDTHS(kind) AS_RULES(value_bandwidths, kind, bandwidth), WITHIN(1000, UINT64_C(100000000000000))
#define AS_LATENCIES(kind) AS_RULES(value_latencies, kind, latency), WITHIN(0, UINT64_C(60000000000))
#define AS_TUNING(value_type, member, low, high) AS(value_type, channel.ib.tuning.member, int64_t), WITHIN(low, high)
#define AS_QUEUES(member) AS(value_queues, member, struct ib_queues), WITHIN(IB_BUFFER_MIN, IB_BUFFER_MAX)
#define AS_PORTS(member) AS(value_ports, member, struct port_range), WITHIN(1, 65535)
#define AS_HOST(member) AS(value_host, member, struct endpoint), WITHIN(0, 0)
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct word setting_channels[CHANNEL_KINDS + 1] = {
    [CHANNEL_SELF] = {"self", CHANNEL_SELF},
    [CHANNEL_SM] = {"sm", CHANNEL_SM},
    [CHANNEL_IB] = {"ib", CHANNEL_IB},
    [CHANNEL_TCP] = {"tcp", CHANNEL_TCP},
};

static const struct word setting_copies[] = {
    {"auto", SM_COPY_AUTO}, {"attach", SM_COPY_ATTACH}, {"pipeline", SM_COPY_PIPELINE}, {0}};

static const struct word setting_connect_methods[] = {
    {"auto", IB_CONNECT_AUTO}, {"rdmacm", IB_CONNECT_RDMACM}, {"oob", IB_CONNECT_OOB}, {0}};

static const struct word setting_log_levels[] = {
    {"none", 0}, {"error", WEIR_LOG_ERROR}, {"warn", WEIR_LOG_WARN}, {"info", WEIR_LOG_INFO}, {"debug", WEIR_LOG_DEBUG},
    {"0", 0},    {"1", WEIR_LOG_ERROR},     {"2", WEIR_LOG_WARN},    {"3", WEIR_LOG_INFO},    {"4", WEIR_LOG_DEBUG},
    {0},
};

const struct setting setting_table[] = {
    {"WEIR_CHANNELS", AS_CHANNELS(channels), .initial = "all",
     .help = "The channels that may be used. self is always on, listed or not."},

    {"WEIR_POLL_RATIO", AS_RATIO(poll_ratio), .initial = "8:4:1",
     .help = "The turns that the eager, high and low classes get. Large messages share bytes as high:low."},
    {"WEIR_SELF_POLL_RATIO", AS_RATIO(channel_poll_ratio[CHANNEL_SELF]), .initial = "WEIR_POLL_RATIO",
     .help = "The ratio for the self channel alone."},
    {"WEIR_SM_POLL_RATIO", AS_RATIO(channel_poll_ratio[CHANNEL_SM]), .initial = "WEIR_POLL_RATIO",
     .help = "The ratio for the sm channel alone."},
    {"WEIR_IB_POLL_RATIO", AS_RATIO(channel_poll_ratio[CHANNEL_IB]), .initial = "WEIR_POLL_RATIO",
     .help = "The ratio for the ib channel alone."},
    {"WEIR_TCP_POLL_RATIO", AS_RATIO(channel_poll_ratio[CHANNEL_TCP]), .initial = "WEIR_POLL_RATIO",
     .help = "The ratio for the tcp channel alone."},
    {"WEIR_POLL_BUDGET", AS_COUNT(poll_budget, 1, 65536), .initial = "64",
     .help = "The most messages taken in one turn."},
    {"WEIR_SLICE_SIZE", AS_SIZE(slice_size, 4 * KIB, 16 * MIB), .initial = "128 KiB",
     .help = "The most bytes of a large message moved in one turn. tcp moves four times as many."},

    {"WEIR_PROGRESS_THREADS", AS_COUNT(progress_threads, 0, 64), .initial = "1",
     .help = "Threads that finish operations in the background. With 0, only calls to Weir make progress."},
    {"WEIR_PROGRESS_CORES", AS_CPUS(progress_cores), .initial = "",
     .help = "CPUs, by the system's numbers, that progress threads take in turn. Unset: the process's binding."},
    {"WEIR_PROGRESS_SPIN", AS_TIME(progress_spin), .initial = "20us",
     .help = "How long a progress thread polls after its last work before it sleeps."},
    {"WEIR_WAIT_SPIN", AS_TIME(wait_spin), .initial = "50us",
     .help = "How long a waiting application thread polls and yields before it sleeps."},

    {"WEIR_EAGER_LIMIT", AS_SIZE(eager_limit, 0, 16 * KIB), .initial = "8 KiB",
     .help = "The longest message that travels without waiting for its receive."},
    {"WEIR_UNEXPECTED_LIMIT", AS_SIZE(unexpected_limit, 0, TIB), .initial = "64 MiB",
     .help = "Bytes that a process holds for messages that have no receive yet, beyond a floor of 64 KiB for each "
             "peer and lane."},
    {"WEIR_ENVELOPE_LIMIT", AS_COUNT(envelope_limit, 1, 16777216), .initial = "262144",
     .help = "Unfinished sends that may wait for their receives, for each peer and lane, before that stream stalls."},
    {"WEIR_RING_THRESHOLD", AS_COUNT(ring_threshold, 1, 1000000), .initial = "16",
     .help = "High-priority messages from a peer on a lane before it gets a ring."},
    {"WEIR_TRANSFERS", AS_COUNT(channel.transfers, 4, 65536), .initial = "1024",
     .help = "Large sends that a channel can hold open at once."},

    {"WEIR_SM_FIFOS", AS_COUNT(channel.sm.fifos, 1, 8), .initial = "1", .help = "Shared FIFOs for each priority."},
    {"WEIR_SM_CELLS", AS_COUNT(channel.sm.cells, 8, 4096), .initial = "128",
     .help = "Large send cells. There are eight times as many small ones."},
    {"WEIR_SM_RINGS", AS_COUNT(channel.sm.rings, 0, 64), .initial = "32",
     .help = "The most rings that a process has for busy peers and lanes."},
    {"WEIR_SM_RING_SIZE", AS_POWER_OF_TWO_SIZE(channel.sm.ring_size, 64 * KIB, 4 * MIB), .initial = "64 KiB",
     .help = "The size of each ring. One, for a stream of long messages, has at least 1 MiB."},
    {"WEIR_SM_PIPELINE_SIZE", AS_SIZE(channel.sm.pipeline_size, 512 * KIB, SM_PIPELINE_MAX), .initial = "2 MiB",
     .help = "Shared memory for staging large messages."},
    {"WEIR_SM_COPY", AS_CHOICE(channel.sm.copy, setting_copies), .initial = "auto",
     .help = "How large messages move. auto measures which way is faster; attach prefers cross-memory attach where "
             "it is allowed; pipeline never calls it."},
    {"WEIR_SM_PTRACER", AS_SWITCH(channel.sm.ptracer), .initial = "off",
     .help = "Lets any process of this user attach to this one, which Yama otherwise refuses outside `weir run`."},

    {"WEIR_KEY", AS_LABEL(channel.key, 255), .initial = "", .is_secret = true,
     .help = "The secret that peers on a network prove. Make it long and random; `weir run` makes one."},
    {"WEIR_CONNECT_TIMEOUT", AS_TIME(channel.connect_timeout), .initial = "10s",
     .help = "How long a peer's addresses are tried before it counts as unreachable."},
    {"WEIR_PEER_TIMEOUT", AS_TIME(channel.peer_timeout), .initial = "30s",
     .help = "A peer on a network is lost when its host is silent, or it takes no data, for this long."},

    {"WEIR_IB_DEVICES", AS_PATTERNS(ib, devices), .initial = "",
     .help = "The only RDMA devices or ports that are used. Unset: all that are active."},
    {"WEIR_IB_EXCLUDE", AS_PATTERNS(ib, exclude), .initial = "",
     .help = "Devices or ports that are never used, even if WEIR_IB_DEVICES lists them."},
    {"WEIR_IB_BANDWIDTH", AS_BANDWIDTHS(ib), .initial = "",
     .help = "Bits a second, by which large messages are striped. A LID beats a port, and a port beats a device. "
             "Unset: the port's rate."},
    {"WEIR_IB_LATENCY", AS_LATENCIES(ib), .initial = "",
     .help = "One way; small messages take the path with the lowest. A LID beats a port, and a port beats a device. "
             "Unset: a guess."},
    {"WEIR_IB_CONNECT", AS_CHOICE(channel.ib.connect, setting_connect_methods), .initial = "auto",
     .help = "How queue pairs are joined: by the RDMA connection manager, or out of band over TCP. auto takes one "
             "that both sides can use."},
    {"WEIR_IB_DEVICE_FILE", AS_LABEL(channel.ib.device_file, 255), .initial = "",
     .help =
         "An INI file, in Open MPI's format, that gives the next four for each model of device. A variable beats it."},
    {"WEIR_IB_RECEIVE_QUEUES", AS_QUEUES(channel.ib.tuning.queues), .initial = "",
     .help = "Receive buffers, for each peer (P) or shared (S). Unset: the device file's, or shared ones that suit "
             "WEIR_EAGER_LIMIT and WEIR_IB_MAX_SEND."},
    {"WEIR_IB_MTU", AS_TUNING(value_auto_power_of_two_size, mtu, 256, IB_MTU_MAX), .initial = "auto",
     .help = "The largest packet, if both ports allow it. auto: the device file's, or the port's."},
    {"WEIR_IB_INLINE", AS_TUNING(value_auto_size, inline_size, 0, IB_INLINE_MAX), .initial = "auto",
     .help = "The most bytes put into a work request itself, if the device takes so many. auto: the device file's, "
             "or 256."},
    {"WEIR_IB_EAGER_RDMA", AS_TUNING(value_auto_switch, eager_rdma, 0, 1), .initial = "auto",
     .help = "Whether busy peers write high-priority messages into rings. auto: the device file's, or on."},
    {"WEIR_IB_EAGER_THRESHOLD", AS_COUNT(channel.ib.eager_threshold, 1, 1000000), .initial = "16",
     .help = "High-priority fragments from a peer before it gets a ring."},
    {"WEIR_IB_EAGER_RINGS", AS_COUNT(channel.ib.eager_rings, 0, 1024), .initial = "16",
     .help = "The most such rings that a process polls."},
    {"WEIR_IB_MAX_SEND", AS_SIZE(channel.ib.max_send, 4 * KIB, IB_BUFFER_MAX), .initial = "64 KiB",
     .help = "The largest buffer of the default receive queues."},
    {"WEIR_IB_RDMA_MIN", AS_SIZE(channel.ib.rdma_min, 0, TIB), .initial = "64 KiB",
     .help = "The shortest large message that the receiver reads from the sender's memory, with no copy."},
    {"WEIR_IB_LANE_QPS", AS_COUNT(channel.ib.lane_groups, 1, LANE_GROUPS_MAX), .initial = "1",
     .help = "Sets of queue pairs to each peer. Lanes are spread over them, so that their threads do not contend."},

    {"WEIR_TCP_INTERFACES", AS_PATTERNS(tcp, interfaces), .initial = "",
     .help = "The only interfaces or networks that lead to other hosts. Unset: all that are up."},
    {"WEIR_TCP_EXCLUDE", AS_PATTERNS(tcp, exclude), .initial = "",
     .help = "Interfaces or networks that are never used, even if WEIR_TCP_INTERFACES lists them."},
    {"WEIR_TCP_PORTS", AS_PORTS(channel.tcp.ports), .initial = "",
     .help = "Where each listener that is given no port takes the first free one. Unset: the system chooses."},
    {"WEIR_TCP_ADVERTISE", AS_HOST(channel.tcp.advertise), .initial = "",
     .help = "An address that peers try before this host's own, as for a forwarded port."},
    {"WEIR_TCP_BANDWIDTH", AS_BANDWIDTHS(tcp), .initial = "",
     .help = "Bits a second, by which large messages are striped. Unset: the link's speed, or a guess."},
    {"WEIR_TCP_LATENCY", AS_LATENCIES(tcp), .initial = "",
     .help = "One way; small messages take the path with the lowest. Unset: measured when the path is laid."},

    {"WEIR_MEMBARRIER", AS_SWITCH(membarrier), .initial = "on",
     .help = "off never calls membarrier(2), at the price of a fence or a lock for each message."},
    {"WEIR_LOCK_CHECK", AS_SWITCH(lock_check), .initial = WEIR_CHECKED_BUILD ? "on" : "off",
     .help = "Catches double locking, unlocking by a non-owner and lock-order inversions in Weir's locks.",
     .initial_shown = "off; on in debug and sanitizer builds"},
    {"WEIR_LOG", AS_CHOICE(log.level, setting_log_levels), .initial = "warn", .help = "How much is logged."},

    {"WEIR_NAME", AS_LABEL(name, 48), .initial = "", .help = "Runtimes of the same name join each other."},
    {"WEIR_OPEN_TIMEOUT", AS_TIME(open_timeout), .initial = "60s",
     .help = "How long an open waits for the job to assemble."},
    {"WEIR_JOB", AS_IDENTIFIER(job, 32), .initial = "",
     .help = "Tells this job from others on the host. Set by the launcher."},
    {"WEIR_ROOT", AS_LABEL(root, 255), .initial = "",
     .help = "The host:port where rank 0 assembles a job that spans hosts. It needs WEIR_KEY."},
    {"WEIR_RANK", AS_COUNT(rank, 0, 65535), .initial = "0",
     .help = "This process's number, below WEIR_SIZE. Set by the launcher."},
    {"WEIR_SIZE", AS_COUNT(size, 1, 65536), .initial = "1",
     .help = "Processes in the job; above 1 it needs WEIR_RANK, and WEIR_ROOT or WEIR_JOB. Set by the launcher."},
};

const size_t setting_count = count_of(setting_table);

const char *settings_channel_name(enum channel_kind kind)
{
    return setting_channels[kind].text;
}
