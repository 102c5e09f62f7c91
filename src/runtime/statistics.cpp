#include "runtime/statistics.hpp"

#include <iomanip>

#include "comm/routes.hpp"
#include "network/network.hpp"

namespace railshmem {

std::vector<RailReport> rail_reports() {
    std::vector<RailReport> reports;
    if (!routes.network) return reports;
    const PeerInfo& info = routes.network->info();
    for (const Network::RailTotals& totals : routes.network->totals()) {
        const RailInfo& rail = info.rails[reports.size()];
        reports.push_back({rail.nic, info.provider, rail.address, rail.transmits, totals.left_out,
                           totals.traffic.operations, totals.traffic.bytes[outward], totals.traffic.bytes[inward],
                           totals.native_puts, totals.native_gets, totals.links_down, totals.traffic.losses,
                           totals.traffic.returns, totals.traffic.slowdowns, totals.traffic.paused});
    }
    return reports;
}

void print_statistics() {
    if (!routes.network) return write_line("no network traffic: all PEs share memory");
    std::ostringstream table;
    const auto row = [&](const auto& name, const auto&... cells) {
        table << "\n  " << std::left << std::setw(12) << name << std::right;
        ((table << std::setw(15) << cells), ...);
    };
    row("rail", "operations", "bytes sent", "bytes fetched", "native puts", "native gets", "links down", "failures",
        "returns");
    for (const RailReport& rail : rail_reports())
        row(rail.nic, rail.operations, rail.bytes_sent, rail.bytes_fetched, rail.native_puts, rail.native_gets,
            rail.links_down, rail.failures, rail.returns);
    write_line(concat("traffic started on ", routes.network->info().host, table.str()));
}

}  // namespace railshmem
