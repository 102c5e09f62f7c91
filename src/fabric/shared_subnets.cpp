#include "fabric/shared_subnets.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace railshmem {

std::string advice_on_shared_subnets(const std::vector<HostInterface>& used, const std::string& host) {
    std::vector<std::string> names;
    std::vector<std::string> commands;
    bool needs_arp = false;
    unsigned table = 7700;  // far from the numbers that sites and cloud images use
    for (const HostInterface& interface : used) {
        const auto shares = [&](const HostInterface& other) {
            return &other != &interface && other.address.same_subnet(interface.address);
        };
        ++table;
        if (std::none_of(used.begin(), used.end(), shares)) continue;
        names.push_back(interface.name);
        needs_arp |= !interface.receives_own;
        if (interface.sends_own) continue;
        const char* ip = interface.address.size == 4 ? "ip" : "ip -6";
        commands.push_back(concat(ip, " route add ", subnet_text(interface.address), " dev ",
                                  shell_word(device_of(interface.name)), " table ", table));
        commands.push_back(concat(ip, " rule add from ", address_text(interface.address), " table ", table));
    }
    if (needs_arp) commands.emplace_back("sysctl -w net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2");
    if (commands.empty()) return {};
    return concat("NICs ", joined(names), " of ", host, " share a subnet, so one carries the traffic of all. ",
                  "To use each, run there as root: ", joined(commands, "; "));
}

}  // namespace railshmem
