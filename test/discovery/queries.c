/* Checks the queries of railshmem/interfaces.h, and prints their answers for queries.test to judge. */
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(3)))

enum { most_rails = 8, transfer = 4 << 20 };

/* Programs that were compiled when the structure had fewer members, and will be when it has more. */
static void check_other_sizes(const shmemx_interface_t* wanted) {
    struct {
        size_t struct_size;
        char provider[SHMEMX_NAME_SIZE];
    } older[3] = {[2] = {.struct_size = 77}};
    EXPECT(shmemx_query_interfaces((shmemx_interface_t*)older, 2, sizeof *older) > 2);
    EXPECT(older[1].struct_size == sizeof *older && strcmp(older[1].provider, wanted[1].provider) == 0);
    EXPECT(older[2].struct_size == 77);

    struct {
        shmemx_interface_t known;
        long added;
    } newer[2] = {{.added = 77}};
    EXPECT(shmemx_query_interfaces(&newer->known, 2, sizeof *newer) > 2);
    EXPECT(newer[1].known.struct_size == sizeof *wanted && strcmp(newer[1].known.address, wanted[1].address) == 0);
    EXPECT(newer[0].added == 0);
}

static int list_interfaces(void) {
    const int count = shmemx_query_interfaces(NULL, 0, 0);
    if (count < 0) return 1;
    EXPECT(count > 2);
    shmemx_interface_t* all = calloc(count, sizeof *all);
    EXPECT(all && shmemx_query_interfaces(all, count, sizeof *all) == count);
    for (const shmemx_interface_t* each = all; each < all + count; ++each) {
        EXPECT(each->struct_size == sizeof *each && each->used == !each->reason[0]);
        EXPECT(!each->used || (each->link == SHMEMX_LINK_UP && each->max_message_size > 0));
        printf("%s %s %s in %s, link %d, capabilities %u: %s\n", each->provider, each->device, each->address,
               each->fabric, each->link, each->capabilities, each->used ? "used" : each->reason);
    }
    check_other_sizes(all);
    EXPECT(shmemx_query_interfaces(NULL, 1, sizeof *all) == -1);
    EXPECT(shmemx_query_interfaces(all, -1, sizeof *all) == -1);
    EXPECT(shmemx_query_interfaces(all, 1, 0) == -1);
    free(all);
    return 0;
}

static int list_rails(void) {
    shmemx_rail_t before[most_rails];
    shmemx_rail_t after[most_rails];
    EXPECT(shmemx_query_rails(before, most_rails, sizeof *before) == 0);
    shmem_init();
    char* block = shmem_calloc(2, transfer);
    const int count = shmemx_query_rails(before, most_rails, sizeof *before);
    if (shmem_my_pe() == 0) {
        shmem_putmem(block, block, transfer, 1);
        shmem_getmem(block, block + transfer, transfer / 2, 1);
        shmem_quiet();
        EXPECT(shmemx_query_rails(after, most_rails, sizeof *after) == count);
        EXPECT(shmemx_query_interfaces(NULL, 0, 0) > count);
        printf("%d rails", count);
        for (int i = 0; i < count; ++i) {
            const unsigned sent = (unsigned)((after[i].bytes_sent - before[i].bytes_sent) >> 20);
            EXPECT(after[i].struct_size == sizeof *after && !after[i].left_out);
            EXPECT(sent == 0 || (after[i].operations > before[i].operations && after[i].native_puts > 0 &&
                                 after[i].native_gets > 0));
            printf("; %s %s assigned %d sent %u MiB fetched %u MiB", after[i].device, after[i].address,
                   after[i].assigned, sent, (unsigned)((after[i].bytes_fetched - before[i].bytes_fetched) >> 20));
        }
        printf("\n");
    }
    shmem_finalize();
    EXPECT(shmemx_query_rails(NULL, 0, 0) == 0);
    return 0;
}

int main(int count, char** arguments) {
    EXPECT(count == 2);
    return strcmp(arguments[1], "rails") == 0 ? list_rails() : list_interfaces();
}
