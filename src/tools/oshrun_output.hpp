// Passes a PE's standard output on to a file or a pipe. The PE writes to a terminal, so that stdio sends each line at
// once: lines of different PEs do not mix, and a PE that is killed has lost none.
#pragma once

#include <poll.h>
#include <pty.h>

#include <array>
#include <string>

#include "base/descriptor.hpp"

namespace railshmem {

class PeOutput {
public:
    // Returns the end for the PE. It is not open if the PE is to write to our own standard output.
    Descriptor open() {
        int ours = -1;
        int theirs = -1;
        termios raw{};
        cfmakeraw(&raw);
        if (isatty(STDOUT_FILENO) || openpty(&ours, &theirs, nullptr, &raw, nullptr) != 0) return Descriptor();
        for (const int end : {ours, theirs}) fcntl(end, F_SETFD, FD_CLOEXEC);
        fcntl(ours, F_SETFL, O_NONBLOCK);
        terminal_ = Descriptor(ours);
        return Descriptor(theirs);
    }

    [[nodiscard]] int descriptor() const { return terminal_.get(); }
    [[nodiscard]] bool holds_text() const { return !held_.empty(); }

    // Passes on the whole lines that have come, and returns whether anything had.
    bool pass_lines() {
        std::array<char, 1 << 14> piece;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        const ssize_t count = read(terminal_.get(), piece.data(), piece.size());
        if (count <= 0) {
            if (count == 0 || errno != EAGAIN) terminal_ = Descriptor();
            return false;
        }
        held_.append(piece.data(), static_cast<std::size_t>(count));
        pass(held_.size() > longest_line ? held_.size() : held_.rfind('\n') + 1);
        return true;
    }

    // For a prompt, or the last words.
    void pass_rest() { pass(held_.size()); }

    // The error of a write that failed, or 0.
    static inline int failure = 0;

private:
    static constexpr std::size_t longest_line = 1 << 20;

    void pass(std::size_t size) {
        for (std::size_t done = 0; done < size && failure == 0;) {
            pollfd writable{STDOUT_FILENO, POLLOUT, 0};
            if (const ssize_t count = write(STDOUT_FILENO, &held_[done], size - done); count >= 0)
                done += static_cast<std::size_t>(count);
            else if (errno == EAGAIN)
                poll(&writable, 1, -1);
            else
                failure = errno;
        }
        held_.erase(0, size);
    }

    Descriptor terminal_;
    std::string held_;
};

}  // namespace railshmem
