// Provider and NIC selection, on made-up fi_info lists.
#include "fabric/providers.hpp"
#include "made_up_host.hpp"
#include "unit.hpp"

namespace {

using namespace railshmem;

// Such as "net: eth0 eth1".
std::string used(const Survey& found) {
    std::string text;
    for (const auto& [nic, verdict, reason, is_standby] : found.candidates) {
        ck_assert(reason.empty() == (verdict == Verdict::used));
        if (verdict == Verdict::used) text += concat(text.empty() ? nic.provider + ": " : " ", nic.name);
    }
    ck_assert(text.empty() != found.failure.empty());
    return text;
}

const Nic& first_used(const Survey& found) {
    return std::find_if(found.candidates.begin(), found.candidates.end(),
                        [](const Candidate& each) { return each.verdict == Verdict::used; })
        ->nic;
}

void expect_used(const Survey& found, const std::string& wanted) {
    const std::string text = used(found);
    ck_assert_msg(text == wanted, "got \"%s\", wanted \"%s\"", text.c_str(), wanted.c_str());
}

void expect_failure(const Survey& found, const char* part) {
    expect_used(found, "");
    ck_assert_msg(found.failure.find(part) != std::string::npos, "\"%s\" lacks \"%s\"", found.failure.c_str(), part);
}

void expect_warnings(const Survey& found, const std::vector<std::string>& beginnings) {
    ck_assert_uint_eq(found.warnings.size(), beginnings.size());
    for (std::size_t i = 0; i < beginnings.size(); ++i)
        ck_assert_msg(found.warnings[i].starts_with(beginnings[i]), "%s", found.warnings[i].c_str());
}

void on_bus(MadeUpHost::Entry& entry, std::uint8_t bus) {
    entry.bus.bus_type = FI_BUS_PCI;
    entry.bus.attr.pci.bus_id = bus;
}

MadeUpHost ethernet_host() {
    MadeUpHost host;
    for (const char* provider : {"sockets", "tcp;ofi_rxm", "tcp;ofi_rxm", "net"}) {
        host.add(provider, "eth10", "10.0.10.1");
        host.add(provider, "eth2", "fe80::2");
        host.add(provider, "eth2", "fd00::2");
        host.add(provider, "eth2", "10.0.2.9");
        host.add(provider, "eth2", "10.0.2.1");
        host.add(provider, "eth2:1", "10.0.3.1");
        host.add(provider, "lo", "::1");
        host.add(provider, "lo", "127.0.0.1");
    }
    return host;
}

START_TEST(providers_go_by_the_table) {
    MadeUpHost host;
    for (const std::string name : {"unheard-of", "sockets", "net;ofi_rxm", "tcp;ofi_rxm", "tcp", "net", "psm3",
                                   "verbs;ofi_rxm", "verbs", "opx", "psm2", "efa", "cxi"}) {
        host.add(name.c_str(), "nic");
        expect_used(host.survey(), name + ": nic");
        ck_assert(provider_row(name).name == (name == "unheard-of" ? "" : name));
    }
}
END_TEST

START_TEST(efa_direct_is_told_by_its_fabric) {
    MadeUpHost host;
    host.add("efa", "rdmap0s6-rdm").fabric = "efa-direct";
    expect_used(host.survey({"SHMEM_OFI_PROVIDER=efa"}), "efa-direct: rdmap0s6-rdm");
    host.add("efa", "rdmap0s6-rdm");
    expect_used(host.survey({"SHMEM_OFI_PROVIDER=efa"}), "efa: rdmap0s6-rdm");
    expect_used(host.survey({"SHMEM_OFI_PROVIDER=efa-direct"}), "efa-direct: rdmap0s6-rdm");
    expect_used(host.survey({"SHMEM_OFI_FABRIC=efa-direct"}), "efa-direct: rdmap0s6-rdm");
}
END_TEST

START_TEST(a_provider_filter_finds_layers_and_prefers_the_exact_name) {
    MadeUpHost host = ethernet_host();
    expect_used(host.survey({"SHMEM_OFI_PROVIDER= TCP "}), "tcp;ofi_rxm: eth2 eth10");
    expect_used(host.survey({"SHMEM_OFI_PROVIDER=sock*,ofi_rxm"}), "tcp;ofi_rxm: eth2 eth10");
    host.add("tcp", "eth2", "10.0.2.1");
    host.add("tcp", "eth2:1", "10.0.3.1");
    host.add("tcp", "eth10", "10.0.10.1");
    expect_used(host.survey({"SHMEM_OFI_PROVIDER=tcp"}), "tcp: eth2 eth10");
    expect_used(host.survey({"SHMEM_OFI_PROVIDER=ofi_rxm"}), "tcp;ofi_rxm: eth2 eth10");
}
END_TEST

// As libfabric 1.17 lists it: the datagram entries of the core providers, and the other views of a verbs NIC, too.
MadeUpHost host_with_layers() {
    MadeUpHost host;
    for (const char* provider : {"verbs", "verbs;ofi_rxm"})
        for (const char* view : {"", "-xrc"}) {
            host.add(provider, concat("mlx5_0", view).c_str(), "10.9.0.1");
            host.add(provider, concat("mlx5_1", view).c_str(), "10.9.1.1");
        }
    host.add("verbs", "mlx5_0-dgram").endpoint.type = FI_EP_DGRAM;
    host.add("verbs;ofi_rxd", "mlx5_0-dgram");
    for (const char* provider : {"tcp", "tcp;ofi_rxm", "net", "net;ofi_rxm", "sockets", "udp;ofi_rxd"})
        for (const auto& [nic, address] : {std::pair("eth0", "10.0.0.1"), {"eth1", "10.0.1.1"}, {"lo", "127.0.0.1"}}) {
            if (std::string_view(provider) == "net") host.add(provider, nic, address).endpoint.type = FI_EP_RDM;
            host.add(provider, nic, address);
        }
    return host;
}

START_TEST(a_name_with_rxm_selects_the_same_nics_as_its_connected_provider) {
    MadeUpHost host = host_with_layers();
    for (const auto& [name, wanted] : {std::pair("verbs", "verbs: mlx5_0 mlx5_1"),
                                       {"verbs;ofi_rxm", "verbs: mlx5_0 mlx5_1"},
                                       {"*;ofi_rxm", "verbs: mlx5_0 mlx5_1"},
                                       {"tcp", "tcp: eth0 eth1"},
                                       {"TCP;ofi_rxm", "tcp: eth0 eth1"},
                                       {"net", "net: eth0 eth1"},
                                       {"net;ofi_rxm", "net: eth0 eth1"},
                                       {"sockets,tcp;*", "tcp: eth0 eth1"},
                                       {"ofi_rxm", "verbs;ofi_rxm: mlx5_0 mlx5_1"},
                                       {"sockets", "sockets: eth0 eth1"},
                                       {"udp;ofi_rxd", "udp;ofi_rxd: eth0 eth1"},
                                       {"verbs;ofi_rxd", "verbs;ofi_rxd: mlx5_0-dgram"}}) {
        const Survey found = host.survey({concat("SHMEM_OFI_PROVIDER=", name).c_str()});
        expect_used(found, wanted);
        const Nic& nic = first_used(found);
        ck_assert((nic.info->ep_attr->type == FI_EP_MSG) == provider_row(nic.provider).connects);
    }
    expect_used(host.survey(), "verbs: mlx5_0 mlx5_1");
    expect_used(host.survey({"SHMEM_OFI_DOMAIN=mlx5_*"}), "verbs: mlx5_0 mlx5_1");
    expect_used(host.survey({"SHMEM_OFI_DOMAIN=eth*"}), "net: eth0 eth1");
    expect_used(host.survey({"SHMEM_OFI_PROVIDER=tcp;ofi_rxm", "SHMEM_OFI_FABRIC=10.0.1.*"}), "tcp: eth1");
    expect_used(host.survey({"SHMEM_OFI_PROVIDER=verbs;ofi_rxm", "SHMEM_OFI_DISABLE_MULTIRAIL=1"}), "verbs: mlx5_0");
}
END_TEST

START_TEST(rxm_serves_the_nics_that_connected_endpoints_cannot) {
    MadeUpHost host;
    for (const char* nic : {"mlx5_0", "mlx5_1"}) {
        host.add("verbs", nic).offered = false;
        host.add("verbs;ofi_rxm", nic);
    }
    expect_used(host.survey({"SHMEM_OFI_PROVIDER=verbs"}), "verbs;ofi_rxm: mlx5_0 mlx5_1");
    host.add("verbs", "mlx5_0");
    expect_used(host.survey(), "verbs;ofi_rxm: mlx5_0 mlx5_1");
    expect_used(host.survey({"SHMEM_OFI_PROVIDER=verbs;ofi_rxm"}), "verbs;ofi_rxm: mlx5_0 mlx5_1");
    expect_used(host.survey({"SHMEM_OFI_DOMAIN=mlx5_0"}), "verbs: mlx5_0");
}
END_TEST

START_TEST(shm_and_rxd_serve_only_if_named) {
    MadeUpHost host;
    host.add("shm", "shm").domain_attributes.caps = FI_LOCAL_COMM;
    host.add("udp;ofi_rxd", "eth0", "10.0.0.1");
    expect_failure(host.survey({}, false), "only if SHMEM_OFI_PROVIDER names it");
    expect_used(host.survey({"SHMEM_OFI_PROVIDER=udp"}), "udp;ofi_rxd: eth0");
    expect_used(host.survey({"SHMEM_OFI_PROVIDER=shm"}, false), "shm: shm");
    expect_failure(host.survey({"SHMEM_OFI_PROVIDER=shm"}), "cannot reach other hosts");
}
END_TEST

START_TEST(one_nic_is_one_rail) {
    const Survey found = ethernet_host().survey();
    expect_used(found, "net: eth2 eth10");
    ck_assert(address_text(first_used(found).address) == "10.0.2.1");
    ck_assert_int_eq(first_used(found).address.prefix_bits, 24);

    MadeUpHost host;
    for (const char* domain : {"autoselect_one:mlx5_0", "mlx5_0", "mlx5_0"}) host.add("psm3", domain);
    expect_used(host.survey(), "psm3: mlx5_0");
    for (const char* domain : {"mlx5_0-xrc", "mlx5_0"}) host.add("verbs;ofi_rxm", domain);
    expect_used(host.survey(), "verbs;ofi_rxm: mlx5_0");
}
END_TEST

START_TEST(a_provider_that_picks_its_own_nic_has_one_rail) {
    MadeUpHost host;
    for (const char* domain : {"hfi1_0", "hfi1_1"}) host.add("opx", domain);
    expect_used(host.survey(), "opx: hfi1_0");
}
END_TEST

START_TEST(psm3_yields_plain_ethernet_and_keeps_a_lone_autoselect_domain) {
    MadeUpHost host;
    host.add("tcp", "eth0", "10.0.0.1");
    host.add("psm3", "eth0").fabric = "TCP-10.0.0.0/24";
    expect_used(host.survey(), "tcp: eth0");
    expect_used(host.survey({"SHMEM_OFI_PROVIDER=psm3"}), "psm3: eth0");

    MadeUpHost multirail;
    multirail.add("psm3", "autoselect:irdma0;irdma1").fabric = "autoselect:RoCE-10.0.0.0/24;RoCE-10.0.1.0/24";
    expect_used(multirail.survey(), "psm3: autoselect:irdma0;irdma1");
}
END_TEST

START_TEST(a_roce_port_does_not_displace_infiniband_without_ip) {
    MadeUpHost host;
    for (const char* domain : {"mlx5_0", "mlx5_1", "mlx5_2"}) host.add("verbs;ofi_rxm", domain);
    host.add("verbs;ofi_rxm", "mlx5_2", "10.0.0.1");
    const Survey found = host.survey();
    expect_used(found, "verbs;ofi_rxm: mlx5_0 mlx5_1 mlx5_2");
    ck_assert(found.candidates.back().verdict == Verdict::used && found.candidates.back().nic.address.is_ip());
}
END_TEST

START_TEST(a_verbs_nic_does_not_take_the_address_of_one_with_a_shorter_name) {
    MadeUpHost host;
    for (const char* domain : {"mlx5_1", "mlx5_10"}) host.add("verbs;ofi_rxm", domain, "10.0.1.1");
    host.add("verbs;ofi_rxm", "mlx5_10");
    host.add("verbs;ofi_rxm", "mlx5_11", "10.0.11.1");
    expect_used(host.survey(), "verbs;ofi_rxm: mlx5_1 mlx5_11");
}
END_TEST

START_TEST(the_first_variant_is_kept_without_its_flags) {
    MadeUpHost host;
    MadeUpHost::Entry& first = host.add("cxi", "cxi0");
    first.info.caps |= FI_ATOMIC;
    first.transmit.op_flags = FI_DELIVERY_COMPLETE;
    host.add("cxi", "cxi0");
    const Survey found = host.survey();
    ck_assert(first_used(found).info->caps & FI_ATOMIC);
    ck_assert_uint_eq(first_used(found).info->tx_attr->op_flags, 0);
}
END_TEST

START_TEST(one_address_family_and_no_link_local_address) {
    MadeUpHost host;
    host.add("net", "eth0", "fe80::1");
    host.add("net", "eth1", "169.254.0.1");
    expect_failure(host.survey(), "eth0: its address is link-local; eth1: its address is link-local");
    host.add("net", "eth2", "fd00::2");
    host.add("net", "eth3", "fd00::3");
    expect_used(host.survey(), "net: eth2 eth3");
    host.add("net", "eth3", "10.0.3.1");
    expect_used(host.survey(), "net: eth3");
}
END_TEST

START_TEST(loopback_serves_one_host_only) {
    MadeUpHost host = ethernet_host();
    expect_used(host.survey({}, false), "net: lo");
    expect_used(host.survey({"SHMEM_OFI_DOMAIN=eth*"}, false), "net: eth2 eth10");
    expect_used(host.survey({"SHMEM_OFI_FABRIC=10.0.10.*"}, false), "net: eth10");
    expect_failure(host.survey({"SHMEM_OFI_DOMAIN=lo"}), "(lo: loopback cannot reach other hosts)");
    host.add("verbs;ofi_rxm", "mlx5_0", "10.9.0.1");
    expect_used(host.survey({}, false), "verbs;ofi_rxm: mlx5_0");
}
END_TEST

START_TEST(disabling_multirail_keeps_the_first_nic) {
    expect_used(ethernet_host().survey({"SHMEM_OFI_DISABLE_MULTIRAIL=1"}), "net: eth2");
}
END_TEST

START_TEST(attributes_belong_to_a_provider_and_domain) {
    MadeUpHost host;
    on_bus(host.add("psm3", "nic0"), 0x99);
    host.add("efa", "nic0");
    expect_warnings(host.survey(), {"provider efa reports no PCI addresses"});
    ck_assert(!first_used(host.survey()).pci);

    MadeUpHost::Entry& variant = host.add("efa", "nic0");
    on_bus(variant, 0x10);
    variant.link.speed = 100'000'000'000;
    const Survey found = host.survey();
    expect_warnings(found, {});
    ck_assert(first_used(found).pci == (PciAddress{0, 0x10, 0, 0}));
    ck_assert_uint_eq(first_used(found).bits_per_second, 100'000'000'000);
}
END_TEST

START_TEST(pci_addresses_are_missed_only_where_they_are_due) {
    MadeUpHost host = ethernet_host();
    expect_warnings(host.survey(), {});
    host.add("verbs;ofi_rxm", "mlx5_0");
    expect_warnings(host.survey(), {"provider verbs;ofi_rxm reports no PCI addresses"});
    host.library_version = FI_VERSION(1, 17);
    expect_warnings(host.survey(), {});
}
END_TEST

START_TEST(a_dead_link_gets_one_warning) {
    MadeUpHost host = ethernet_host();
    host.add_interface("eth3", "10.0.4.1").up = false;
    host.add_interface("eth3", "fd00::3").up = false;
    host.add_interface("docker0", "172.17.0.1").up = false;
    host.interfaces.back().bridge = true;
    expect_used(host.survey(), "net: eth2 eth10");
    expect_warnings(host.survey(), {"NIC eth3 is left out: its link is down"});
    expect_warnings(host.survey({"SHMEM_OFI_DOMAIN=eth2"}), {});
    expect_warnings(host.survey({"SHMEM_OFI_DOMAIN=eth2,docker0"}), {"NIC docker0"});
    expect_warnings(host.survey({}, false), {});
    expect_failure(host.survey({"SHMEM_OFI_DOMAIN=eth3"}), "(eth3: its link is down)");

    for (int variant = 0; variant < 2; ++variant) host.add("cxi", "cxi0").link.state = FI_LINK_DOWN;
    expect_used(host.survey(), "net: eth2 eth10");
    expect_warnings(host.survey(), {"NIC cxi0", "NIC eth3"});
}
END_TEST

START_TEST(a_filter_that_matches_nothing_lists_what_there_is) {
    MadeUpHost host = ethernet_host();
    expect_failure(host.survey({"SHMEM_OFI_PROVIDER=verbs"}),
                   "\"verbs\", which matches no provider. This host has: net, tcp;ofi_rxm, sockets.");
    expect_failure(host.survey({"SHMEM_OFI_DOMAIN=ib*"}),
                   "\"ib*\", which matches no NIC. This host has: eth2, eth2:1, eth10, lo.");
    expect_failure(host.survey({"SHMEM_OFI_FABRIC=11.*"}), "matches no fabric. This host has: 10.0.2.0/24, ");
    expect_failure(MadeUpHost().survey(), "libfabric lists no provider");
}
END_TEST

START_TEST(a_named_provider_is_told_what_it_lacks) {
    MadeUpHost host = ethernet_host();
    const auto withheld = [&](const char* provider) -> MadeUpHost::Entry& {
        MadeUpHost::Entry& entry = host.add(provider, "nic");
        entry.offered = false;
        return entry;
    };
    withheld("cxi").info.caps &= ~FI_REMOTE_READ;
    withheld("efa").info.caps = FI_RMA;
    withheld("psm2").endpoint.type = FI_EP_MSG;
    withheld("verbs").endpoint.type = FI_EP_DGRAM;
    withheld("psm3").info.mode = FI_CONTEXT | FI_MSG_PREFIX;
    withheld("opx").domain_attributes.mr_mode = FI_MR_LOCAL | FI_MR_RAW;
    withheld("other");
    expect_used(host.survey(), "net: eth2 eth10");
    expect_failure(host.survey({"SHMEM_OFI_PROVIDER=cxi"}), "provider cxi lacks remote reads and writes (FI_RMA).");
    expect_failure(host.survey({"SHMEM_OFI_PROVIDER=efa"}), "provider efa lacks messages (FI_MSG).");
    expect_failure(host.survey({"SHMEM_OFI_PROVIDER=psm2"}), "lacks reliable datagram endpoints (FI_EP_RDM).");
    expect_failure(host.survey({"SHMEM_OFI_PROVIDER=verbs"}), "lacks connected endpoints (FI_EP_MSG).");
    expect_failure(host.survey({"SHMEM_OFI_PROVIDER=psm3"}), "provider psm3 demands FI_MSG_PREFIX,");
    expect_failure(host.survey({"SHMEM_OFI_PROVIDER=opx"}), "provider opx demands FI_MR_RAW,");
    expect_failure(host.survey({"SHMEM_OFI_PROVIDER=other"}), "provider other is not offered with delivery");
}
END_TEST

START_TEST(the_first_nic_is_the_fastest_that_is_not_for_management) {
    MadeUpHost host;
    for (const int n : {0, 1, 2, 3}) host.add("tcp", concat("eth", n).c_str(), concat("10.0.", n, ".1").c_str());
    host.interfaces[0].bits_per_second = 1;
    host.interfaces[1].bits_per_second = 10;
    host.interfaces[1].is_management = true;
    host.interfaces[2].bits_per_second = 100;
    host.interfaces[2].bridge = true;
    expect_used(host.survey({"SHMEM_OFI_DISABLE_MULTIRAIL=1"}), "tcp: eth3");
    expect_used(host.survey({"SHMEM_OFI_DISABLE_MULTIRAIL=1", "SHMEM_OFI_DOMAIN=eth*"}), "tcp: eth0");
}
END_TEST

START_TEST(advice_on_a_shared_subnet_keeps_a_name_from_the_shell) {
    MadeUpHost host;
    host.add("tcp", "a", "10.0.0.1");
    host.add("tcp", "b;'c", "10.0.0.2");
    expect_warnings(host.survey(), {});
    host.interfaces[1].sends_own = false;
    const std::string advice = host.survey().warnings.at(0);
    ck_assert_msg(advice.ends_with(
                      R"(: ip route add 10.0.0.0/24 dev 'b;'\''c' table 7702; ip rule add from 10.0.0.2 table 7702)"),
                  "%s", advice.c_str());
    expect_warnings(host.survey({"SHMEM_OFI_DOMAIN=b*"}), {});
}
END_TEST

}  // namespace

int main() {
    return run_tests("selection", {providers_go_by_the_table,
                                   efa_direct_is_told_by_its_fabric,
                                   a_provider_filter_finds_layers_and_prefers_the_exact_name,
                                   a_name_with_rxm_selects_the_same_nics_as_its_connected_provider,
                                   rxm_serves_the_nics_that_connected_endpoints_cannot,
                                   shm_and_rxd_serve_only_if_named,
                                   one_nic_is_one_rail,
                                   a_provider_that_picks_its_own_nic_has_one_rail,
                                   psm3_yields_plain_ethernet_and_keeps_a_lone_autoselect_domain,
                                   a_roce_port_does_not_displace_infiniband_without_ip,
                                   a_verbs_nic_does_not_take_the_address_of_one_with_a_shorter_name,
                                   the_first_variant_is_kept_without_its_flags,
                                   one_address_family_and_no_link_local_address,
                                   loopback_serves_one_host_only,
                                   disabling_multirail_keeps_the_first_nic,
                                   attributes_belong_to_a_provider_and_domain,
                                   pci_addresses_are_missed_only_where_they_are_due,
                                   a_dead_link_gets_one_warning,
                                   a_filter_that_matches_nothing_lists_what_there_is,
                                   a_named_provider_is_told_what_it_lacks,
                                   the_first_nic_is_the_fastest_that_is_not_for_management,
                                   advice_on_a_shared_subnet_keeps_a_name_from_the_shell});
}
