#include "launch/tree_launcher.hpp"

#include "base/thread.hpp"
#include "launch/pmi.hpp"
#include "launch/sockets.hpp"

namespace railshmem {
namespace {

// A launcher that ends the others within this time can report the dead PE's own signal or status.
constexpr Seconds launchers_turn = 1;

}  // namespace

TreeLauncher::TreeLauncher(int pe, int pes, const TreeGather& gather, PortRange ports, int launcher_process) {
    pe_ = pe;
    pes_ = pes;
    name_pe(pe);
    if (pes > 1) sockets_ = connect_tree(pe, pes, gather, ports);
    parents_ = pe > 0;
    arrivals_.resize(sockets_.size() - parents_ + 1);
    if (pes == 1 && launcher_process < 0) return;
    alarm_ = std::make_unique<Alarm>();
    thread_ = start_thread("shmem-launch", [=, this] { ending_job_on_error([&] { serve(launcher_process); }); });

    const std::uint64_t host = host_identity();
    publish(Scope::job, "place", host);
    TreeLauncher::exchange(Scope::job);
    local_pes_.clear();
    for (int other = 0; other < pes; ++other)
        if (other == pe || read<std::uint64_t>(other, "place") == host) local_pes_.push_back(other);
    values_.clear();
}

TreeLauncher::~TreeLauncher() {
    TreeLauncher::leave();
    if (thread_.joinable()) thread_.join();
}

void TreeLauncher::publish_blob(Scope scope, std::string_view key, std::string blob) {
    const std::lock_guard lock(mutex_);
    published_.push_back({pe_, scope, std::string(key), std::move(blob)});
}

std::string TreeLauncher::read_blob(int pe, std::string_view key) const {
    const std::lock_guard lock(mutex_);
    const auto found = values_.find({std::string(key), pe});
    if (found == values_.end())
        throw Error("PE ", pe, " has not published its ", key, ". Use one RailSHMEM version on all hosts.");
    return found->second;
}

std::future<std::string> TreeLauncher::send_for(int pe, std::string_view key) const {
    std::packaged_task<std::string()> reading([&] { return read_blob(pe, key); });
    reading();
    return reading.get_future();
}

void TreeLauncher::exchange(Scope /*scope*/) { TreeLauncher::meet(1e9); }

bool TreeLauncher::meet(Seconds limit) {
    std::unique_lock lock(mutex_);
    const std::uint64_t number = ++meetings_begun_;
    arrivals_.back().push_back(std::exchange(published_, {}));
    lock.unlock();
    pes_ == 1 ? pass_up() : alarm_->ring();
    lock.lock();
    return met_.wait_for(lock, std::chrono::duration<Seconds>(limit), [&] { return meetings_ended_ >= number; });
}

void TreeLauncher::serve(int launcher_process) {
    std::vector<pollfd> watched;
    watched.reserve(sockets_.size() + 2);
    for (const TreeSocket& neighbour : sockets_) watched.push_back({neighbour.socket.get(), POLLIN, 0});
    watched.insert(watched.end(), {{alarm_->descriptor(), POLLIN, 0}, {launcher_process, POLLIN, 0}});
    for (;;) {
        if (poll(watched.data(), watched.size(), -1) <= 0) continue;
        alarm_->clear();
        if (const std::lock_guard lock(mutex_); is_leaving_) return;
        if (watched.back().revents & POLLIN) end_without_launcher();
        if (watched.back().revents) watched.back().fd = -1;  // The program has closed it.
        for (std::size_t i = 0; i < sockets_.size(); ++i)
            if (watched[i].revents && !receive(i)) watched[i].fd = -1;
        pass_up();
    }
}

// Returns false if that PE has left.
bool TreeLauncher::receive(std::size_t from) {
    const int socket = sockets_[from].socket.get();
    Header header{};
    if (!receive_all(socket, &header, sizeof header)) end_for_loss(sockets_[from].pe);
    if (header.kind == Kind::leaving) return false;
    if (header.kind == Kind::lost) end_for_loss(-1);
    if (header.kind == Kind::failed) {
        abort_job(header.status);
        _exit(header.status);
    }
    std::string blob(header.size, '\0');
    if (!receive_all(socket, blob.data(), blob.size())) end_for_loss(sockets_[from].pe);
    if (from < parents_) {
        pass_down(from_blob<Entries>(blob));
    } else {
        const std::lock_guard lock(mutex_);
        arrivals_[from - parents_].push_back(from_blob<Entries>(blob));
    }
    return true;
}

void TreeLauncher::pass_up() {
    for (;;) {
        Entries entries;
        {
            const std::lock_guard lock(mutex_);
            if (std::any_of(arrivals_.begin(), arrivals_.end(), [](const auto& queue) { return queue.empty(); }))
                return;
            for (std::deque<Entries>& queue : arrivals_) {
                std::move(queue.front().begin(), queue.front().end(), std::back_inserter(entries));
                queue.pop_front();
            }
        }
        parents_ == 0 ? pass_down(std::move(entries)) : send(std::span(sockets_).first(1), std::move(entries));
    }
}

void TreeLauncher::pass_down(Entries entries) {
    if (sockets_.size() > parents_) send(std::span(sockets_).subspan(parents_), entries);
    const std::lock_guard lock(mutex_);
    for (Entry& entry : entries)
        if (entry.scope != Scope::host || std::binary_search(local_pes_.begin(), local_pes_.end(), entry.pe))
            values_[{std::move(entry.key), entry.pe}] = std::move(entry.blob);
    ++meetings_ended_;
    met_.notify_all();
}

// A failure shows when the socket is next read.
void TreeLauncher::send(std::span<const TreeSocket> to, Entries entries) {
    const std::string blob = to_blob(std::move(entries));
    const std::string message = to_blob(Header{Kind::entries, 0, blob.size()}) + blob;
    const std::lock_guard lock(sending_);
    for (const TreeSocket& neighbour : to) send_all(neighbour.socket.get(), message);
}

// It does not wait for a PE that has stopped reading. That one will see the socket close.
void TreeLauncher::tell_all(Kind kind, int status) {
    for (const Seconds deadline = now() + 1; !sending_.try_lock(); sleep_for(1e-3))
        if (now() > deadline) return;
    for (const TreeSocket& neighbour : sockets_)
        send_all(neighbour.socket.get(), to_blob(Header{kind, status, 0}), MSG_DONTWAIT);
    sending_.unlock();
}

// Launchers add up or compare the PEs' statuses, each in its own way. So all end by themselves, with the same. Only
// the launcher can end those that do not answer, and Hydra fails to if others have ended first.
void TreeLauncher::abort_job(int status) {
    if (peers_are_silent && Pmi::abort(status)) sleep_for(2 * launchers_turn);
    tell_all(Kind::failed, status);
    disconnect_launcher();
}

// `pe` is -1 if the news came from another.
void TreeLauncher::end_for_loss(int pe) {
    tell_all(Kind::lost);
    sleep_for(launchers_turn);
    if (pe > pe_ || (pe == 0 && pe_ == 1))
        write_line(concat("error: PE ", pe, " has ended without shmem_finalize, so the others end too. Look for an ",
                          "earlier message, or for a signal in its host's log."));
    _exit(EXIT_FAILURE);
}

void TreeLauncher::leave() {
    if (const std::lock_guard lock(mutex_); std::exchange(is_leaving_, true) || !alarm_) return;
    tell_all(Kind::leaving);
    alarm_->ring();
}

// A copy of a socket would hide our death.
void TreeLauncher::forget() {
    for (TreeSocket& neighbour : sockets_) neighbour.socket = Descriptor();
}

}  // namespace railshmem
