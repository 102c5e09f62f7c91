#include "network/native/flusher.hpp"

namespace railshmem {
namespace {

// Each holds an operation, so a stream that nobody waits for must be flushed too.
constexpr std::size_t most_claims = 64;

}  // namespace

void Flusher::wrote(Link& link, std::uint64_t stamp) {
    Account& account = accounts_[&link];
    account.link = &link;
    if (stamp > account.asked && !std::exchange(account.is_dirty, true)) dirty_.append(&account);
}

bool Flusher::keeps(Link& link, Claim claim) {
    Account& account = accounts_[&link];
    if (claim.stamp < account.proven) return false;
    wrote(link, claim.stamp);
    account.claims.push_back(claim);
    if (account.claims.size() % most_claims == 0) post(account);
    return true;
}

void Flusher::clean(Account& account) {
    account.is_wanted = false;
    if (std::exchange(account.is_dirty, false)) dirty_.remove(&account);
}

// A read of no bytes need not reach memory.
void Flusher::post(Account& account) {
    if (!account.is_dirty) return;
    Link& link = *account.link;
    if (link.is_down()) return account.claims.empty() ? clean(account) : void();
    if (Flight* flight = ports_.take_flight(link, Flight::Cargo::flush, nullptr)) {
        Rail& rail = ports_.of(link).rail();
        flight->stamp = ports_.next_stamp();
        const LocalBytes byte{flight->bytes.data(), 1, rail.descriptor_of(flight->bytes.data(), 1)};
        if (ports_.posted(rail.read(byte, link.remote({}), flight->context), *flight)) {
            account.asked = flight->stamp;
            return clean(account);
        }
    }
    was_refused_ = account.is_wanted = true;
}

void Flusher::flush(const Peer& peer) {
    if (dirty_.empty()) return;
    for (const Link* link : peer.links)
        if (Account* account = accounts_.find(link)) post(*account);
}

void Flusher::flush_all() {
    dirty_.for_each([&](Account& account) { post(account); });
}

std::vector<Flusher::Claim> Flusher::give_up(Link& link) {
    Account* account = accounts_.find(&link);
    if (!account) return {};
    clean(*account);
    account->asked = account->proven;
    return std::exchange(account->claims, {});
}

Link* Flusher::find_lost() const {
    for (const Account* account = dirty_.first(); account; account = account->hook.next)
        if (account->link->is_down() && !account->claims.empty()) return account->link;
    return nullptr;
}

}  // namespace railshmem
