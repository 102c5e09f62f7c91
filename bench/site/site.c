#define _GNU_SOURCE
#include "site.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config.h"

struct site site;
static int terminal = -1;
static char** settings; /* the user's own */

static void* present(void* memory) {
    if (!memory) {
        fputs("oshbench: out of memory. Raise SHMEM_SYMMETRIC_SIZE, or start fewer PEs on a host.\n", stderr);
        shmem_global_exit(2);
    }
    return memory;
}

void* symmetric(size_t count, size_t size) { return present(shmem_calloc(count, size)); }
void* private_memory(size_t count, size_t size) { return present(calloc(count + 1, size)); }

static char printable(char c) { return (char)(c < ' ' || c > '~' || c == '"' || c == '\\' ? '?' : c); }

static name_t name_of(const char* text) {
    name_t name = {{0}};
    for (size_t i = 0; text[i] && i + 1 < sizeof name.text; i++) name.text[i] = printable(text[i]);
    return name;
}

void show_progress(const char* format, ...) {
    if (terminal < 0) return;
    va_list values;
    va_start(values, format);
    vdprintf(terminal, format, values);
    va_end(values);
    dprintf(terminal, "\033[K\r");
}

struct nic {
    unsigned char subnet[16];
    name_t name;
};

static struct nic nic_at(const char* device, const char* address) {
    struct nic nic = {{0}, name_of(device)};
    name_t bare = name_of(address);
    char* slash = strchr(bare.text, '/');
    if (!slash) return nic;
    *slash = 0;
    inet_pton(strchr(bare.text, ':') ? AF_INET6 : AF_INET, bare.text, nic.subnet);
    for (long bit = strtol(slash + 1, NULL, 10); bit < 128; bit++)
        nic.subnet[bit / 8] &= (unsigned char)~(0x80 >> bit % 8);
    return nic;
}

static int by_subnet(const void* a, const void* b) {
    const struct nic *one = a, *other = b;
    const int order = memcmp(one->subnet, other->subnet, sizeof one->subnet);
    return order ? order : strverscmp(one->name.text, other->name.text);
}

/* A PE need not have opened all of its host's NICs, so the list of those comes first. */
static void describe_self(struct host* mine) {
    static shmemx_rail_t rails[MOST_RAILS];
    struct nic nics[MOST_RAILS];
    char name[256] = "";
    gethostname(name, sizeof name - 1);
    mine->name = name_of(name);
    const int open = shmemx_query_rails(rails, MOST_RAILS, sizeof *rails);
    if (open <= 0) return;
    site.provider = name_of(rails[0].provider);

    const int listed = shmemx_query_interfaces(NULL, 0, 0);
    shmemx_interface_t* all = private_memory(listed > 0 ? (size_t)listed : 0, sizeof *all);
    if (listed > 0) shmemx_query_interfaces(all, listed, sizeof *all);
    for (int i = 0; i < listed && mine->rails < MOST_RAILS && site.host_count > 1; i++)
        if (all[i].used) nics[mine->rails++] = nic_at(all[i].device, all[i].address);
    free(all);
    if (mine->rails == 0)
        for (; mine->rails < open; mine->rails++)
            nics[mine->rails] = nic_at(rails[mine->rails].device, rails[mine->rails].address);
    qsort(nics, (size_t)mine->rails, sizeof *nics, by_subnet);
    for (int rail = 0; rail < mine->rails; rail++) {
        mine->nics[rail] = nics[rail].name;
        for (int i = 0; i < open; i++)
            mine->is_dead[rail] |= rails[i].left_out && !strcmp(name_of(rails[i].device).text, nics[rail].name.text);
    }
}

static struct host own; /* On one host, PEs may each have been given other NICs. */

static void survey(void) {
    static int first;
    first = shmem_team_translate_pe(SHMEMX_TEAM_NODE, 0, SHMEM_TEAM_WORLD);
    int* firsts = symmetric((size_t)pes, sizeof *firsts);
    shmem_int_fcollect(SHMEM_TEAM_WORLD, firsts, &first, 1);
    site.host_of = private_memory((size_t)pes, sizeof *site.host_of);
    for (int pe = 0; pe < pes; pe++) site.host_of[pe] = firsts[pe] == pe ? site.host_count++ : site.host_of[firsts[pe]];

    struct host *mine = symmetric(1, sizeof *mine), *all = symmetric((size_t)site.host_count, sizeof *all);
    own.first_pe = first;
    describe_self(&own);
    *mine = own;
    shmem_uchar_or_reduce(SHMEMX_TEAM_NODE, (void*)mine->is_dead, (void*)mine->is_dead, MOST_RAILS);
    shmem_collectmem(SHMEM_TEAM_WORLD, all, mine, me == first ? sizeof *mine : 0);
    site.hosts =
        memcpy(private_memory((size_t)site.host_count, sizeof *all), all, (size_t)site.host_count * sizeof *all);
    for (int host = 0; host < site.host_count; host++)
        if (all[host].rails > site.rails) site.rails = all[host].rails;
    shmem_free(all), shmem_free(mine), shmem_free(firsts);
}

const struct host* dead_end_of(int rail) {
    for (const struct host* host = site.hosts; host < site.hosts + site.host_count; host++)
        if (host->is_dead[rail % host->rails]) return host;
    return NULL;
}

void restart_on(int rail, bool for_gpu) {
    shmem_finalize();
    setenv("SHMEM_OFI_DOMAIN", nic_of(&own, rail), 1);
    /* A small heap is quick to pin. */
    char size[32];
    snprintf(size, sizeof size, "%ldK", (32L << 10) + pes + (long)site.host_count * site.rails / 32);
    setenv("SHMEM_SYMMETRIC_SIZE", size, 1);
    start_library(for_gpu);
}

static void keep_settings(void) {
    size_t count = 0;
    while (environ[count]) count++;
    settings = (char**)private_memory(count, sizeof *settings);
    count = 0;
    for (char** variable = environ; *variable; variable++) {
        if (strncmp(*variable, "SHMEM_", 6) != 0 && strncmp(*variable, "SMA_", 4) != 0 &&
            strncmp(*variable, "FI_", 3) != 0)
            continue;
        char* copy = settings[count++] = present(strdup(*variable));
        for (; *copy; copy++) *copy = printable(*copy);
    }
}

void print_job(void) {
    char library[SHMEM_MAX_NAME_LEN];
    shmem_info_get_name(library);
    unsigned (*ask_version)(void);
    *(void**)&ask_version = dlsym(RTLD_DEFAULT, "fi_version");
    const unsigned version = ask_version ? ask_version() : 0;
    printf(
        site.wants_json
            ? "{\n\"library\": \"%s %s\", \"libfabric\": \"%u.%u\", \"provider\": \"%s\", \"pes\": %d,\n\"settings\": ["
            : "%s %s, libfabric %u.%u, provider %s, %d PEs\nSettings:",
        library, PACKAGE_VERSION, version >> 16, version & 0xffff, site.rails ? site.provider.text : "none", pes);
    for (char** one = settings; *one; one++)
        site.wants_json ? printf("%s\"%s\"", one == settings ? "" : ", ", *one) : printf(" %s", *one);
    printf("%s", site.wants_json ? "],\n\"hosts\": [" : *settings ? "\nHosts:" : " none\nHosts:");
    for (int host = 0; host < site.host_count; host++) {
        if (site.wants_json)
            printf("%s\"%s\"", host ? ", " : "", site.hosts[host].name.text);
        else if (host < 16)
            printf(" %s", site.hosts[host].name.text);
    }
    if (!site.wants_json && site.host_count > 16) printf(" and %d more", site.host_count - 16);
    puts(site.wants_json ? "]," : "\n");
}

int check_site(int argc, char** argv) {
    bool verifies = false, measures = false, is_quiet = false;
    const char* stray = NULL;
    for (int i = 1; i < argc; i++) {
        bool* flag = !strcasecmp(argv[i], "--verify")  ? &verifies
                     : !strcasecmp(argv[i], "links")   ? &measures
                     : !strcasecmp(argv[i], "--json")  ? &site.wants_json
                     : !strcasecmp(argv[i], "--quiet") ? &is_quiet
                                                       : NULL;
        if (flag) *flag = true;
        if (!flag || (verifies && measures)) stray = argv[i];
    }
    keep_settings();
    const bool on_gpu = verifies && has_gpu();
    if (on_gpu) setenv("SHMEM_DEVICE_SIZE", "16M", 1);
    /* The first start only finds the hosts and rails. Batches carry that, in case other transfers go wrong. */
    const char* batching = getenv("SHMEM_OFI_BATCH");
    char* users = present(strdup(batching ? batching : ""));
    setenv("SHMEM_OFI_BATCH", "all", 1);
    start_library(false);
    setenv("SHMEM_OFI_BATCH", users, 1);
    free(users);
    me = shmem_my_pe(), pes = shmem_n_pes();
    int status = 2;
    if (stray) {
        if (me == 0)
            fprintf(stderr,
                    "oshbench: \"%s\" does not go with --verify or links, which take only --json and --quiet.\n",
                    stray);
    } else {
        if (me == 0 && !is_quiet) terminal = open("/dev/tty", O_WRONLY | O_CLOEXEC);
        survey();
        status = verifies ? verify(on_gpu) : measure_links();
    }
    fflush(stdout);
    shmem_finalize();
    return me == 0 ? status : 0; /* A launcher that saw another PE fail would not wait for the report. */
}
