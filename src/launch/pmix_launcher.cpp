#include "launch/pmix_launcher.hpp"

#include <pmix.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>
#include <memory>

#include "base/error.hpp"
#include "base/sanitizer.hpp"
#include "base/thread.hpp"

namespace railshmem {
namespace {

void check(pmix_status_t status, const char* call) {
    if (status != PMIX_SUCCESS)
        throw Error("", call, " failed: ", PMIx_Error_string(status),
                    ". Another PE or the launcher may have ended; look for an earlier message.");
}

struct ReleaseValue {
    void operator()(pmix_value_t* value) const { PMIX_VALUE_RELEASE(value); }
};

pmix_proc_t process_of(const std::string& job, pmix_rank_t rank) {
    pmix_proc_t process{};
    job.copy(process.nspace, PMIX_MAX_NSLEN);
    process.rank = rank;
    return process;
}

void check_type(const pmix_value_t* value, pmix_data_type_t type, const std::string& key) {
    if (!value || value->type != type)
        throw Error("the launcher gave ", key, " an unexpected type. Use a launcher with PMIx 3 or later.");
}

// PMIx joins a request to any that is pending for the same rank. A newer server's reply to that may lack our key.
constexpr int tries_of_a_get = 4;

auto get(const std::string& job, pmix_rank_t rank, const std::string& key, pmix_data_type_t type) {
    const ForeignLeaks leaks;
    const pmix_proc_t process = process_of(job, rank);
    pmix_value_t* found = nullptr;
    pmix_status_t status = PMIX_ERR_NOT_FOUND;
    for (int left = tries_of_a_get; left > 0 && status == PMIX_ERR_NOT_FOUND; --left)
        status = PMIx_Get(&process, key.c_str(), nullptr, 0, &found);
    check(status, concat("PMIx_Get of ", key).c_str());
    std::unique_ptr<pmix_value_t, ReleaseValue> value(found);
    check_type(found, type, key);
    return value;
}

// A get that nobody waits for. It deletes itself once it has its answer.
struct Order {
    void send() {
        --tries_left;
        if (const pmix_status_t status = PMIx_Get_nb(&process, key.c_str(), nullptr, 0, deliver, this);
            status != PMIX_SUCCESS)
            finish(status, nullptr);
    }

    static void deliver(pmix_status_t status, pmix_value_t* value, void* context) {
        auto* order = static_cast<Order*>(context);
        status == PMIX_ERR_NOT_FOUND && order->tries_left > 0 ? order->send() : order->finish(status, value);
    }

    void finish(pmix_status_t status, const pmix_value_t* value) {
        const std::unique_ptr<Order> done(this);
        try {
            check(status, concat("PMIx_Get of ", key).c_str());
            check_type(value, PMIX_BYTE_OBJECT, key);
            blob.set_value({value->data.bo.bytes, value->data.bo.size});
        } catch (const Error&) {
            blob.set_exception(std::current_exception());
        }
    }

    pmix_proc_t process;
    std::string key;
    std::promise<std::string> blob{};
    int tries_left = tries_of_a_get;
};

std::atomic<bool> is_disconnecting = false;

// Both functions run on PMIx's own thread.
void end_with_launcher() {
    const auto on_loss = [](std::size_t, pmix_status_t, const pmix_proc_t*, pmix_info_t*, std::size_t, pmix_info_t*,
                            std::size_t, pmix_event_notification_cbfunc_fn_t done, void* context) {
        if (is_disconnecting) return done ? done(PMIX_SUCCESS, nullptr, 0, nullptr, nullptr, context) : void();
        end_without_launcher();
    };
    const auto on_registration = [](pmix_status_t, std::size_t, void*) {
        if (__lsan_disable) __lsan_disable();
    };
    static pmix_status_t code = PMIX_ERR_LOST_CONNECTION;
    PMIx_Register_event_handler(&code, 1, nullptr, 0, on_loss, on_registration, nullptr);
}

struct Connection {
    std::string job;
    int pe = 0;
    int pes = 0;
    std::vector<int> local_pes{};
};
std::atomic<const Connection*> pmix_connection = nullptr;  // never destroyed: exit handlers use it

const Connection& connect_pmix() {
    if (pmix_connection) return *pmix_connection;
    const ForeignLeaks leaks;
    const BlockedSignals signals;
    pmix_proc_t self{};
    if (const pmix_status_t status = PMIx_Init(&self, nullptr, 0); status != PMIX_SUCCESS)
        throw Error(
            "cannot reach the launcher's PMIx server: ", PMIx_Error_string(status),
            ". Start the program with oshrun, check ulimit -n and -v, or unset PMIX_NAMESPACE to run it alone.");
    Connection made{self.nspace, static_cast<int>(self.rank)};
    name_pe(made.pe);
    end_with_launcher();
    made.pes = static_cast<int>(get(made.job, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32)->data.uint32);
    const auto peers = get(made.job, PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS, PMIX_STRING);
    for (const std::string& pe : split_list(peers->data.string)) made.local_pes.push_back(std::stoi(pe));
    std::sort(made.local_pes.begin(), made.local_pes.end());
    return *(pmix_connection = new Connection(std::move(made)));
}

class PmixLauncher final : public Launcher {
public:
    PmixLauncher(const Connection& connection, unsigned round) : job_(connection.job), round_(round) {
        pe_ = connection.pe;
        pes_ = connection.pes;
        local_pes_ = connection.local_pes;
        name_pe(pe_);
    }

    void exchange(Scope scope) override {
        if (scope == Scope::host && local_pes_.size() == 1) return;
        const ForeignLeaks leaks;
        std::vector<pmix_proc_t> members;
        if (scope == Scope::host)
            for (const int pe : local_pes_) members.push_back(process_of(job_, static_cast<pmix_rank_t>(pe)));
        check(PMIx_Commit(), "PMIx_Commit");
        pmix_info_t collect{};
        std::string_view(PMIX_COLLECT_DATA).copy(collect.key, PMIX_MAX_KEYLEN);
        collect.value.type = PMIX_BOOL;
        collect.value.data.flag = true;
        check(PMIx_Fence(members.data(), members.size(), &collect, 1), "PMIx_Fence");
    }

    bool meet(Seconds limit) override {
        if (pes_ == 1) return true;
        const ForeignLeaks leaks;
        auto* met = new std::promise<bool>;  // the callback's, since it may come after the limit
        std::future<bool> result = met->get_future();
        const auto finish = [](pmix_status_t status, void* promise) {
            std::unique_ptr<std::promise<bool>>(static_cast<std::promise<bool>*>(promise))
                ->set_value(status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED);
        };
        if (const pmix_status_t status = PMIx_Fence_nb(nullptr, 0, nullptr, 0, finish, met); status != PMIX_SUCCESS)
            finish(status, met);
        return result.wait_for(std::chrono::duration<Seconds>(limit)) == std::future_status::ready && result.get();
    }

    [[nodiscard]] std::future<std::string> send_for(int pe, std::string_view key) const override {
        auto* order = new Order{process_of(job_, static_cast<pmix_rank_t>(pe)), full_key(key)};
        std::future<std::string> result = order->blob.get_future();
        const ForeignLeaks leaks;
        order->send();
        return result;
    }

    void abort_job(int status) override { PMIx_Abort(status, "RailSHMEM ended the job", nullptr, 0); }

    // Slurm would return the status of the PEs that it then ends. Open MPI returns the first.
    void report_failure(int status) override {
        if (job_.starts_with("slurm.")) abort_job(status);
    }

private:
    // Readers cache values, so each start of the runtime has keys of its own.
    [[nodiscard]] std::string full_key(std::string_view key) const { return concat("railshmem.", round_, '.', key); }

    void publish_blob(Scope scope, std::string_view key, std::string blob) override {
        if (scope == Scope::host && local_pes_.size() == 1) return;
        const ForeignLeaks leaks;
        pmix_value_t value{};
        value.type = PMIX_BYTE_OBJECT;
        value.data.bo = {blob.data(), blob.size()};
        check(PMIx_Put(scope == Scope::host ? PMIX_LOCAL : PMIX_GLOBAL, full_key(key).c_str(), &value), "PMIx_Put");
    }

    [[nodiscard]] std::string read_blob(int pe, std::string_view key) const override {
        const auto value = get(job_, static_cast<pmix_rank_t>(pe), full_key(key), PMIX_BYTE_OBJECT);
        return {value->data.bo.bytes, value->data.bo.size};
    }

    const std::string& job_;
    unsigned round_;
};

}  // namespace

std::unique_ptr<Launcher> join_pmix() {
    static unsigned rounds = 0;
    return std::make_unique<PmixLauncher>(connect_pmix(), ++rounds);
}

void disconnect_pmix(bool for_all) {
    const ForeignLeaks leaks;
    is_disconnecting = true;
    while (pmix_connection && PMIx_Finalize(nullptr, 0) == PMIX_SUCCESS && for_all && PMIx_Initialized()) continue;
}

}  // namespace railshmem
