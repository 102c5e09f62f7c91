/* `oshbench --verify`: runs the checks with the site's own settings, and then on each rail alone in each form. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "site.h"

static const char* const check_names[CHECKS] = {"put", "get", "atomics", "fence", "signal", "quiet", "collectives"};

static struct pass {
    int rail; /* -1 for all */
    const char* form;
    bool on_gpu;
    struct failure failures[CHECKS];
} passes[2 * (1 + 2 * MOST_RAILS)];
static int pass_count;

static const char* rail_name(int rail) {
    return rail >= 0 ? nic_of(site.hosts, rail) : site.rails ? "all" : "shared memory";
}
static bool applies(const struct pass* pass, enum check check) { return !pass->on_gpu || check != ATOMICS; }

static void print_cell(const struct pass* pass, enum check check) {
    const char* verdict = !applies(pass, check) ? "-" : pass->failures[check].count ? "FAILED" : "ok";
    if (!site.wants_json)
        printf("%-*s", check + 1 < CHECKS ? 9 : 0, verdict);
    else if (applies(pass, check))
        printf(", \"%s\": %s", check_names[check], pass->failures[check].count ? "false" : "true");
}

/* At once, so that a job which the library then ends has said how far it came. */
static void print_pass(const struct pass* pass) {
    show_progress("%s", "");
    printf(site.wants_json ? "%s{\"rail\": \"%s\", \"form\": \"%s\", \"memory\": \"%s\"" : "%s%-20s %-9s%-8s",
           site.wants_json && pass > passes ? ",\n" : "", rail_name(pass->rail), pass->form,
           pass->on_gpu ? "GPU" : "host");
    for (enum check check = 0; check < CHECKS; check++) print_cell(pass, check);
    fputs(site.wants_json ? "}" : "\n", stdout);
    fflush(stdout);
}

/* Returns false if the memory could not be had. PE 0 learns of each check's first failure, and of their number. */
static bool run_pass(int rail, const char* form, bool on_gpu) {
    show_progress("[%d/%d] %s, %s, %s memory", rail + 2, site.rails + 1, rail_name(rail), form,
                  on_gpu ? "GPU" : "host");
    struct pass* pass = &passes[pass_count];
    *pass = (struct pass){rail, form, on_gpu, {{0}}};
    if (on_gpu) choose_gpu();
    if (!run_checks(on_gpu, rail < 0, pass->failures)) return false;
    /* Collectives this small travel as messages, whatever is wrong with the provider's own transfers. */
    for (enum check check = 0; check < CHECKS; check++) {
        static struct failure first;
        static long count, reporter;
        first = pass->failures[check], count = first.count, reporter = count ? me : pes - 1;
        shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &count, &count, 1);
        shmem_long_min_reduce(SHMEM_TEAM_WORLD, &reporter, &reporter, 1);
        shmem_broadcastmem(SHMEM_TEAM_WORLD, &first, &first, sizeof first, (int)reporter);
        pass->failures[check] = first;
        pass->failures[check].count = count;
    }
    if (me == 0) print_pass(pass);
    pass_count++;
    return true;
}

static void describe_end(char* text, size_t room, int pe, int rail) {
    const struct host* host = &site.hosts[site.host_of[pe]];
    snprintf(text, room, "PE %d (%s%s%s)", pe, host->name.text, rail < 0 ? "" : " ",
             rail < 0 ? "" : nic_of(host, rail));
}

static int print_failure(int earlier, const char* text) {
    printf(site.wants_json ? "%s\n\"%s\"" : "%s%s.\n", site.wants_json && earlier ? "," : "", text);
    return earlier + 1;
}

static int print_failures(void) {
    int count = 0;
    char text[600], origin[160], to[160];
    for (int rail = 0; rail < site.rails; rail++) {
        const struct host* host = dead_end_of(rail);
        if (!host) continue;
        snprintf(text, sizeof text, "%s %s does not answer, so that rail was not checked", host->name.text,
                 nic_of(host, rail));
        count = print_failure(count, text);
    }
    for (const struct pass* pass = passes; pass < passes + pass_count; pass++)
        for (enum check check = 0; check < CHECKS; check++) {
            const struct failure* failure = &pass->failures[check];
            if (failure->count == 0) continue;
            strcpy(origin, "all PEs");
            if (failure->origin >= 0) describe_end(origin, sizeof origin, failure->origin, pass->rail);
            describe_end(to, sizeof to, failure->target, pass->rail);
            snprintf(text, sizeof text, "%s (%s, %s memory) failed %ld times, such as with %zu bytes from %s to %s",
                     check_names[check], pass->form, pass->on_gpu ? "GPU" : "host", failure->count, failure->bytes,
                     origin, to);
            count = print_failure(count, text);
        }
    return count;
}

int verify(bool has_own_gpu) {
    static int gpus;
    gpus = has_own_gpu;
    shmem_int_min_reduce(SHMEM_TEAM_WORLD, &gpus, &gpus, 1);
    if (me == 0) {
        print_job();
        site.wants_json ? puts("\"passes\": [") : printf("%-20s %-9s%-8s", "rail", "form", "memory");
        for (enum check check = 0; check < CHECKS && !site.wants_json; check++)
            printf(check + 1 < CHECKS ? "%-9s" : "%s\n", check_names[check]);
    }
    shmem_finalize();
    start_library(gpus);
    run_pass(-1, "as set", false);
    /* The library says why it has no memory on a GPU. */
    const bool on_gpu = gpus && run_pass(-1, "as set", true);
    for (int rail = 0; rail < site.rails; rail++)
        for (int batches = 0; batches < 2 && !dead_end_of(rail); batches++) {
            setenv("SHMEM_OFI_BATCH", batches ? "on" : "off", 1);
            restart_on(rail, on_gpu);
            for (int memory = 0; memory <= on_gpu; memory++) run_pass(rail, batches ? "batched" : "native", memory);
        }
    if (me != 0) return 0;
    fputs(site.wants_json ? "\n],\n\"failures\": [" : "\n", stdout);
    const int failures = print_failures();
    if (site.wants_json)
        printf("],\n\"passed\": %s\n}\n", failures ? "false" : "true");
    else if (failures == 0)
        puts("All checks passed.");
    return failures > 0;
}
