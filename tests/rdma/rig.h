/* The steps that tests over RDMA share: reaching a peer by ib, asking about its paths, and changing the rails. */
#pragma once

#include "support/support.h"

/* The virtual machine's rail n is the device rxe<n> on the interface rail<n>, at 10.77.<n>.1/24. */
enum { RAILS = 2 };

/* Local peers take ib only where sm is left out. The suite's own setting is ONLY_IB. */
#define ONLY_IB "WEIR_CHANNELS=ib"
#define IB_OR_TCP "WEIR_CHANNELS=ib,tcp"
#define OWN_QUEUES "WEIR_IB_RECEIVE_QUEUES=P,256,16:P,8448,4:P,65536,4"

/* Waiting threads never sleep, so that rings open and stay open however slow the host is. */
#define POLLING "WEIR_WAIT_SPIN=forever WEIR_IB_EAGER_THRESHOLD=4"

/* Skips the test anywhere but in the virtual machine. */
void need_rails(void);

/* Runs a shell command that changes the virtual machine's rails, or skips the test anywhere else. A group that does so
 * is listed as serial in CMakeLists.txt, and each of its scenarios begins with rails_take. */
void rails_change(const char *format, ...) __attribute__((format(printf, 1, 2)));
void rail_set(int rail, bool is_up);

/* Every role calls it, before it opens: undoes what earlier scenarios changed. */
void rails_take(const struct role *role);
void rails_restore(void);

/* One of the device's own figures, such as "sent_pkts", for all processes together. */
uint64_t rail_counter(int rail, const char *name);

/* The counter "ib.<name>". */
uint64_t ib_counter(const struct role *role, const char *name);

/* These speak of the paths between roles 0 and 1. */
int paths_by(const struct role *role, const char *channel); /* That are up. */
uint64_t bytes_by(const struct role *role, const char *channel);
bool small_messages_take(const struct role *role, const char *channel);
weir_path_t path_on_rail(const struct role *role, int rail); /* Zeros if there is none; one that is up comes first. */
bool peer_status_says(const struct role *role, const char *part);
void check_peer_status(const struct role *role, weir_status_t status, const char *part);

/* Roles 0 and 1 call it: returns lane 0, which is high, once it runs over ib and there are so many paths by ib. */
weir_lane_t *connect_by_ib(const struct role *role, int paths);

/* Roles 0 and 1 call it: whether both hold this opinion. They ask by lane 0. */
bool both_agree(const struct role *role, bool opinion);

/* Roles 0 and 1 call it: short messages of many lengths go to and fro, one at a time, from the threads' stacks. */
void play_ping_pong(const struct role *role, weir_lane_t *lane, unsigned rallies);

/* The same, until both have written so many more into the other's ring. */
void play_through_rings(const struct role *role, unsigned writes);

/* Roles 0 and 1 call it: small, middling and large messages go both ways on a high and a low lane. */
void exchange_a_little(const struct role *role, uint64_t seed);
