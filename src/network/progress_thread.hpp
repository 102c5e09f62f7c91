// The thread that serves the rails while the program computes.
#pragma once

#include <atomic>

#include "base/thread.hpp"
#include "network/network.hpp"

namespace railshmem {

class ProgressThread {
public:
    explicit ProgressThread(Network& network)
        : network_(network), thread_(start_thread("shmem-progress", [this] { run(); })) {}
    ProgressThread(const ProgressThread&) = delete;
    ProgressThread& operator=(const ProgressThread&) = delete;
    ~ProgressThread() {
        stopping_ = true;
        network_.wake_progress_thread();
        thread_.join();
    }

private:
    void run() {
        while (!stopping_) {
            Network::Sleep next = network_.serve();
            if (!stopping_) Network::sleep(next);
        }
    }

    Network& network_;
    std::atomic<bool> stopping_ = false;
    std::thread thread_;
};

}  // namespace railshmem
