/* Which rails carry the bytes, by the kernel's interface counters. Shares are judged, never times. */
#include "faults.h"

enum { RAILS = 4 };
#define BLOCK (4 * MIB)

enum direction { SENT, RECEIVED };
struct traffic {
    double bytes[2][RAILS];
};

static uint64_t *data, *source;

/* /proc/net/dev shows the interfaces of the reader's own host. */
static struct traffic read_counters(void) {
    struct traffic traffic = {0};
    FILE* file = fopen("/proc/net/dev", "r");
    REQUIRE(file, "cannot read /proc/net/dev");
    for (char line[512]; fgets(line, sizeof line, file);) {
        char* text = strstr(line, "rail");
        if (!text) continue;
        const long rail = strtol(text + 4, &text, 10);
        REQUIRE(rail < RAILS, "too many rails");
        traffic.bytes[RECEIVED][rail] = strtod(text + 1, &text);
        for (int column = 1; column <= 8; column++) traffic.bytes[SENT][rail] = strtod(text, &text);
    }
    fclose(file);
    return traffic;
}

static struct traffic shares_between(struct traffic before, struct traffic after) {
    for (int direction = SENT; direction <= RECEIVED; direction++) {
        double total = 0;
        for (int rail = 0; rail < RAILS; rail++) total += after.bytes[direction][rail] -= before.bytes[direction][rail];
        for (int rail = 0; rail < RAILS; rail++) after.bytes[direction][rail] /= total;
    }
    return after;
}

/* Collective. Returns each rail's share of what this host sent and received while all PEs ran the pattern. */
static struct traffic shares_during(void (*pattern)(void)) {
    if (!data) {
        data = symmetric(BLOCK * (size_t)pes);
        source = symmetric(BLOCK);
        fill(source, BLOCK, 0);
    }
    shmem_barrier_all();
    const struct traffic before = read_counters();
    shmem_barrier_all();
    pattern();
    shmem_barrier_all();
    const struct traffic after = read_counters();
    shmem_barrier_all();
    return shares_between(before, after);
}

static void require_share(const double shares[RAILS], int rail, double least, double most, const char* what) {
    REQUIRE(shares[rail] >= least && shares[rail] <= most,
            "%s: rail%d should carry %.2f to %.2f of the bytes; the shares are %.2f %.2f %.2f %.2f", what, rail, least,
            most, shares[0], shares[1], shares[2], shares[3]);
}

/* Each pattern makes 1024 choices of a rail or more for each PE that is judged, which puts these bounds seven
 * standard deviations from what the random policy gives. The script sets the stripe size to PIECE. */
#define PIECE (16 * KIB)
enum { CHOICES = 1024 };

static void require_even(void (*pattern)(void), const char* what, bool sends, bool receives) {
    const struct traffic shares = shares_during(pattern);
    for (int rail = 0; rail < RAILS; rail++) {
        if (sends) require_share(shares.bytes[SENT], rail, 0.155, 0.345, what);
        if (receives) require_share(shares.bytes[RECEIVED], rail, 0.155, 0.345, what);
    }
}

static int sender, receiver;

static void large_puts(void) {
    for (size_t i = 0; i < CHOICES * PIECE / BLOCK && me == sender; i++) shmem_putmem(data, source, BLOCK, receiver);
}

static void large_gets(void) {
    for (size_t i = 0; i < CHOICES * PIECE / BLOCK && me == 0; i++) shmem_getmem(data, source, BLOCK, 1);
}

static void put_piece(int pe) { shmem_putmem_nbi(data + (size_t)me * (BLOCK / WORD), source, PIECE, pe); }

static void all_to_one(void) {
    for (int i = 0; i < CHOICES && me != 0; i++) put_piece(0);
}

static void cycling_targets(void) {
    for (int i = 0; i < CHOICES * RAILS && me == 0; i++) put_piece(1 + i % RAILS);
}

static void large_and_tiny(void) {
    for (int i = 0; i < CHOICES && me == 0; i++) {
        put_piece(1);
        shmem_uint64_p(data + PIECE / WORD, 1, 1);
    }
}

CASE(even) {
    REQUIRE(pes == RAILS + 1, "needs five PEs, each on its own host");
    receiver = 1;
    require_even(large_puts, "large puts", me == 0, me == 1);
    require_even(large_gets, "large gets", me == 1, me == 0);
    require_even(all_to_one, "all to one", me != 0, me == 0);
    require_even(cycling_targets, "targets that cycle with the period of the rails", me == 0, me != 0);
    require_even(large_and_tiny, "large and tiny puts in turn", me == 0, me == 1);
}

/* The PEs take turns to send to another host. Each says which one rail carried its bytes. */
CASE(one_rail_each) {
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    for (sender = 0; sender < pes; sender++) {
        for (receiver = 0; me == sender && shmem_team_translate_pe(SHMEM_TEAM_WORLD, receiver, SHMEM_TEAM_SHARED) >= 0;)
            receiver++;
        const struct traffic shares = shares_during(large_puts);
        if (me != sender) continue;
        int busiest = 0;
        for (int rail = 1; rail < RAILS; rail++)
            if (shares.bytes[SENT][rail] > shares.bytes[SENT][busiest]) busiest = rail;
        require_share(shares.bytes[SENT], busiest, 0.98, 1, "one NIC");
        printf("%s sends on rail%d\n", host, busiest);
    }
}

static void adaptive_traffic(void) {
    for (int i = 0; i < 4 && me == 0; i++)
        (argument_is(1, "get") ? shmem_getmem_nbi : shmem_putmem_nbi)(data, source, BLOCK, 1);
}

/* Sets the rates of two rails, lets the policy learn them, and judges the first rail's share of what follows. */
static void require_adapts(const char* rates, double least, double most) {
    if (me == 0) run("%s rates %s", argument(0), rates);
    shares_during(adaptive_traffic);
    const struct traffic shares = shares_during(adaptive_traffic);
    if (me == 0) require_share(shares.bytes[argument_is(1, "get") ? RECEIVED : SENT], 0, least, most, rates);
}

/* adapts RAILS_SCRIPT put|get. The rails are slow enough that a busy machine still fills them. */
CASE(adapts) {
    require_adapts("200mbit 20mbit", 0.7, 1);
    require_adapts("20mbit 200mbit", 0, 0.3);
    require_adapts("120mbit 120mbit", 0.25, 0.75);
}

/* unreachable_peer RAILS_SCRIPT. Data for PE 2 is stuck on rail0, which says nothing about that rail's way to PE 1.
 * A barrier would wait for PE 2, so PE 1 reads its counters between signals. */
CASE(unreachable_peer) {
    static uint64_t blocks_sent, blocks_seen, mended;
    const uint64_t warm_up = 1, blocks = 5;
    meet_everyone();
    data = symmetric(BLOCK), source = symmetric(BLOCK);
    fill(source, BLOCK, 0);
    shmem_ctx_t stuck = new_context(0);
    check_in();
    if (me == 0) {
        run("%s rates 120mbit 120mbit && %s cut 2 0", argument(0), argument(0));
        shmem_ctx_putmem_nbi(stuck, data, source, BLOCK, 2);
        for (uint64_t block = 1; block <= blocks; block++) {
            shmem_putmem_signal(data, source, BLOCK, &blocks_sent, block, SHMEM_SIGNAL_SET, 1);
            if (block == warm_up || block == blocks) shmem_uint64_wait_until(&blocks_seen, SHMEM_CMP_EQ, block);
        }
        run("%s mend 2 0", argument(0));
        shmem_ctx_quiet(stuck);
        for (int pe = 0; pe < pes; pe++) shmem_signal_set(&mended, 1, pe);
    }
    if (me == 1) {
        shmem_signal_wait_until(&blocks_sent, SHMEM_CMP_EQ, warm_up);
        const struct traffic before = read_counters();
        shmem_uint64_p(&blocks_seen, warm_up, 0);
        shmem_signal_wait_until(&blocks_sent, SHMEM_CMP_EQ, blocks);
        require_share(shares_between(before, read_counters()).bytes[RECEIVED], 0, 0.25, 0.75, "the healthy pair");
        shmem_uint64_p(&blocks_seen, blocks, 0);
    }
    shmem_signal_wait_until(&mended, SHMEM_CMP_EQ, 1);
    shmem_barrier_all();
    if (me != 0) verify(data, BLOCK, 0, "put");
    shmem_ctx_destroy(stuck);
}
