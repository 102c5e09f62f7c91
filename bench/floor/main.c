/* floor: reads the command line, and runs the modes that the client asks for. */
#include <getopt.h>
#include <rdma/fabric.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "floor.h"

static const char usage[] =
    "Usage: floor server [OPTION...]\n"
    "       floor client [OPTION...] [socket] [connected] [tagged] [rma]\n"
    "Measures a link with no runtime on top: the round trip of 8 bytes, and the bandwidth of 16 MiB transfers.\n"
    "The server serves one client, and trusts it. With no mode named, the client runs all four.\n"
    "  --address ADDRESS   the server's IP address on the link, at both ends (default 127.0.0.1)\n"
    "  --port PORT         the server's TCP port; 0 lets the server pick one (default 18515)\n"
    "  --domain NAME       this end's NIC, as fi_info names it (default lo)\n"
    "  --provider NAME     the libfabric provider (default tcp, or net with libfabric 1.17)\n"
    "  --seconds TIME      how long the client measures each figure (default 0.5)\n";

struct options options = {.address = "127.0.0.1", .port = "18515", .domain = "lo", .seconds = 0.5};

static const struct {
    const char* name;
    void (*run)(void);
} modes[] = {{"socket", run_socket}, {"connected", run_connected}, {"tagged", run_tagged}, {"rma", run_rma}};
enum { MODES = sizeof modes / sizeof *modes };

void die(const char* what, const char* why) {
    fprintf(stderr, "floor: %s: %s\n", what, why);
    exit(1);
}

static void parse_options(int argc, char** argv) {
    static const struct option names[] = {{"address", required_argument, NULL, 'a'},
                                          {"port", required_argument, NULL, 'P'},
                                          {"domain", required_argument, NULL, 'd'},
                                          {"provider", required_argument, NULL, 'p'},
                                          {"seconds", required_argument, NULL, 's'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    options.provider = fi_version() < FI_VERSION(1, 18) ? "net" : "tcp";
    for (int option; (option = getopt_long(argc, argv, "h", names, NULL)) != -1;) {
        char* end = NULL;
        switch (option) {
            case 'a': options.address = optarg; break;
            case 'P': options.port = optarg; break;
            case 'd': options.domain = optarg; break;
            case 'p': options.provider = optarg; break;
            case 's':
                options.seconds = strtod(optarg, &end);
                if (*end || !(options.seconds > 0 && options.seconds <= 3600))
                    die(optarg, "--seconds takes a time above 0 and up to 3600");
                break;
            default: fputs(usage, option == 'h' ? stdout : stderr); exit(option != 'h');
        }
    }
    const char* role = optind < argc ? argv[optind++] : "no role";
    options.is_server = strcasecmp(role, "server") == 0;
    if (!options.is_server && strcasecmp(role, "client") != 0) die(role, "say server or client; see floor --help");
}

static unsigned bit_of_mode(const char* name) {
    for (int mode = 0; mode < MODES; mode++)
        if (strcasecmp(name, modes[mode].name) == 0) return 1U << mode;
    die(name, "the modes are socket, connected, tagged and rma");
}

int main(int argc, char** argv) {
    parse_options(argc, argv);
    unsigned wanted = optind == argc ? ~0U : 0;
    for (int i = optind; i < argc; i++) wanted |= bit_of_mode(argv[i]);

    open_socket();
    if (options.is_server) {
        hear(&wanted, sizeof wanted);
    } else {
        tell(&wanted, sizeof wanted);
        printf("%-10s %13s %15s\n", "mode", "round trip", "bandwidth");
    }
    for (int mode = 0; mode < MODES; mode++)
        if (wanted >> mode & 1) modes[mode].run();
    return 0;
}
